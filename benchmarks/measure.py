"""Timing, and the table that every benchmark prints."""

import json
import os
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

TRUC = Path(sys.executable).with_name("truc")
TURNS = 3


@dataclass
class Job:
    result: Any
    seconds: float
    gigabytes: float  # the most that it and its helpers had, in looks 20 ms apart


@contextmanager
def pinned(cores: int | None):
    """New processes get only so many cores. macOS cannot do that, and gives them all."""
    me = psutil.Process()
    if not hasattr(me, "cpu_affinity"):
        yield
        return
    allowed = me.cpu_affinity()
    me.cpu_affinity(allowed[:cores])
    try:
        yield
    finally:
        me.cpu_affinity(allowed)


def run(
    command: list[Any], cores: int | None = None, checkout: Path | None = None, **variables: str
) -> Job:
    """Run a command that ends by printing JSON, with the code of another `checkout` if given."""
    env, peak, start = os.environ | variables, 0, time.perf_counter()
    if checkout is not None:
        env["PYTHONPATH"] = os.pathsep.join(map(str, (checkout, checkout / "agents")))
    with tempfile.TemporaryFile("w+") as output:
        with pinned(cores):
            process = psutil.Popen(list(map(str, command)), stdout=output, env=env)
        looks, helpers = 0, []
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                if (looks := looks + 1) % 50 == 0:  # finding them is slow
                    helpers = process.children()
                peak = max(peak, sum(each.memory_info().rss for each in (process, *helpers)))
            time.sleep(0.02)
        if process.returncode:
            sys.exit(f"failed: {command}")
        output.seek(0)
        return Job(json.loads(output.readlines()[-1]), time.perf_counter() - start, peak / 1e9)


def truc(*words: Any, cores: int = 2, checkout: Path | None = None) -> Job:
    return run([TRUC, *words, "--json"], cores, checkout)


def loop(*words: Any, cores: int = 1, checkout: Path | None = None) -> Job:
    """One of the loops in loops.py."""
    return run([sys.executable, Path(__file__).with_name("loops.py"), *words], cores, checkout)


def first_use(checkout: Path | None = None) -> dict[str, list[float]]:
    """Seconds for each of two tiny commands, with no compiled code at hand, and then again."""
    times = {}
    for command in ("eval", "train"):
        with tempfile.TemporaryDirectory() as folder:
            for out in "ab":
                words = ["--steps", 1, "--matches", 1, "--out", Path(folder, out)]
                words = ["champion", "honest", "--matches", 100] if command == "eval" else words
                job = run([TRUC, command, *words, "--json"], 2, checkout, NUMBA_CACHE_DIR=folder)
                times.setdefault(command, []).append(job.seconds)
    return times


def in_turns(*jobs):
    """The best rate that each function gives. They take turns, so a slow spell hits them all."""
    rates = [[job().result for job in jobs] for _ in range(TURNS)]
    return [max(column) for column in zip(*rates, strict=True)]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))
