"""Train Stable-Baselines3's MaskablePPO against `caller`, and hand it back as a Policy.

pip install ".[sb3]"
python examples/sb3_ppo.py
truc eval examples.sb3_ppo:policy caller
"""

import argparse

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.vec_env import VecMonitor

import truc_agents
from truc_env.sb3 import TrucVecEnv

MODEL = "runs/sb3/model.zip"
TABLES = 256


def train(steps):
    # One hand an episode: its points are a far clearer signal than a match's win.
    game = {"rules": "catalan", "episode": "hand", "opponent": "caller"}
    judge = MaskableEvalCallback(
        VecMonitor(TrucVecEnv(64, **game)),
        n_eval_episodes=2048,
        eval_freq=max(steps // TABLES // 4, 1),
        deterministic=False,
    )
    model = MaskablePPO(
        "MlpPolicy",
        VecMonitor(TrucVecEnv(TABLES, **game)),
        n_steps=16,
        batch_size=512,
        n_epochs=2,
        gamma=1.0,
        learning_rate=lambda remaining: 3e-3 * remaining,
        ent_coef=0.01,
        seed=0,
        device="cpu",
    )
    model.learn(steps, callback=judge).save(MODEL)


def policy():
    """Stable-Baselines3's files are pickles, so load only your own."""
    network = MaskablePPO.load(MODEL, device="cpu").policy

    @torch.no_grad()
    def probabilities(observations, masks):
        return network.get_distribution(torch.from_numpy(observations), masks).distribution.probs

    return truc_agents.as_policy(probabilities, rules="catalan")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500_000)
    train(parser.parse_args().steps)
    result = truc_agents.duel(policy(), "caller", matches=4000)
    print(
        "win rate against caller: {:.3f} ({:.3f} to {:.3f})".format(
            result.win_rate, *result.interval
        )
    )
