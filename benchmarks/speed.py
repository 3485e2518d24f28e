"""Our speed beside the peers', in one run. It prints the tables of docs/results.md.

python benchmarks/speed.py [envs] [training] [solver] [scale] [first]
"""

import math
import subprocess
import sys
import time
from functools import partial

from measure import TRUC, first_use, header, in_turns, loop, row
from truc_env.system.machine import core_count

STEPS = 1_500_000
TABLES = 4096


def compare(job, ours, peer, theirs):
    row(job, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.2f}x")


def envs():
    header("job", "decisions a second", "peer", "its own", "ratio")
    aec = loop("aec", "truc/truc-v0").result
    compare("AEC loop", aec, "PettingZoo's Leduc", loop("aec", "classic/leduc_holdem-v4").result)
    compare("AEC loop", aec, "RLCard's Leduc", loop("rlcard_leduc").result)
    compare("AEC loop", aec, "OpenSpiel's Leduc", loop("openspiel_leduc").result)
    envpool, pgx, teams, one, two, many, compact, many_compact = in_turns(
        partial(loop, "envpool_leduc", TABLES),
        partial(loop, "pgx_leduc", TABLES),
        partial(loop, "batch", "le-truc", TABLES),
        partial(loop, "batch", "catalan", TABLES),
        partial(loop, "batch", "catalan", TABLES, 2, cores=2),
        partial(loop, "batch", "catalan", 10 * TABLES),
        partial(loop, "batch", "catalan", TABLES, 1, 1),
        partial(loop, "batch", "catalan", 10 * TABLES, 1, 1),
    )
    compare("`BatchEnv`, `catalan`", one, "Pgx's Leduc", pgx)
    compare("`BatchEnv`, `catalan`", one, "EnvPool's Leduc", envpool)
    compare("`BatchEnv`, `le-truc`", teams, "Pgx's Leduc", pgx)
    compare("`BatchEnv`, `catalan`, two threads", two, "one thread", one)
    compare("`BatchEnv`, `catalan`, ten times the tables", many, f"{TABLES:,} tables", one)
    compare("the same, both with `compact=True`", many_compact, f"{TABLES:,} tables", compact)


def training():
    header("job", "decisions a second", "peer", "its own", "ratio")
    batched, one, two = in_turns(
        partial(loop, "maskable_ppo", 1),
        partial(loop, "training", STEPS),
        partial(loop, "training", STEPS, cores=2),
    )
    compare("training", one, "MaskablePPO, `make_vec_env`", loop("maskable_ppo", 0).result)
    compare("training", one, "MaskablePPO, our `TrucVecEnv`", batched)
    compare("training on two cores", two, "one", one)
    if (cores := core_count()) > 2:
        compare(
            f"training on {cores} cores", loop("training", STEPS, cores=cores).result, "one", one
        )


def solver():
    header("to 0.001 points", "ours", "OpenSpiel's CFR+", "ratio")
    for name, ranks in (("`mini`", "A23"), ("`mini` with four ranks", "RA23")):
        ours = loop("solver", ranks).result
        theirs, reached = loop("cfr_plus", ranks, math.ceil(150 * ours)).result
        over = "" if reached else "over "
        row(name, f"{ours:.3f} s", f"{over}{theirs:.0f} s", f"{over}{theirs / ours:,.0f}x")


def scale():
    header("job", "size", "a second", "peak memory")
    for name, words, size in (
        ("tables", ("batch", "catalan"), TABLES),
        ("matches", ("duel",), 10_000),
    ):
        for count in (size, 10 * size):
            job = loop(*words, count)
            row(words[0], f"{count:,} {name}", f"{job.result:,.0f}", f"{job.gigabytes:.2f} GB")
    start = time.perf_counter()
    subprocess.run([TRUC, "--help"], check=True, capture_output=True)
    print(f"\n`truc --help` takes {time.perf_counter() - start:.2f} s.")


def first():
    header("seconds", "the first time", "after that")
    for command, times in first_use().items():
        row(f"`truc {command}`", *(f"{seconds:.1f}" for seconds in times))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (envs, training, solver, scale, first)}
    for name in sys.argv[1:] or parts:
        parts[name]()
