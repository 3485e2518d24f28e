"""Train a champion by its recipe, and put its policy into the package.

python benchmarks/champions.py configs/champion.toml runs/champion
"""

import sys
from dataclasses import replace
from pathlib import Path

import truc_agents
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.loading import champion_file

if __name__ == "__main__":
    run = truc_agents.train(sys.argv[1], out=Path(sys.argv[2]), resume=True)
    if run.interrupted:
        sys.exit("Stopped. The same command goes on.")
    whole = Checkpoint.read(run.checkpoint)
    policy = {name: tensor for name, tensor in whole.tensors.items() if name.startswith("policy.")}
    training = {"decisions": run.decisions, "seconds": run.seconds}
    replace(whole, tensors=policy, training=training).write(champion_file(whole.rules))
    print(f"{whole.rules.name}: {run.decisions:,} decisions in {run.seconds:,.0f} s")
