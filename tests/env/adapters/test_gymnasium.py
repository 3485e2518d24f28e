import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from support import random_actions
from truc_env import FOLD, IllegalMove, TrucError
from truc_env.single import SeatVectorEnv

NAME = "truc_env:truc/Truc-v0"


class Folder:
    def probabilities(self, views):
        return np.eye(views.mask.shape[1])[[FOLD] * len(views)]


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_check_env_passes_on_200_seeds():
    for seed in range(200):
        env = gymnasium.make(
            NAME,
            rules=["catalan", "le-truc", "mineiro"][seed % 3],
            episode=["match", "hand"][seed % 2],
            observation=["flat", "dict"][seed // 2 % 2],
            opponent=["random", "bluffer"][seed // 4 % 2],
        ).unwrapped
        env.action_space.seed(seed)
        env.reset(seed=seed)
        check_env(env, skip_render_check=seed > 2)


def test_points_add_up_to_the_final_score(rng):
    env = gymnasium.make(
        NAME, rules="le-truc", reward="points", opponent="random", partner="honest"
    )
    for seed in range(30):
        (_, info), total, ended = env.reset(seed=seed), 0, False
        while not ended:
            assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())
            _, reward, ended, _, info = env.step(random_actions(info["action_mask"], rng)[0])
            total += reward
        table = env.unwrapped._seats.tables.state[0]
        assert total == np.subtract(*(table["score"] + table["points"]))


def test_a_hand_that_ends_before_the_first_move_is_reported():
    env = gymnasium.make(NAME, episode="hand", opponent=Folder())
    infos = [env.reset(seed=seed)[1] for seed in range(30)]
    assert sum(info["skipped_episodes"] for info in infos) > 10
    assert all(info["skipped_reward"] == info["skipped_episodes"] for info in infos)


def test_the_partner_takes_the_seat_opposite():
    env = gymnasium.make(NAME, players=4, episode="hand", opponent="caller", partner=Folder())
    _, info = env.reset(seed=0, options={"dealer": 3})
    assert env.step(np.flatnonzero(info["action_mask"])[-1])[1:3] == (-1, True)


def test_an_illegal_action_folds_and_is_flagged_or_else_raises():
    env, strict = (
        gymnasium.make(NAME, episode="hand", on_illegal=how) for how in ("fold", "raise")
    )
    env.reset(seed=0, options={"dealer": 1})
    _, reward, ended, _, info = env.step(np.array(1))
    assert (reward, ended, info["illegal"]) == (-1, True, True)
    strict.reset(seed=0, options={"dealer": 1})
    with pytest.raises(IllegalMove):
        strict.step(1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_env_is_native_and_never_shows_an_empty_mask(mode, rng):
    envs = gymnasium.make_vec(NAME, 64, episode="hand", observation="dict", autoreset_mode=mode)
    assert isinstance(envs, SeatVectorEnv)
    (observation, _), was_over, episodes = envs.reset(seed=0), np.zeros(64, bool), 0
    for _ in range(50):
        assert observation in envs.observation_space
        assert observation["action_mask"].any(axis=1).all()
        observation, rewards, ended, _, info = envs.step(
            random_actions(observation["action_mask"], rng)
        )
        assert np.array_equal(rewards != 0, ended)
        if mode == "NextStep":
            assert not (ended & was_over).any()
        else:
            assert np.array_equal(info["_final_obs"], ended)
        was_over, episodes = ended, episodes + ended.sum()
    assert episodes > 500


def test_the_vector_env_scores_an_agent_as_a_duel_does():
    import truc_agents
    from truc_env import Views
    from truc_env.agents.policy import choose

    envs = gymnasium.make_vec(
        NAME, 2048, episode="hand", opponent="maniac", autoreset_mode="SameStep"
    )
    agent, rng, (observation, _) = (
        truc_agents.load("honest"),
        np.random.default_rng(0),
        envs.reset(seed=0),
    )
    points = hands = 0
    for _ in range(150):
        actions = choose(agent, Views.from_observation(observation, "catalan"), rng)
        observation, rewards, ended, _, _ = envs.step(actions)
        points, hands = points + rewards.sum(), hands + ended.sum()
    expected = truc_agents.duel(agent, "maniac", matches=100_000, episode="hand").points_per_hand
    assert points / hands == pytest.approx(expected, abs=0.03)


def test_an_opponent_for_other_rules_is_refused(mini_run):
    with pytest.raises(TrucError, match="built for mini"):
        gymnasium.make(NAME, opponent=str(mini_run.folder))


def alike(*args, **kwargs):
    """Our vector environment, and Gymnasium's own around single ones."""
    mode = {"autoreset_mode": AutoresetMode(kwargs.pop("autoreset_mode", "NextStep"))}
    native = gymnasium.make_vec(NAME, *args, **mode, **kwargs)
    return native, gymnasium.make_vec(NAME, *args, "sync", mode, **kwargs)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_tables_with_their_own_seeds_play_as_single_environments_do(mode, rng):
    both = alike(3, rules="le-truc", target=3, max_episode_steps=4, autoreset_mode=mode)
    for envs in both:
        envs.set_attr("opponent", ["random", "bluffer", "random"])
    ours, theirs = (envs.reset(seed=[5, 3, 8]) for envs in both)
    ends = np.zeros(2)
    for _ in range(40):
        actions = random_actions(ours[-1]["action_mask"], rng)
        ours, theirs = (envs.step(actions) for envs in both)
        np.testing.assert_equal(ours[:4], theirs[:4])
        ends += ours[2].sum(), ours[3].sum()
        if mode == "Disabled" and (over := ours[2] | ours[3]).any():
            with pytest.raises(TrucError, match="is over"):
                both[0].step(actions)
            ours, theirs = (envs.reset(options={"reset_mask": over}) for envs in both)
            assert np.array_equal(ours[0], theirs[0])
            assert np.array_equal(ours[1]["_illegal"], over)
    assert ends.all()


def test_a_seed_and_options_reach_only_the_tables_in_the_reset_mask():
    both, mask = alike(3), np.array([False, True, True])
    first, _ = (envs.reset(seed=[1, 2, 3])[0] for envs in both)
    ours, theirs = (e.reset(seed=7, options={"reset_mask": mask, "score": [9, 2]})[0] for e in both)
    assert np.array_equal(ours, theirs)
    assert np.array_equal((ours != first).any(axis=1), mask)
    assert both[0].get_attr("np_random_seed") == (1, 8, 9)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda envs: envs.reset(seed=[1]), "seed must be a list of 2"),
        (lambda envs: envs.reset(seed=[1, -1]), "seed must be"),
        (lambda envs: envs.reset(seed=1, options={"dealer": 5}), "dealer must be"),
        (lambda envs: envs.reset(options={"reset_mask": [0, 1]}), "a boolean for each"),
        (lambda envs: envs.set_attr("opponent", ["maniac", 3]), "not a Policy"),
        (lambda envs: envs.set_attr("oponent", "caller"), 'Did you mean "opponent"'),
        (lambda envs: envs.set_attr("render_seat", [0, 1]), "same for all tables"),
        (lambda envs: setattr(envs, "target", 5), "cannot be changed"),
        (lambda envs: envs.call("step", 0), "unknown method"),
        (lambda envs: envs.step([1, 13]), "table 1: .* no such action"),
    ],
)
def test_what_the_vector_env_cannot_honour_is_refused_and_changes_nothing(use, message):
    envs, twin = (gymnasium.make_vec(NAME, 2) for _ in range(2))
    for each in (envs, twin):
        each.reset(seed=0)
    with pytest.raises(TrucError, match=message):
        use(envs)
    for _ in range(5):
        np.testing.assert_equal(envs.step([0, 2]), twin.step([0, 2]))


def test_a_rule_cannot_be_set_through_wrappers():
    with pytest.raises(TrucError, match="cannot be changed"):
        gymnasium.make(NAME).set_wrapper_attr("target", 5)


def test_more_tables_than_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("truc_env.system.machine.memory", lambda: 4e9)
    with pytest.raises(TrucError, match=r"too much of the 4\.0 GB"):
        gymnasium.make_vec(NAME, 1_000_000)


def test_the_human_mode_shows_every_table_at_every_step(capsys):
    envs = gymnasium.make_vec(NAME, 3, render_mode="human")
    envs.reset(seed=0)
    envs.step([0, 0, 0])
    assert capsys.readouterr().out.count("Score:") == 6
