"""Our speed beside the peers', in one run. It prints the tables of docs/speed.md.

python benchmarks/speed.py [envs] [training] [solver] [scale]
"""

import math
import subprocess
import sys
import time
from pathlib import Path

from measure import TRUC, header, row, run
from truc_agents.policies.slots import output_count
from truc_agents.training.networks.mlp import Encoder
from truc_agents.training.run.settings import Config

STEPS = 1_500_000
TABLES = 4096
TURNS = 3


def loop(*words, cores=1):
    return run([sys.executable, Path(__file__).with_name("loops.py"), *words], cores)


def in_turns(*jobs):
    """The best rate of each (cores, words...). They take turns, so a slow spell hits them all."""
    rates = [[loop(*words, cores=cores).result for cores, *words in jobs] for _ in range(TURNS)]
    return [max(column) for column in zip(*rates, strict=True)]


def compare(job, ours, peer, theirs, target=""):
    row(job, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.2f}x", target)


def envs():
    header("job", "decisions a second", "peer", "its own", "ratio", "target")
    aec = loop("aec", "truc/truc-v0").result
    compare(
        "AEC loop", aec, "PettingZoo's Leduc", loop("aec", "classic/leduc_holdem-v4").result, "15x"
    )
    compare("AEC loop", aec, "RLCard's Leduc", loop("rlcard_leduc").result)
    compare("AEC loop", aec, "OpenSpiel's Leduc", loop("openspiel_leduc").result)
    pgx, teams, one, two = in_turns(
        (1, "pgx_leduc", TABLES),
        (1, "batch", "le-truc", TABLES),
        (1, "batch", "catalan", TABLES),
        (2, "batch", "catalan", TABLES, 2),
    )
    compare("`BatchEnv`, `catalan`", one, "Pgx's Leduc", pgx, "5x")
    compare("`BatchEnv`, `le-truc`", teams, "Pgx's Leduc", pgx, "2x")
    compare("`BatchEnv`, `catalan`, two threads", two, "one thread", one, "1.7x")


def dense_operations(config):
    """What a decision costs by matrix products: the actor plays, is the reference, and learns."""
    encoder, network, places = Encoder(config.rules), config.network, output_count(config.rules)

    def products(inputs, width, passes):
        first, rest = inputs * width, (network.depth - 1) * width**2 + width * places
        return passes * (first + rest) + first + 2 * rest

    actor = products(encoder.actor_bounds.shape[1], network.width, 3)
    return 2 * (actor + products(encoder.critic_bounds.shape[1], network.critic_width, 1))


def training():
    header("job", "decisions a second", "peer", "its own", "ratio", "target")
    batched, one, two = in_turns(
        (1, "maskable_ppo", 1), (1, "training", STEPS), (2, "training", STEPS)
    )
    compare("training", one, "MaskablePPO, `make_vec_env`", loop("maskable_ppo", 0).result, "7x")
    compare("training", one, "MaskablePPO, our `TrucVecEnv`", batched, "7x")
    compare("training on two cores", two, "one", one, "1.7x")
    peak, done = loop("matrix_peak").result, one * dense_operations(Config())
    print(f"\nMatrix products peak at {peak / 1e9:.0f} GFLOPS on one core. Counted as dense")
    print(f"products, training does {done / 1e9:.0f} GFLOPS, or {done / peak:.0%} of that.")


def solver():
    header("to 0.001 points", "ours", "OpenSpiel's CFR+", "ratio", "target")
    for name, ranks in (("`mini`", "A23"), ("`mini` with four ranks", "RA23")):
        ours = loop("solver", ranks).result
        theirs, reached = loop("cfr_plus", ranks, math.ceil(150 * ours)).result
        over = "" if reached else "over "
        row(name, f"{ours:.3f} s", f"{over}{theirs:.0f} s", f"{over}{theirs / ours:,.0f}x", "100x")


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
    print(f"\n`truc --help` takes {time.perf_counter() - start:.2f} s (target: 0.5 s).")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (envs, training, solver, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
