"""This checkout's speed beside that of an earlier one, in one run.

git worktree add ../earlier COMMIT
python benchmarks/release.py ../earlier [stepping] [solving] [starting]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from measure import TURNS, first_use, header, in_turns, loop, row, truc

STEPS = 5_000_000
JOBS = {
    "AEC loop": (1, "aec", "truc/truc-v0"),
    "`BatchEnv`, `catalan`": (1, "batch", "catalan", 4096),
    "`BatchEnv`, `le-truc`": (1, "batch", "le-truc", 4096),
    "training, two cores": (2, "training", STEPS),
}


def stepping(earlier: Path) -> None:
    header("decisions a second", "this", "earlier", "ratio")
    for name, (cores, *words) in JOBS.items():
        ours, theirs = in_turns(
            *(partial(loop, *words, cores=cores, checkout=code) for code in (None, earlier))
        )
        row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
    dense = loop("training", STEPS // 2, "dense", cores=2).result
    row("training a user's dense MLP", f"{dense:,.0f}", f"{theirs:,.0f}", f"{dense / theirs:.2f}")


def solving(earlier: Path) -> None:
    """Whole commands on two cores. A match to 4 points stands in for that to 12, and its tolerance
    leaves each score the error that it has there."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "short.toml").write_text('base = "catalan"\ntarget = 4\n')
        short = "--rules", folder / "short.toml", "--tolerance", 0.0025 * 7 / 23
        jobs = {
            "compiling": ("solve", "--rules", "mini"),
            "compiling more": ("exploit", "champion", "--score", 11, 11),
            "solving a hand": ("solve", "--episode", "hand"),
            "solving a match to 4": ("solve", *short),
            "the champion's exploitability from 8-8": ("exploit", "champion", "--score", 8, 8),
        }
        header("seconds", "this", "earlier", "times as fast")
        for job, words in jobs.items():
            times = []
            for code in None, earlier:
                out = ("--out", folder / f"{job} {len(times)}") if words[0] == "solve" else ()
                times.append(truc(*words, *out, checkout=code).seconds)
            if not job.startswith("compiling"):
                row(job, *(f"{each:.1f}" for each in times), f"{times[1] / times[0]:.2f}")


def starting(earlier: Path) -> None:
    header("seconds, the first time and after that", "this", "earlier")
    turns = [(first_use(), first_use(earlier)) for _ in range(TURNS)]
    for command in turns[0][0]:
        best = np.min([[times[command] for times in turn] for turn in turns], axis=0)
        row(f"`truc {command}`", *("{:.1f}, {:.1f}".format(*pair) for pair in best))


if __name__ == "__main__":
    PARTS = {"stepping": stepping, "solving": solving, "starting": starting}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(PARTS):
        sys.exit(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]).resolve())
