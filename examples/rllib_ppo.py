"""Train RLlib's PPO against `caller`, on this machine alone and with usage statistics off.

RLlib pins an older Gymnasium, so give it an environment of its own:

pip install ".[rllib]"
python examples/rllib_ppo.py
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: listen on loopback only

import gymnasium
import numpy as np
import ray
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.tune.registry import register_env

import truc_agents

BATCH = 2000


def make(_config):
    """RLlib's default PPO takes no Dict, so the mask rides at the end of the observation."""
    env = gymnasium.make(
        "truc_env:truc/Truc-v0", episode="hand", opponent="caller", observation="dict"
    )
    size = env.observation_space["observation"].shape[0] + env.action_space.n
    return TransformObservation(
        env, lambda o: joined(o["observation"], o["action_mask"]), Box(0, 1, (size,))
    )


def joined(observations, masks):
    return np.concatenate([observations, masks], axis=-1, dtype=np.float32)


class Masked(DefaultPPOTorchRLModule):
    def _forward(self, batch, **kwargs):
        return self._mask(batch, super()._forward(batch, **kwargs))

    def _forward_train(self, batch, **kwargs):
        return self._mask(batch, super()._forward_train(batch, **kwargs))

    def _mask(self, batch, output):
        legal = batch[Columns.OBS][:, -self.action_space.n :] > 0
        output[Columns.ACTION_DIST_INPUTS] = output[Columns.ACTION_DIST_INPUTS].where(legal, -1e9)
        return output


def start_ray(home):
    """Even with statistics off, Ray asks cloud metadata servers where it runs, unless it finds
    a cluster's config in the home folder. So its processes get a home that has an empty one."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = os.environ["USERPROFILE"] = home
    ray.init(address="local", include_dashboard=False, num_cpus=1, object_store_memory=100_000_000)


def train(steps):
    register_env("truc", make)
    algorithm = (
        PPOConfig()
        .environment("truc")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
        .rl_module(rl_module_spec=RLModuleSpec(Masked), model_config={"fcnet_hiddens": [64, 64]})
        .training(
            train_batch_size_per_learner=BATCH, minibatch_size=250, num_epochs=4, lr=2e-3, gamma=1.0
        )
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(max(steps // BATCH, 1)):
        algorithm.train()
    return algorithm.get_module()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40_000)
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as home:
        start_ray(home)
        module = train(steps)
        ray.shutdown()

    def probabilities(observations, masks):
        batch = {Columns.OBS: torch.from_numpy(joined(observations, masks))}
        return module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].softmax(dim=1)

    result = truc_agents.duel(truc_agents.as_policy(probabilities), "random", episode="hand")
    print(
        "points a hand against random: {:.3f} ({:.3f} to {:.3f})".format(
            result.points_per_hand, *result.points_interval
        )
    )
