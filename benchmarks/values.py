"""What move values give: fewer hands for the same interval, and the times to ask and to review.

python benchmarks/values.py [catalan] [teams]

The first run solves what it needs, and that is not timed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import truc_agents
from measure import header, row, truc


def compare(a: str, b: str, rules: str, episode: str, count: int) -> None:
    plain, steady = (
        truc_agents.duel(a, b, rules, count, episode=episode, low_variance=low)
        for low in (False, True)
    )
    figures = [
        (duel.win_rate, duel.interval)
        if episode == "match"
        else (duel.points_per_hand, duel.points_interval)
        for duel in (plain, steady)
    ]
    cells = [f"{value:.4f} ± {np.ptp(interval) / 2:.4f}" for value, interval in figures]
    gain = (np.ptp(figures[0][1]) / np.ptp(figures[1][1])) ** 2
    row(f"`{a}` against `{b}`", f"`{rules}`", f"{count:,} of {episode}", *cells, f"{gain:.1f}")


def catalan() -> None:
    for agent in ("honest", "champion"):
        compare(agent, "equilibrium", "catalan", "hand", 10_000)
    question = "ask", "--hand", "3o,7c,4b", "--episode", "hand"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hands.jsonl")
        truc_agents.duel("honest", "equilibrium", episode="hand", record=path)
        for name, words in {
            "ask": question,
            "review": ("review", path, "--episode", "hand"),
        }.items():
            job = min((truc(*words) for _ in range(2)), key=lambda job: job.seconds)
            print(f"{name}: {job.seconds:.1f} s, {job.gigabytes:.2f} GB")


def teams() -> None:
    compare("honest", "champion", "le-truc", "hand", 4000)
    compare("honest", "champion", "le-truc", "match", 400)


JOBS = {"catalan": catalan, "teams": teams}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(JOBS):
        sys.exit(__doc__)
    header("duel", "rules", "episodes", "duplicate deals", "low variance", "times fewer")
    for name in sys.argv[1:] or JOBS:
        JOBS[name]()
