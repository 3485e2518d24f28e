"""A copy or a pickle of any environment goes on as its original does, and leaves it alone."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

from truc_env import FOLD, BatchEnv, Game, truc_v0

NAME = "truc_env:truc/Truc-v0"


def game_round(game):
    game.play(FOLD)
    return game.hand.dealt, game.score


def aec_round(env):
    env.reset()
    env.step(FOLD)
    return env.state()


def batch_round(batch):
    return batch.reset().views.observation, batch.step([FOLD] * len(batch)).views.observation


def gymnasium_round(env):
    return env.reset(), env.step(np.full(env.action_space.shape, 2))


def sb3_round(tables):
    return tables.reset(), tables.step(np.full(2, 2))


def sb3_tables():
    return pytest.importorskip("truc_env.sb3").TrucVecEnv(2, opponent="champion")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize(
    ("make", "play_round"),
    [
        (Game, game_round),
        (truc_v0.env, aec_round),
        (lambda: BatchEnv(300, threads=2), batch_round),
        (lambda: gymnasium.make(NAME, opponent="bluffer").unwrapped, gymnasium_round),
        (lambda: gymnasium.make_vec(NAME, 2, players=4, partner="honest"), gymnasium_round),
        (sb3_tables, sb3_round),
    ],
)
@pytest.mark.parametrize("rounds_before", [0, 1])
def test_a_copy_goes_on_alike_whatever_the_seed(make, play_round, clone, rounds_before):
    env = make()
    for _ in range(rounds_before):
        play_round(env)
    twin = clone(env)
    if isinstance(env, BatchEnv) and rounds_before:  # the next reset draws on from these steps
        for batch in (env, twin):
            batch.step([FOLD] * 300)
    np.testing.assert_equal(*([play_round(each) for _ in range(2)] for each in (twin, env)))
