"""An exported agent gives the agent's own probabilities, by action."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import truc_agents
from support import random_views
from truc_agents.policies.neural import MlpPolicy
from truc_env import TrucError


@pytest.mark.parametrize("episode", ["match", "hand"])
@pytest.mark.parametrize(
    "rules", ["catalan", "le-truc", "paulista", "put", "argentine", "menorcan"]
)
def test_the_module_plays_as_the_agent_does_at_every_score(rules, episode):
    agent = MlpPolicy.of(replace(truc_agents.load("champion", rules).checkpoint, episode=episode))
    assert agent.guarded
    module = truc_agents.export(agent)
    for views in random_views(rules, 32, 150):
        found = module(torch.tensor(views.observation), torch.tensor(views.mask == 1))
        np.testing.assert_allclose(found.detach(), agent.probabilities(views), atol=1e-4)


@pytest.mark.slow
def test_onnxruntime_plays_as_the_agent_does(truc):
    onnxruntime = pytest.importorskip("onnxruntime")
    champion = truc_agents.load("champion", "le-truc").checkpoint
    replace(champion, episode="hand").write(path := Path("a.safetensors"))
    assert truc("export", path, "--out", "a.onnx", "--json").json["file"] == "a.onnx"
    session, agent = onnxruntime.InferenceSession("a.onnx"), truc_agents.load(path)
    for count in 1, 37:
        for views in random_views("le-truc", count, 100):
            (found,) = session.run(
                None, {"observations": views.observation, "masks": views.mask == 1}
            )
            np.testing.assert_allclose(found, agent.probabilities(views), atol=1e-4)


def test_only_a_network_is_exported():
    with pytest.raises(TrucError, match="honest is none"):
        truc_agents.export("honest")
