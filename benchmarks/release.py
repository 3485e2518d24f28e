"""This checkout's speed beside that of an earlier one, in one run.

git worktree add ../earlier COMMIT
python benchmarks/release.py ../earlier
"""

import sys
from functools import partial
from pathlib import Path

from measure import header, in_turns, loop, row

STEPS = 3_000_000
JOBS = {
    "AEC loop": (1, "aec", "truc/truc-v0"),
    "`BatchEnv`, `catalan`": (1, "batch", "catalan", 4096),
    "`BatchEnv`, `le-truc`": (1, "batch", "le-truc", 4096),
    "training, two cores": (2, "training", STEPS),
}


def main(earlier: Path) -> None:
    header("decisions a second", "this", "earlier", "ratio")
    for name, (cores, *words) in JOBS.items():
        ours, theirs = in_turns(
            *(partial(loop, *words, cores=cores, checkout=code) for code in (None, earlier))
        )
        row(name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
    dense = loop("training", STEPS // 2, "dense", cores=2).result
    row("training a user's dense MLP", f"{dense:,.0f}", f"{theirs:,.0f}", f"{dense / theirs:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else sys.exit(__doc__)
