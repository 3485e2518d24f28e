import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

from support import HANDS, random_actions
from truc_env import FOLD, RAISE, IllegalMove, TrucError, truc_v0
from truc_env.rules import PRESETS


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice that Dict observations always get
@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoos_own_tests_pass(preset, episode):
    def make(**kwargs):
        return truc_v0.env(preset, episode, **kwargs)

    api_test(make(), num_cycles=100)
    seed_test(make, num_cycles=50)
    render_test(make)


def test_it_is_registered():
    assert pettingzoo.make("aec", "truc/truc-v0", rules="le-truc").max_num_agents == 4


def playthrough(env, seed):
    """Each `last()` of the rest of the episode, with actions that follow from the seed."""
    rng = np.random.default_rng(seed)
    for agent in env.agent_iter():
        observation, reward, ended, cut, _ = env.last()
        yield agent, observation["observation"].tolist(), reward
        env.step(None if ended or cut else random_actions(observation["action_mask"], rng)[0])


def started(*args, seed=0, options=None, **kwargs):
    env = truc_v0.env(*args, **kwargs)
    env.reset(seed=seed, options=options)
    return env


@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("preset", ["catalan", "le-truc"])
def test_each_seats_last_rewards_sum_to_its_return(preset, reward):
    twice_running = 0
    for seed in range(20):
        env = started(preset, reward=reward, seed=seed)
        steps = list(playthrough(env, seed))
        lead = env.game.score[0] - env.game.score[1]
        for seat, name in enumerate(env.possible_agents):
            expected = (lead if reward == "points" else np.sign(lead)) * (-1) ** seat
            assert sum(paid for agent, _, paid in steps if agent == name) == expected
        twice_running += sum(a[0] == b[0] for a, b in zip(steps, steps[1:], strict=False))  # noqa: RUF007
    assert twice_running


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_hand_goes_on_identically(clone):
    env = started("le-truc")
    env.step(RAISE)
    twin = clone(env)
    assert list(playthrough(twin, 1)) == list(playthrough(env, 1))


def test_two_envs_stepped_in_turn_do_not_affect_each_other():
    alone = list(playthrough(started(seed=5), 0))
    others = (step for seed in range(99) for step in playthrough(started(seed=seed), 1))
    assert [step for step, _ in zip(playthrough(started(seed=5), 0), others, strict=False)] == alone


def test_options_survive_a_seeded_reset():
    env = started("le-truc", players=2, target=6)
    env.reset(seed=1, options={"score": [4, 1], "dealer": 0, "turned": "KH"})
    hand = env.game.hand
    assert (hand.score, hand.dealer, hand.turned) == ([4, 1], 0, "Kh")
    assert (env.agents, env.game.rules.target) == (["player_0", "player_1"], 6)


def test_resets_without_a_seed_draw_on_from_the_last_seed():
    first, second = started(seed=3), started(seed=3)
    dealt = first.game.hand.dealt
    first.reset()
    second.reset()
    assert first.game.hand.dealt == second.game.hand.dealt != dealt


def test_only_the_seat_to_move_has_a_mask():
    env = started("le-truc", options={"dealer": 1})
    assert [env.observe(a)["action_mask"].any() for a in env.agents] == [0, 0, 1, 0]
    seen = np.concatenate([env.observe(agent)["observation"] for agent in env.agents])
    assert np.array_equal(env.state(), seen)


@pytest.mark.parametrize("action", [1, 4, 13, -1, 2**70])
def test_an_illegal_action_gives_the_reason_and_changes_nothing(action):
    env = started(options={"dealer": 1, "hands": HANDS})
    before = copy.deepcopy(env)
    with pytest.raises(IllegalMove, match=r"player_0 cannot .*: .*Legal actions: 0 \(fold\), 2"):
        env.step(action)
    assert list(playthrough(env, 0)) == list(playthrough(before, 0))


@pytest.mark.parametrize("action", [None, 2.0, "raise", True, [2]])
def test_an_action_of_the_wrong_type_is_refused(action):
    with pytest.raises(TrucError, match="must be an integer"):
        started().step(action)


def test_an_illegal_action_can_fold_instead():
    env, folded = (started("le-truc", "hand", on_illegal="fold") for _ in range(2))
    mover = env.agent_selection
    env.step(1)
    folded.step(FOLD)
    assert env.rewards == folded.rewards
    assert (env.infos[mover], folded.infos[mover]) == ({"illegal": 1}, {"illegal": 0})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hands": [["3o", "3O", "4b"], HANDS[1]]}, "3o is dealt twice"),
        ({"hands": HANDS[:1]}, "hands must be a list of 2"),
        ({"hands": [["3o", "4b"], HANDS[1]]}, "each hand must be a list of 3"),
        ({"hands": [["3o", "9z", "4b"], HANDS[1]]}, "not a card"),
        ({"score": [12, 0]}, "from 0 to 11"),
        ({"score": [-1, 0]}, "from 0 to 11"),
        ({"dealer": 2}, "dealer must be"),
        ({"turned": "4o"}, "no card is turned"),
        ({"scores": [1, 1]}, 'Did you mean "score"'),
        ({"players": 4}, "players is a rule"),
    ],
)
def test_an_impossible_set_up_is_refused_and_the_game_goes_on(options, message):
    env = started()
    with pytest.raises(TrucError, match=message):
        env.reset(options=options)
    assert list(playthrough(env, 0)) == list(playthrough(started(), 0))


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_seats_rendering_hides_the_other_cards(mode):
    def shown(theirs, seat):
        options = {"dealer": 1, "hands": [HANDS[0], theirs]}
        return np.asarray(started(render_mode=mode, render_seat=seat, options=options).render())

    others = ["5e", "6b", "Ao"]
    assert np.array_equal(shown(HANDS[1], 0), shown(others, 0))
    assert not np.array_equal(shown(HANDS[1], None), shown(others, None))


def test_render_takes_a_mode_and_follows_its_attributes():
    env = started(render_mode="rgb_array", options={"dealer": 1, "hands": HANDS})
    assert "7o" in env.render("ansi")
    env.render_mode, env.render_seat = "ansi", 0
    assert "?? ?? ??" in env.render()
    with pytest.raises(TrucError, match="unknown render_mode"):
        env.render("video")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda env: env.last(), "call reset"),
        (lambda env: env.action_space("player_2"), "no agent"),
        (lambda env: env.reset(options=[]), "must be a dict"),
        (lambda _: pettingzoo.make("aec", "truc/truc-v0", max_cycles=5), "max_hands"),
    ],
)
def test_what_cannot_be_honoured_is_refused(use, message):
    with pytest.raises(TrucError, match=message):
        use(truc_v0.env())
