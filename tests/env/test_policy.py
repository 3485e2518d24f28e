import numpy as np
import pytest

import truc_agents
from support import Quirky, random_views
from truc_env import truc_v0
from truc_env.agents.policy import ask


class Scribbler(Quirky):
    def probabilities(self, views):
        answer = super().probabilities(views)
        views.mask[:], views.observation[:] = 0, 0
        if hasattr(views, "records"):
            views.records["hand"] = 0
        return answer


def test_a_policy_that_writes_to_its_views_changes_nothing_for_the_caller():
    for views, untouched in zip(*(random_views("mini", steps=3) for _ in range(2)), strict=True):
        assert np.array_equal(ask(Scribbler(), views), ask(Quirky(), untouched))
        for part in ("records", "mask", "observation"):
            assert np.array_equal(getattr(views, part), getattr(untouched, part))


def test_nor_does_it_change_an_observation_that_it_acts_on():
    env = truc_v0.env()
    env.reset(seed=0)
    seen = env.last()[0]
    truc_agents.act(Scribbler(), seen, 0)
    np.testing.assert_equal(seen, env.last()[0])


def test_nor_its_exact_exploitability():
    scribbler, plain = (truc_agents.exploit(p, "mini", "hand") for p in (Scribbler(), Quirky()))
    assert scribbler.exploitability == pytest.approx(plain.exploitability, abs=1e-9)
