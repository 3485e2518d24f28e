"""How many exact move values change when a single hand is solved ten times as tightly."""

import tempfile
from pathlib import Path

import numpy as np

import truc_agents
from truc_agents.analysis.judges import judging
from truc_agents.solver.solving import TOLERANCE
from truc_agents.solver.strategies import spans, views_between
from truc_agents.solver.tree import Forest
from truc_env import FOLD, Rules, Views

SHARES = {"mini": 1.0, "catalan": 0.002}  # of the positions with a choice, drawn at random


def positions(rules: Rules, share: float) -> Views:
    tree, rng = Forest(rules, idle_folds=False)[0, 0], np.random.default_rng(0)
    parts = (views_between(rules, tree, (0, 0), *span)[0].records for span in spans(tree))
    return Views(rules, np.concatenate([part[rng.random(len(part)) < share] for part in parts]))


def values(views: Views, tolerance: float, out: Path) -> np.ndarray:
    solution = truc_agents.solve(views.rules, "hand", out=out, tolerance=tolerance)
    with judging(truc_agents.load(solution.folder), views.rules, "hand", 0, 0) as judge:
        return judge.values(views)[0].values


def main() -> None:
    for name, share in SHARES.items():
        views = positions(Rules.load(name), share)
        with tempfile.TemporaryDirectory() as folder:
            usual, tight = (
                values(views, TOLERANCE["hand"] / times, Path(folder, str(times)))
                for times in (1, 10)
            )
        moved = np.delete(abs(usual - tight), FOLD, axis=1)  # a fold's value is in the rules
        moved = moved[np.isfinite(moved)]
        shares = " | ".join(f"{(moved > least).mean():.1%}" for least in (0.05, 0.3))
        print(f"| `{name}` | {len(moved):,} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
