"""Ranks that a run starts for itself, since one process's threads wait for each other's Python."""

import math
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch.distributed as dist

from truc_agents.training.run.footprint import needed_bytes
from truc_agents.training.run.ranks import LostRank, Ranks, joined_locally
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
    if cores <= 1 or short or not plain or os.name != "posix" or dist.is_initialized():
        return 1
    most = min(int(memory() / 2 / needed_bytes(config, MAX_WORKERS)), _MAX_RANKS)
    return cores // math.ceil(cores / max(most, 1))


@contextmanager
def own_ranks(config: Config, size: int) -> Iterator[Ranks]:
    """Start the other ranks, and be the first."""
    threads = _useful_cores(config) // size
    with ExitStack() as stack:
        with os_errors("start", "helper processes"):
            store = f"{stack.enter_context(tempfile.TemporaryDirectory())}/store"
            others = stack.enter_context(helpers("truc_agents.training.run.helper", size - 1))
        if not all(other.receive() for other in others):
            raise TrucError("a helper process could not start. Try --threads 1.")
        for rank, other in enumerate(others, 1):
            other.send([store, rank, size, threads])
        try:
            with joined_locally(store, 0, size, threads) as ranks:
                yield ranks
        except LostRank as lost:  # they all end now, and one that failed says why
            causes = [cause for other in others if (cause := other.receive())]
            raise TrucError(causes[0]) if causes else lost from None
