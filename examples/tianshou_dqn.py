"""Train Tianshou's DQN against `caller`.

pip install ".[tianshou]"
python examples/tianshou_dqn.py

Use the Gymnasium environment, as here. Tianshou's wrapper for PettingZoo takes turns to
alternate, and in Truc it would hand rewards to the wrong seat.
"""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Dict
from gymnasium.wrappers import TransformObservation
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import truc_agents

TABLES = 16


def make():
    """Tianshou looks for the keys `obs` and `mask`."""
    env = gymnasium.make(
        "truc_env:truc/Truc-v0", episode="hand", opponent="caller", observation="dict"
    )
    space = Dict(
        obs=env.observation_space["observation"], mask=env.observation_space["action_mask"]
    )
    return TransformObservation(
        env, lambda o: {"obs": o["observation"], "mask": o["action_mask"]}, space
    )


def train(steps):
    torch.manual_seed(0)
    env, tables = make(), DummyVectorEnv([make] * TABLES)
    tables.seed(0)
    network = Net(
        state_shape=env.observation_space["obs"].shape,
        action_shape=env.action_space.n,
        hidden_sizes=[64, 64],
    )
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0, target_update_freq=100)
    collector = Collector(dqn, tables, VectorReplayBuffer(50_000, TABLES), exploration_noise=True)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=10 * TABLES,
            update_step_num_gradient_steps_per_sample=0.05,
            batch_size=256,
            show_progress=False,
        )
    )
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000)
    network = train(parser.parse_args().steps)

    def greedy(observations, masks):
        values = np.where(masks, network(observations)[0].detach().numpy(), -np.inf)
        return np.eye(masks.shape[1])[values.argmax(axis=1)]

    result = truc_agents.duel(truc_agents.as_policy(greedy), "random", episode="hand")
    print(
        "points a hand against random: {:.3f} ({:.3f} to {:.3f})".format(
            result.points_per_hand, *result.points_interval
        )
    )
