"""Timing, and the table that every benchmark prints."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TRUC = Path(sys.executable).with_name("truc")


@dataclass
class Job:
    result: Any
    seconds: float
    gigabytes: float


def run(command: list[Any], cores: int | None = None) -> Job:
    """Run a command that ends by printing JSON, on the first `cores` of those that we may use."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    lines = process.stdout.read().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Job(json.loads(lines[-1]), time.perf_counter() - start, usage.ru_maxrss / 1e6)


def truc(*words: Any, cores: int = 2) -> Job:
    return run([TRUC, *words, "--json"], cores)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))
