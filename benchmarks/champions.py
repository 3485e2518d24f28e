"""Train a champion by its recipe, and put its policy into the package.

python benchmarks/champions.py configs/champion-mini.toml runs/champion-mini
"""

import sys
from pathlib import Path

import truc_agents
from truc_agents.policies.checkpoint import Checkpoint
from truc_agents.policies.loading import champion_file

if __name__ == "__main__":
    run = truc_agents.train(sys.argv[1], out=Path(sys.argv[2]), resume=True)
    if run.interrupted:
        sys.exit("Stopped. The same command goes on.")
    champion = Checkpoint.read(run.checkpoint).agent()
    champion.write(champion_file(champion.rules))
    print(f"{champion.rules.name}: {run.decisions:,} decisions in {run.seconds:,.0f} s")
