"""A pair's exact response, and the solution that holds against it."""

from pathlib import Path

import numpy as np
import pytest

import brute_force_teams as brute
import truc_agents
from support import Quirky, random_actions, twin_for
from truc_agents.analysis.values import move_values
from truc_agents.solver import solving
from truc_agents.solver.teams.response import pair_gains, responded
from truc_agents.solver.teams.tree import grow, strategy_of
from truc_agents.solver.teams.values import TeamValues
from truc_agents.solver.teams.walk import SEES, values
from truc_env import ACCEPT, FOLD, RAISE, Game, Rules, TrucError, Views
from truc_env.agents.policy import ask

TEAMS = Rules.load("mini-teams")
TINY = Rules(players=4, ranks="23", suits="ocebxy", stakes=(1, 3))
LOW, HIGH = 3, 4  # its cards


class Pure:
    """It depends on all that it sees, draws nothing, and folds only in answer."""

    def __init__(self, seed):
        self.quirky = Quirky(seed)

    def probabilities(self, views):
        table = ask(self.quirky, views)
        table[views.asked == 0, FOLD] = 0
        return np.eye(table.shape[1])[table.argmax(axis=1)]


class Pouncing(Pure):
    """Only the dealer raises: in the first trick, over a low card, unless its own are all low."""

    def probabilities(self, views):
        table = ask(self.quirky, views)
        table[:, [FOLD, RAISE]] = 0
        pounces = (views.trick == 0) & (views.position == 3) & (views.played[:, 0, 3] == 0)
        table[:, RAISE] = 2 * views.mask[:, RAISE] * pounces * (views.hand[:, 2] == 1)
        return np.eye(table.shape[1])[table.argmax(axis=1)]


def test_the_pair_is_the_best_of_all_pure_joint_strategies():
    """In a game where it never raises, folds only in answer, and after one trick plays high."""

    def options(game):
        legal = list(game.legal_actions())
        cards = [action for action in legal if action >= LOW]
        return [FOLD, ACCEPT] if ACCEPT in legal else cards[-1:] if game.view().trick[0] else cards

    tree, agent = grow(TINY), Pouncing(1)
    strategy, able = strategy_of(agent, TINY, tree), tree.nodes["able"]
    ours = tree.nodes["seat"] & 1 == 0
    able[ours, RAISE], able[ours & (able[:, ACCEPT] == 0), FOLD] = 0, 0
    later = ours & (tree.nodes["trick"] > 0)
    able[later, LOW] &= ~able[later, HIGH]
    best, count = brute.every_joint_strategy(ends := brute.leaves(agent, TINY, 0, options))
    assert count > 10_000 and best < brute.open_hands(ends) - 0.01
    assert values(tree, responded(tree, strategy, 0), 0).total == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(
    ("seed", "options"), [(0, {}), (3, {"three_ties": "nobody", "tie_lead": "first"})]
)
@pytest.mark.slow
def test_all_three_figures_equal_those_from_playing_out_every_deal(seed, options):
    rules = Rules.load(TINY, **options)
    found = truc_agents.exploit(Pure(seed), rules, "hand")
    sides = [brute.leaves(Pure(seed), rules, side) for side in (0, 1)]
    assert [found.leading, found.dealing] == pytest.approx([*map(brute.planner, sides)], abs=1e-5)
    assert found.one_seat == pytest.approx(np.mean([*map(brute.one_seat, sides)]), abs=1e-5)
    assert found.open_hands == pytest.approx(np.mean([*map(brute.open_hands, sides)]), abs=1e-5)
    assert found.one_seat < found.exploitability < found.open_hands


def test_a_pair_gains_by_folds_that_answer_nothing():
    """The figures without them are those of an independent program."""
    tree = grow(TEAMS)
    strategy = strategy_of(truc_agents.load("honest"), TEAMS, tree)
    seeing = [values(tree, strategy, side, (SEES, SEES)).total for side in (0, 1)]
    assert np.mean(seeing) == pytest.approx(1.2479, abs=1e-4)
    assert np.mean(pair_gains(tree, strategy)) == pytest.approx(0.9366, abs=1e-4)
    tree.nodes["able"][:, FOLD] *= tree.nodes["able"][:, ACCEPT] != 0
    assert np.mean(pair_gains(tree, strategy)) == pytest.approx(0.9352, abs=1e-4)


@pytest.mark.parametrize(
    "rules",
    [
        Rules.load(TINY, suits="ocebxyz", stakes=(1, 2, 4), reraise=True, split_draws=True),
        Rules.load(TINY, trumps=["2o"], stakes=(1, 2)),
    ],
)
@pytest.mark.slow
def test_the_saved_pair_wins_its_figure_and_never_sees_a_partners_cards(rules, tmp_path, rng):
    found = truc_agents.exploit(Quirky(), rules, "hand", out=tmp_path)
    assert found.one_seat < found.exploitability < found.open_hands
    low, high = truc_agents.duel(tmp_path, Quirky(), None, 60_000, episode="hand").points_interval
    assert abs(found.exploitability - (low + high) / 2) < 3 * (high - low) / 3.92 < 0.03
    pair, swapped = truc_agents.load(tmp_path), 0
    for seed in range(20):
        game = Game(rules, "hand", seed)
        while not game.over:
            twin = twin_for(game.seat, game.hand, rng)
            swapped += twin.hand.held[game.seat ^ 2] != game.hand.held[game.seat ^ 2]
            assert np.array_equal(ask(pair, twin.view()), ask(pair, game.view()))
            game.play(random_actions(game.view().mask, rng)[0])
    assert swapped > 20


class Timid:
    """`caller`, but it folds to a raise before the first card."""

    def probabilities(self, views):
        table = ask(truc_agents.load("caller"), views)
        table[(views.asked != 0) & (views.played[:, 0] < 0).all(axis=1)] = np.eye(5)[FOLD]
        return table


def test_a_leak_names_the_hands_what_they_tell_and_the_agents_wrong_reply():
    found = truc_agents.exploit(Timid(), TINY, "hand")
    assert found.leading > 1
    leak = next(leak for leak in found.leaks if "the leader raises" in leak.description)
    assert leak.description.startswith("at the start, the leader raises with 2-2-2")
    assert "where the agent would 0% of the time. Its partner then knows" in leak.description
    assert "after raise, the second seat folds in 100% of hands" in leak.description
    assert 0 < leak.gain < sum(each.gain for each in found.leaks) < found.exploitability + 0.01


@pytest.fixture
def game(truc):
    Path("tiny.toml").write_text('players = 4\nranks = "23"\nsuits = "ocebxy"\nstakes = [1, 3]')
    return "--rules", "tiny.toml", "--episode", "hand"


def test_the_command_gives_all_three_figures(truc, game):
    found, text = truc("exploit", "random", *game, "--json").json, truc("exploit", "random", *game)
    assert found["exact"] and found["one_seat"] < found["exploitability"] < found["open_hands"]
    assert all(f"{found[name]:.4f}" in text.out for name in ("one_seat", "open_hands"))


@pytest.mark.parametrize(
    ("episode", "options", "reason"),
    [
        ("match", {}, "single hands"),
        ("hand", {"ranks": "RA23"}, "3 kinds"),
        ("hand", {"players": 6, "suits": "ocebxy"}, "of two"),
        ("hand", {"face_down": True}, "face down"),
        ("hand", {"open_partners": True}, "each other's cards"),
        ("hand", {"stakes": [*range(1, 13)], "reraise": True, "suits": "ocebxy"}, "needs about"),
    ],
)
def test_a_game_out_of_reach_is_refused_with_its_size(episode, options, reason, tmp_path):
    with pytest.raises(TrucError, match=rf"{reason}.* \d\.\de\+\d+ information sets"):
        truc_agents.exploit("honest", TEAMS, episode, method="exact", **options)
    with pytest.raises(TrucError, match=reason):
        truc_agents.solve(TEAMS, episode, out=tmp_path / "s", **options)


@pytest.mark.slow
def test_the_solution_holds_against_a_pair_as_it_says_and_goes_on_after_a_kill(
    tmp_path, monkeypatch
):
    whole = truc_agents.solve(TINY, "hand", out=tmp_path / "whole")
    found = truc_agents.exploit(whole.folder, episode="hand")
    assert found.exploitability == pytest.approx(whole.exploitability, abs=1e-6)
    assert found.exploitability <= solving.TEAM_TOLERANCE
    assert -found.dealing <= whole.value <= found.leading

    def kill(done, text, calls=iter(range(100))):  # noqa: B008
        if next(calls) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(solving, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        truc_agents.solve(TINY, "hand", out=tmp_path / "cut", progress=kill)
    monkeypatch.undo()
    figures = []
    truc_agents.solve(TINY, "hand", out=tmp_path / "cut", progress=lambda _, t: figures.append(t))
    assert "inf" not in figures[0]
    stored = [(tmp_path / name / "score-0-0.zlib").read_bytes() for name in ("whole", "cut")]
    assert stored[0] == stored[1]


def test_the_exact_values_equal_those_from_rollouts_that_count_every_deal(rng):
    agent, games = Quirky(), [Game(TINY, "hand", seed) for seed in range(40)]
    for moves, game in enumerate(games):
        for _ in range(moves % 11):
            game.play(max(game.legal_actions() if moves % 2 else game.legal_actions()[:3]))
            if game.over:
                break
    views = Views(TINY, np.concatenate([game.view().records for game in games if not game.over]))
    found, off_path = TeamValues(agent, TINY).of(views)
    rolled = move_values(views, [agent] * 4, rng, 20_000, 2).values
    assert (~off_path).sum() > 15
    np.testing.assert_allclose(found[~off_path], rolled[~off_path], atol=0.03)


@pytest.mark.slow
def test_asking_reviewing_and_bluffs_use_the_solution(truc, game):
    answer = truc("ask", *game, "--hand", "3,3,3", "--moves", "raise", "--json").json
    assert (answer["judge"], answer["exact"]) == ("equilibrium", True)
    assert max(answer["moves"], key=lambda move: move["value"])["move"] == "accept"
    truc("eval", "random", "equilibrium", *game, "--matches", 40, "--record", "h.jsonl")
    losses = [truc("review", "h.jsonl", "--side", side, "--json").json for side in "ab"]
    assert losses[0]["judge"] == "equilibrium"
    assert losses[0]["loss_per_hand"] > 4 * losses[1]["loss_per_hand"]
    found = truc("bluffs", "honest", *game, "--solution", "equilibrium", "--matches", 100, "--json")
    assert found.status == 0 and "equilibrium" in found.out
