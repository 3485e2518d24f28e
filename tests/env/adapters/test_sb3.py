import numpy as np
import pytest

from support import random_actions
from truc_env import FOLD, TrucError, Views

pytest.importorskip("sb3_contrib")

from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from truc_env.sb3 import TrucVecEnv


class Folder:
    def probabilities(self, views):
        return np.eye(views.mask.shape[1])[np.full(len(views), FOLD)]


def started(count=4, options=None, **kwargs):
    tables = TrucVecEnv(count, **kwargs)
    tables.seed(0)
    tables.set_options(options)
    return tables, tables.reset()


def test_an_opponent_that_is_set_plays_at_those_tables_from_the_next_move():
    tables, _ = started(options={"dealer": 1}, episode="hand", opponent="caller")
    wrapped, folder = VecMonitor(tables), Folder()
    wrapped.set_attr("opponent", folder, indices=[1, -1])
    assert [agent is folder for agent in wrapped.get_attr("opponent")] == [0, 1, 0, 1]
    weakest = get_action_masks(tables)[:, 3:].argmax(axis=1) + 3
    assert tables.step(weakest)[1].tolist() == [0, 1, 0, 1]
    tables.opponent = folder
    assert tables.get_attr("opponent") == [folder] * 4


def test_a_partner_follows_the_opponent_until_it_is_given():
    tables, first, second = TrucVecEnv(2, players=4), Folder(), Folder()
    tables.set_attr("partner", first, 0)
    tables.set_attr("opponent", second)
    assert tables.get_attr("partner") == [first, second]


def test_each_table_gets_its_own_options_for_one_reset():
    options = [{"score": [n, 0], "dealer": 1} for n in (3, 7, 3)]
    tables, observation = started(3, options)
    assert Views.from_observation(observation, "catalan").score[:, 0].tolist() == [3, 7, 3]
    masks = [info["action_mask"] for info in tables.reset_infos]
    assert np.array_equal(masks, get_action_masks(tables))
    assert Views.from_observation(tables.reset(), "catalan").score.max() < 3


def test_attributes_and_methods_are_those_of_single_tables():
    tables, _ = started(render_mode="ansi")
    masks = get_action_masks(tables)
    assert is_masking_supported(tables)
    assert not tables.has_attr("gravity")
    assert tables.get_attr("action_space", np.int64(2)) == [tables.action_space]
    assert np.array_equal(tables.get_attr("action_masks", 2)[0](), masks[2])
    before = tables.env_method("render")
    ((observation, _),) = tables.env_method("reset", seed=1, options={"score": [9, 9]}, indices=1)
    assert observation in tables.observation_space
    assert [a != b for a, b in zip(before, tables.env_method("render"), strict=True)] == [
        0,
        1,
        0,
        0,
    ]
    tables.set_attr("render_mode", "rgb_array")
    assert tables.render().shape == (2 * 640, 2 * 960, 3)


def test_wrappers_see_each_episodes_end(rng):
    tables = TrucVecEnv(3, opponent="caller", max_episode_steps=2)
    wrapped = VecNormalize(VecFrameStack(VecMonitor(tables, info_keywords=("illegal",)), 2))
    wrapped.seed(0)
    wrapped.reset()
    for _ in range(2):
        _, _, done, infos = wrapped.step(random_actions(get_action_masks(wrapped), rng))
    assert done.all()
    for info in infos:
        assert (info["episode"]["l"], info["episode"]["illegal"]) == (2, False)
        assert info["TimeLimit.truncated"]
        assert info["terminal_observation"].shape == wrapped.observation_space.shape


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda tables: tables.set_attr("rules", "mini"), "not a setting"),
        (lambda tables: tables.set_attr("opponent", "caller", 4), "an index must be"),
        (lambda tables: tables.set_attr("render_seat", 1, [0]), "same for all tables"),
        (lambda tables: tables.env_method("step", 0), "unknown method"),
        (lambda tables: tables.step_wait(), "step_async"),
        (lambda tables: tables.get_images(), "rgb_array"),
        (lambda tables: (tables.set_options([{}]), tables.reset()), "a list of 4"),
        (lambda _: TrucVecEnv(1, autoreset_mode="NextStep"), "no autoreset_mode"),
    ],
)
def test_what_cannot_be_honoured_is_refused(use, message):
    with pytest.raises(TrucError, match=message):
        use(started()[0])
