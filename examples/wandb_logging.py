"""Send all of a run's scalars to Weights & Biases. It works offline: upload with `wandb sync`.

pip install wandb
python examples/wandb_logging.py
"""

import argparse

import wandb

import truc_agents

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=3_000_000)
settings = {"rules": "mini", "episode": "hand", "exploitability": True} | vars(parser.parse_args())

with wandb.init(project="truc", config=settings, mode="offline") as tracker:

    def log(scalars):
        tracker.log(dict(scalars), step=scalars["decisions"], commit=True)

    truc_agents.train(callback=log, **settings)
    for name in "exploitability/hand", "win_rate/honest", "bluff/share":
        print(f"{name}: {tracker.summary[name]:.3f}")
