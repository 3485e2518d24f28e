import copy
import pickle
from collections import Counter

import numpy as np
import pytest

import truc_agents
from support import Quirky, random_rules
from truc_env import Rules, TrucError, Views
from truc_env.agents.policy import ask
from truc_env.rules import PRESETS

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms import ismcts, mcts  # noqa: E402
from open_spiel.python.observation import make_observation  # noqa: E402
from open_spiel.python.policy import TabularPolicy  # noqa: E402

from truc_env import openspiel  # noqa: E402


@pytest.mark.parametrize(
    "rules", [*PRESETS, *(random_rules(np.random.default_rng(seed)) for seed in range(4))]
)
def test_random_sim_test_passes(rules):
    pyspiel.random_sim_test(openspiel.load_game(rules), num_sims=5, serialize=True, verbose=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"suits": "oce", "stakes": [1, 2]},
        {"ranks": "23", "trumps": ["2o", "2c"], "stakes": [1, 3]},
        {"ranks": "23", "trumps": "turned", "stakes": [1]},
    ],
)
def test_exploitability_equals_openspiels(tmp_path, options):
    game = openspiel.load_game("mini", **options)
    solution = truc_agents.solve(game.rules, "hand", out=tmp_path).folder
    states, cached = TabularPolicy(game).states, pyspiel.load_game(f"cached_tree(game={game})")
    views = Views(game.rules, np.concatenate([openspiel.view(state).records for state in states]))
    for agent in ("bluffer", Quirky(), solution):
        rows = ask(truc_agents.load(agent, game.rules), views).astype(float)
        table = {
            state.information_state_string(): [
                (a, row[a] / row.sum()) for a in state.legal_actions()
            ]
            for state, row in zip(states, rows, strict=True)
        }
        theirs = pyspiel.exploitability(cached, pyspiel.TabularPolicy(table))
        ours = truc_agents.exploit(agent, game.rules, "hand").exploitability
        assert ours == pytest.approx(theirs, abs=1e-5)


GAMES = [
    "catalan",
    "paulista",
    Rules.load("argentine", signals=2, catch=0.5, target=90),
    *(random_rules(np.random.default_rng(seed)) for seed in range(4)),
]
PRIVATE = pyspiel.PrivateInfoType


def states_of(game, rng):
    """One state, played on to the end of a hand with no fold."""
    state = game.new_initial_state()
    while not state.is_terminal():
        legal = state.legal_actions()
        state.apply_action(int(rng.choice(legal if state.is_chance_node() else legal[1:])))
        yield state


def dealt(game, rng):
    return next(state for state in states_of(game, rng) if not state.is_chance_node())


def observed(state, player, public, private):
    kind = pyspiel.IIGObservationType(public, True, private)
    observer = make_observation(state.get_game(), kind)
    observer.set_from(state, player)
    return observer.string_from(state, player), observer.tensor.tolist()


@pytest.mark.parametrize("rules", GAMES)
def test_a_resampled_state_is_a_legal_one_that_the_seat_cannot_tell_apart(rules, rng):
    game, others = openspiel.load_game(rules), 0
    for state in states_of(game, rng):
        seat = int(rng.integers(game.num_players()))
        world, again = state.resample_from_infostate(seat, rng.random), game.new_initial_state()
        for action in world.history():
            again.apply_action_with_legality_check(action)
        assert len(world.history()) == len(state.history())
        assert world.information_state_string(seat) == state.information_state_string(seat)
        assert world.information_state_tensor(seat) == state.information_state_tensor(seat)
        assert observed(world, 0, True, PRIVATE.NONE) == observed(state, 1, True, PRIVATE.NONE)
        others += observed(world, seat, True, PRIVATE.ALL_PLAYERS) != observed(
            state, seat, True, PRIVATE.ALL_PLAYERS
        )
    assert others


def test_resampled_hands_are_as_likely_as_chance_makes_them(rng):
    state = openspiel.load_game("mini").new_initial_state()
    for card in range(6):  # seat 0 holds three aces. It has not seen an ace, four 2s and four 3s
        state.apply_action(card)
    worlds = [state.resample_from_infostate(0, rng.random) for _ in range(600)]
    threes = Counter(sum(card >= 8 for card in world.history()) for world in worlds)
    assert [threes[n] / 600 for n in range(4)] == pytest.approx(
        np.array([10, 40, 30, 4]) / 84, abs=0.05
    )


def test_information_set_mcts_moves(rng):
    game, luck = openspiel.load_game("mini"), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, luck), 2, 10, random_state=luck)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random))
    state = dealt(game, rng)
    assert bot.step(state) in state.legal_actions()


def test_a_private_observation_shows_the_hand_and_no_public_move(rng):
    state = dealt(openspiel.load_game("catalan"), rng)
    before = [observed(state, seat, False, PRIVATE.SINGLE_PLAYER) for seat in (0, 1)]
    for action in (2, 1):
        state.apply_action(action)
    state.apply_action(state.legal_actions()[-1])
    assert observed(state, 0, False, PRIVATE.SINGLE_PLAYER)[1] != before[0][1]
    assert observed(state, 1, False, PRIVATE.SINGLE_PLAYER) == before[1]
    assert observed(state, 1, False, PRIVATE.NONE) == ("", [])


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copied_game_or_state_plays_alike_without_its_rules_file(clone, tmp_path, rng):
    (tmp_path / "r.toml").write_text('ranks = "2345"\nreraise = true')
    game = pyspiel.load_game("python_truc", {"rules": str(tmp_path / "r.toml"), "score": "1 2"})
    (tmp_path / "r.toml").unlink()
    for twin in (clone(game), pyspiel.load_game(str(game))):
        assert (twin.rules, twin.score, twin) == (game.rules, (1, 2), game)
    for state in states_of(game, rng):
        twin = clone(state)
        assert (str(twin), twin.history()) == (str(state), state.history())
        assert twin.information_state_tensor(0) == state.information_state_tensor(0)


def test_parameters_override_a_preset():
    rules = pyspiel.load_game("python_truc(rules=le-truc,target=6,players=2,reraise=no)").rules
    assert (rules.target, rules.players, rules.reraise, rules.brink) == (6, 2, False, True)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda state: openspiel.load_game(max_hands=5), "one hand"),
        (lambda state: make_observation(state.get_game(), params={"a": 1}), "no parameters"),
        (lambda state: state.get_game().make_observer({"a": 1}), "no parameters"),
        (lambda state: state.get_game().new_initial_state("3o"), "from a description"),
        (lambda state: state.chance_outcomes(), "not a chance node"),
        (lambda state: state.action_to_string(0, -1), "an action must be"),
        (lambda state: openspiel.view(state, 256), "seat must be"),
    ],
)
def test_what_cannot_be_honoured_is_refused(use, message, rng):
    with pytest.raises(TrucError, match=message):
        use(dealt(openspiel.load_game("mini"), rng))
