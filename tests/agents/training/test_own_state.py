"""What a user's algorithm and hooks hold is there after a resume, or the resume is refused."""

import copy
import itertools
import random
from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn

import truc_agents
from support import weights
from truc_env import TrucError

SMALL = {"rules": "mini", "width": 8, "hands": 64, "matches": 0, "threads": 1, "steps": 1000}


@dataclass
class Tally:
    total: float = 0.0


class Population(truc_agents.Algorithm):
    """All that it holds bears on the next update."""

    def __init__(self, trainer):
        super().__init__(trainer)
        self.policy, self.past, self.frozen = trainer.network(), [], nn.ModuleList()
        self.best, self.heat = self.policy, torch.ones((), requires_grad=True)
        self.optimisers = {"all": torch.optim.Adam([*self.policy.parameters(), self.heat], 0.01)}
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimisers["all"], lambda n: 0.8**n)
        self.recent, self.met, self.tally = deque(maxlen=2), defaultdict(int), Tally()
        self.rngs, self.mean = (np.random.default_rng(0), random.Random(0)), None

    def update(self):
        self.past.append((copy.deepcopy(self.policy), np.float32(self.rngs[1].random())))
        self.frozen.append(copy.deepcopy(self.best))
        pick = int(self.rngs[0].integers(len(self.past)))
        (rival, weight), self.best = self.past[pick], self.past[pick][0]
        batch = self.trainer.play(self.policy, rival).join(self.trainer.play(self.frozen[pick]))
        self.met[pick, "rival"] += 1
        self.recent.append(batch.returns.numpy())
        self.tally.total += float(weight) + self.met[pick, "rival"]
        baseline = np.concatenate(self.recent).mean() + self.tally.total + (self.mean or 0)
        self.mean = batch.returns.mean()
        logs = batch.log_policy(self.heat * self.policy(batch.observations)).gather(1, batch.taken)
        self.optimisers["all"].zero_grad()
        (logs[:, 0] * (baseline - batch.returns)).mean().backward()
        self.optimisers["all"].step()
        self.schedule.step()
        return {}


class Fading:
    def __init__(self):
        self.calls = 0

    def __call__(self, views, actions):
        self.calls += 1
        return (actions == 2) / self.calls


class Restarting(truc_agents.Algorithm):
    """As PSRO does, it puts its network away now and then, and takes a new one."""

    def __init__(self, trainer):
        super().__init__(trainer)
        self.past = []
        self.begin()

    def begin(self):
        self.policy = self.trainer.network()
        self.optimiser = self.trainer.optimiser(self.policy)

    def update(self):
        if self.trainer.clock.updates % 3 == 1:
            self.past.append(self.policy)
            self.begin()
        self.trainer.backward(
            self.loss, self.trainer.play(self.policy, *self.past[-1:]), self.policy
        )
        self.optimiser.step()
        return {}

    def loss(self, batch):
        logs = batch.log_policy(self.policy(batch.observations)).gather(1, batch.taken)[:, 0]
        return -(logs * batch.returns).mean(), {}


@pytest.mark.parametrize(("algorithm", "steps"), [(Population, 3500), (Restarting, 1500)])
def test_a_resumed_run_has_all_that_its_algorithm_and_its_hooks_held(algorithm, steps, tmp_path):
    def run(name, **more):
        settings = SMALL | {"algorithm": algorithm, "shaping": Fading(), "steps": steps}
        return truc_agents.train(out=tmp_path / name, **settings, **more)

    whole, part = run("a"), run("b", callback=lambda seen: seen["updates"] < 3)
    assert part.decisions < steps / 1.5
    assert weights(run("b", resume=True).checkpoint) == weights(whole.checkpoint)


CALLS = 0


def fading():
    """As a new process would find it."""
    globals()["CALLS"], sizes = 0, []

    def bonus(views, actions):
        global CALLS
        CALLS += 1
        sizes.append(len(actions))
        return (actions == 2) * (5 / CALLS + len(sizes))

    return bonus


def test_a_hook_gets_its_globals_and_its_closure_back(tmp_path):
    def run(name, **more):
        settings = SMALL | {"shaping": fading(), "steps": 3000}
        return truc_agents.train(out=tmp_path / name, **settings, **more)

    whole, part = run("a"), run("b", callback=lambda seen: seen["updates"] < 3)
    assert part.decisions < 2000
    assert weights(run("b", resume=True).checkpoint) == weights(whole.checkpoint)


class Hoarding(Restarting):
    def __init__(self, trainer):
        super().__init__(trainer)
        self.batches, self.counter, self.idle = [], itertools.count(), itertools.count()

    def update(self):
        self.batches.append(self.trainer.play(self.policy))
        return {"count": next(self.counter)}


def test_a_resume_that_would_drop_something_is_refused_by_name(tmp_path, caplog):
    settings = SMALL | {"algorithm": Hoarding, "out": tmp_path}
    run = truc_agents.train(**settings)
    assert "will not resume, as self.batches" in caplog.text
    with pytest.raises(TrucError, match=r"as self\.batches, self\.counter could not be stored"):
        truc_agents.train(resume=True, **settings | {"steps": 2000})
    assert truc_agents.load(run.folder)
