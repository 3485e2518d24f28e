"""Ranks that a run starts for itself, since one process's threads wait for each other's Python."""

import math
import mmap
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from typing import Any

from truc_agents.training.run.footprint import needed_bytes
from truc_agents.training.run.piped import PipedRanks, shared_bytes
from truc_agents.training.run.ranks import LostRank, Ranks
from truc_agents.training.run.settings import Config
from truc_agents.work.processes import helpers
from truc_env.errors import TrucError
from truc_env.files import os_errors
from truc_env.machine import memory, usable_threads

MAX_WORKERS = 4  # Python threads in a process; further cores serve only torch's matrix products
_MAX_RANKS = 16
_HANDS_A_CORE = 256  # with fewer, a core would mostly wait for the others
# A run that ends before these does not repay the seconds that a process takes to start.
_DECISIONS, _SECONDS = 4_000_000, 15


def _useful_cores(config: Config) -> int:
    return min(usable_threads(config.threads), config.ppo.hands // _HANDS_A_CORE)


def rank_count(config: Config, objects: Mapping[str, Any]) -> int:
    """One a core, if they fit in half the memory.

    Users' code and opponents may keep state, so they stay in one process.
    """
    own = {*objects, *config.users_code()} - {"callback"}
    plain = not own and config.opponent is None and config.device.strip().lower() == "cpu"
    cores, short = _useful_cores(config), config.progress(_DECISIONS, _SECONDS) == 1
    if cores <= 1 or short or not plain or os.name != "posix":
        return 1
    most = min(int(memory() / 2 / needed_bytes(config, MAX_WORKERS)), _MAX_RANKS)
    return cores // math.ceil(cores / max(most, 1))


@contextmanager
def own_ranks(config: Config, size: int) -> Iterator[Ranks]:
    """Start the other ranks, and be the first. It need not wait for them until it needs them."""
    threads, ends = _useful_cores(config) // size, [Pipe() for _ in range(size - 1)]
    with ExitStack() as stack:
        with os_errors("start", "helper processes"), tempfile.TemporaryFile() as file:
            file.write(bytes(shared_bytes(size)))
            file.flush()
            shared = mmap.mmap(file.fileno(), 0)
            files = [[theirs.fileno(), file.fileno()] for _, theirs in ends]
            module = "truc_agents.training.run.helper"
            others = stack.enter_context(helpers(module, [{}] * len(files), files))
        pipes = stack.enter_context(ExitStack())
        for rank, (other, (ours, theirs)) in enumerate(zip(others, ends, strict=True), 1):
            other.send([files[rank - 1], rank, size, threads])
            pipes.enter_context(ours)
            theirs.close()
        try:
            yield PipedRanks(0, size, threads, pipes=[ours for ours, _ in ends], memory=shared)
        except LostRank as lost:
            pipes.close()  # so that they all end, and one that failed says why
            if any(other.receive() is None for other in others):
                raise TrucError("a helper process could not start. Try --threads 1.") from None
            causes = [cause for other in others if (cause := other.receive())]
            raise TrucError(causes[0]) if causes else lost from None
