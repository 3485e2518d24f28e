"""Networks as users write them train, resume and load, or are refused before any work."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

import truc_agents
from support import Quirky, weights
from truc_agents.work.fingerprints import probe_views
from truc_env import Rules, TrucError

SMALL = {"rules": "mini", "hands": 64, "matches": 0, "threads": 1}
REPLAY = {"memory": 500, "replay_steps": 2, "replay_batch": 32, "steps": 1500}
ALGORITHMS = {"ppo": {"critic_width": 8, "league": 0.5, "steps": 900}}
ALGORITHMS |= {"nfsp": REPLAY, "deep-cfr": REPLAY | {"steps": 7000}}
VIEWS = probe_views(Rules.load("mini"), 32)
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


class Plain(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, 8), nn.Linear(8, outputs)

    def features(self, observations):
        return self.first(observations).tanh()

    def forward(self, observations):
        return self.last(self.features(observations))


class Compiled(Plain):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        self.features = torch.compile(self.features, backend="eager", dynamic=True)


class Elaborate(Plain):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        parametrizations.spectral_norm(self.first)
        prune.random_unstructured(self.last, "weight", 0.3)
        self.norm = nn.BatchNorm1d(8)
        self.register_buffer("phases", torch.randn(8), persistent=False)
        self.register_buffer("steps", torch.tensor(0))

    def features(self, observations):
        self.steps = self.steps + self.training
        return self.norm(self.first(observations) + self.phases).sin() * (1 + self.steps / 50)


def trained(out, algorithm, model, **more):
    settings = SMALL | ALGORITHMS[algorithm] | more
    return truc_agents.train(out=out, algorithm=algorithm, model=model, **settings)


def play(run, model):
    return truc_agents.load(run.folder, model=model).probabilities(VIEWS)


@each_algorithm
@pytest.mark.slow
def test_a_compiled_method_trains_as_a_plain_one(algorithm, tmp_path):
    plain, compiled = (
        play(trained(tmp_path / m.__name__, algorithm, m), m) for m in (Plain, Compiled)
    )
    np.testing.assert_allclose(compiled, plain, atol=1e-4)


@each_algorithm
def test_parametrisations_and_buffers_train_resume_and_load(algorithm, tmp_path):
    whole = trained(tmp_path / "a", algorithm, Elaborate)
    part = trained(tmp_path / "b", algorithm, Elaborate, callback=lambda seen: seen["updates"] < 2)
    before = play(part, Elaborate)
    resumed = trained(tmp_path / "b", algorithm, Elaborate, resume=True)
    assert weights(resumed.checkpoint) == weights(whole.checkpoint)
    assert not np.allclose(play(resumed, Elaborate), before)


class Recurrent(Plain):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        self.gru = nn.GRU(8, 8)

    def features(self, observations):
        return self.gru(self.first(observations))[0]


class Centred(Plain):
    def features(self, observations):
        return self.first(observations - observations.mean(0))


class Noisy(Plain):
    def features(self, observations):
        return nn.functional.dropout(self.first(observations))


class Forgetful(Plain):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)
        self.phases = torch.randn(8)

    def features(self, observations):
        return (self.first(observations) + self.phases).sin()


@pytest.mark.parametrize(
    ("model", "cause"),
    [*((m, "no one strategy") for m in (Recurrent, Centred, Noisy)), (Forgetful, "and buffers")],
)
def test_a_network_that_would_not_play_as_it_trained_is_refused_at_once(model, cause, tmp_path):
    with pytest.raises(TrucError, match=cause):
        trained(tmp_path / "run", "ppo", model, callback=pytest.fail)
    assert not (tmp_path / "run").exists()


class Drifting:
    thread_safe, calls = True, 0

    def probabilities(self, views):
        self.calls += 1
        return Quirky(self.calls).probabilities(views)


def follows_its_neighbour(observations, masks):
    chances = masks * (1 + np.roll(observations, 1, 0)[:, : masks.shape[1]])
    return chances / chances.sum(1, keepdims=True)


@pytest.mark.parametrize("policy", [Drifting(), truc_agents.as_policy(follows_its_neighbour)])
def test_no_figure_is_exact_for_a_policy_that_is_no_function_of_one_view(policy):
    with pytest.raises(TrucError, match="no one strategy"):
        truc_agents.exploit(policy, "mini", "hand")
    with pytest.raises(TrucError, match="no one strategy"):
        truc_agents.ask("honest", "mini", hand="A,2,3", judge=policy, episode="hand")
