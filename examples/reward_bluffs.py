"""Pay an agent for each bluff, and see what that does to its exploitability.

python examples/reward_bluffs.py
truc train --episode hand --shaping examples.reward_bluffs:bonus
"""

import argparse

import numpy as np

import truc_agents
from truc_env import RAISE


def bonus(views, actions):
    """Half a point for a raise with a weak hand."""
    raises, rewards = actions == RAISE, np.zeros(len(actions))
    rewards[raises] = 0.5 * (truc_agents.strength(views[raises]) < 1 / 3)
    return rewards


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rules", default="catalan")
    parser.add_argument("--steps", default="3e6")
    settings = vars(parser.parse_args()) | {"episode": "hand", "hands": 1024, "matches": 0}

    for name, shaping in (("plain", None), ("paid", bonus)):
        run = truc_agents.train(shaping=shaping, out=f"runs/{name}", resume=True, **settings)
        share = truc_agents.bluffs(run.folder, matches=20_000, episode="hand").bluff_share
        gain = truc_agents.exploit(run.folder, episode="hand").exploitability
        print(f"{name}: bluffs are {share:.0%} of its raises; exploitability: {gain:.3f}")
