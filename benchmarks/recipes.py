"""Exploitability against time for the three recipes, over three seeds. It draws DIR/recipes.png.

python benchmarks/recipes.py DIR

Each run has one core and one minute, and trains on single hands of `catalan`. What is done is
kept, so the same command goes on after a stop.
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import truc_agents
from measure import header, row
from truc_agents.policies.checkpoint import Checkpoint, checkpoints_of

CONFIGS = Path(__file__).parents[1] / "configs"
RECIPES = {"ppo": "plain PPO", "league": "league", "default": "our default"}
SEEDS = range(3)
SETTINGS = {"episode": "hand", "minutes": 1, "threads": 1, "checkpoint_seconds": 16, "matches": 0}


def curve(folder: Path, recipe: str, seed: int) -> np.ndarray:
    """[2, checkpoints]: seconds of training, and the exact exploitability then."""
    out, kept = folder / f"{recipe}-{seed}", folder / f"{recipe}-{seed}.json"
    if not kept.exists():
        config = CONFIGS / f"{recipe}.toml"
        if truc_agents.train(config, out=out, resume=True, seed=seed, **SETTINGS).interrupted:
            sys.exit("Stopped. The same command goes on.")
        points = [
            (
                Checkpoint.read(path).training["seconds"],
                truc_agents.exploit(path, episode="hand").exploitability,
            )
            for path in checkpoints_of(out)[1:]
        ]
        kept.write_text(json.dumps(points))
    return np.array(json.loads(kept.read_text())).T


def main(folder: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    header("recipe", *(f"seed {seed}" for seed in SEEDS))
    for number, (recipe, name) in enumerate(RECIPES.items()):
        curves = [curve(folder, recipe, seed) for seed in SEEDS]
        row(name, *(f"{points[1, -1]:.3f}" for points in curves))
        for points in curves:
            (line,) = axes.plot(*points, "o-", color=f"C{number}", markersize=3, linewidth=1.2)
        line.set_label(name)
    axes.set(xlabel="seconds on one core", ylabel="exploitability, points a hand", yscale="log")
    ticks = [0.05, 0.1, 0.2, 0.5, 1]
    axes.set_yticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(RECIPES), frameon=False)
    figure.savefig(folder / "recipes.png", dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
