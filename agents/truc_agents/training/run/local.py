"""Ranks that a run starts for itself, since one process's threads share a lock and so few cores."""

import os
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import torch.distributed as dist

from truc_agents.processes import helpers
from truc_agents.training.run.footprint import needed_bytes
from truc_agents.training.run.ranks import PATIENCE, Ranks, lost_rank
from truc_agents.training.run.settings import Config
from truc_env.errors import TrucError
from truc_env.machine import core_count, memory

MAX_WORKERS = 4  # Python threads in a process; further cores serve only torch's matrix products
_HANDS_A_CORE = 256  # with fewer, a core would mostly wait for the others
_INTERFACE = "GLOO_SOCKET_IFNAME"


def rank_count(config: Config, objects: Mapping[str, Any]) -> int:
    """Users' code and opponents may keep state, so they stay in one process."""
    cores = min(config.threads or core_count(), config.ppo.hands // _HANDS_A_CORE)
    own = {*objects, *config.users_code()} - {"callback"}
    plain = not own and config.opponent is None and config.device.strip().lower() == "cpu"
    possible = os.name == "posix" and dist.is_available() and not dist.is_initialized()
    wanted = (cores + MAX_WORKERS // 2) // MAX_WORKERS
    if wanted <= 1 or not (plain and possible):
        return 1
    return max(min(wanted, int(memory() / 2 / needed_bytes(config, MAX_WORKERS))), 1)


@contextmanager
def own_ranks(config: Config, size: int) -> Iterator[Ranks]:
    """Start the other ranks, and be the first."""
    ranks = Ranks(0, size, (config.threads or core_count()) // size)
    with (
        tempfile.TemporaryDirectory() as folder,
        helpers("truc_agents.training.run.helper", [{}] * (size - 1)) as others,
    ):
        store = Path(folder, "store")
        if any(other.receive() is None for other in others):
            raise TrucError("a helper process could not start. Try --threads 4.")
        for rank, other in enumerate(others, 1):
            other.send({"store": store, "ranks": vars(replace(ranks, rank=rank))})
        with joined_here(ranks, store):
            yield ranks


@contextmanager
def joined_here(ranks: Ranks, store: Path) -> Iterator[None]:
    """The ranks find each other through a private file, and talk only on the loopback."""
    before = os.environ.get(_INTERFACE)
    os.environ[_INTERFACE] = next(
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any((each.family, each.address) == (socket.AF_INET, "127.0.0.1") for each in addresses)
    )
    try:
        with lost_rank():
            shared = dist.FileStore(str(store), ranks.size)
            dist.init_process_group(
                "gloo", store=shared, rank=ranks.rank, world_size=ranks.size, timeout=PATIENCE
            )
    finally:
        del os.environ[_INTERFACE]
        os.environ.update({} if before is None else {_INTERFACE: before})
    try:
        yield
    finally:
        dist.destroy_process_group()
