"""The processes that train one agent: one alone, or the ranks that `torchrun` starts."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar, cast

import torch
import torch.distributed as dist
from torch import Tensor

from truc_env.errors import TrucError, quoted
from truc_env.system.machine import core_count, usable_threads

T = TypeVar("T")
PATIENCE = timedelta(minutes=30)  # for the ranks to start, as is torch's own
# Torch for Windows is built without libuv, which its store would use (pytorch/pytorch#139990).
_ADDRESS = "env://?use_libuv=0" if sys.platform == "win32" else "env://"


class LostRank(TrucError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"lost touch with another rank ({cause}). Restart with --resume.")


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    @property
    def writes(self) -> bool:
        """Whether this is the one rank that keeps the run folder."""
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            summed = tensor if tensor.is_cuda else tensor.cpu()  # gloo knows no other device
            with lost_rank():
                dist.all_reduce(summed)
            return summed.to(tensor.device)
        return tensor

    def share(self, make: Callable[[], T]) -> T:
        """What the writer makes, on every rank."""
        box = [make() if self.writes else None]
        if self.size > 1:
            with lost_rank():
                dist.broadcast_object_list(box, device=torch.device("cpu"))
        return cast(T, box[0])

    def gather(self, ours: T) -> list[T]:
        """What each rank gives, on every rank."""
        every = [ours] * self.size
        if self.size > 1:
            with lost_rank():
                dist.all_gather_object(every, ours)
        return every

    def cores(self, threads: int) -> int:
        """What this rank uses for the setting `threads`: at most its part of its machine."""
        here = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return min(usable_threads(threads), max(core_count() // here, 1))

    def device(self, name: str) -> torch.device:
        try:
            device = torch.device(name.strip().lower())
            if device.type == "cuda" and device.index is None and self.size > 1:
                device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.zeros(1, device=device).cpu()
            if device.type == "cuda" and self.size > 1:
                torch.cuda.set_device(device)  # NCCL works on the current one
        except (RuntimeError, AssertionError, ImportError) as error:
            cause = str(error).splitlines()[0][:120]
            raise TrucError(f"cannot use the device {quoted(name)}: {cause}. Try cpu.") from None
        return device


@contextmanager
def lost_rank() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise LostRank(str(error).splitlines()[0]) from None


def launched_rank() -> int:
    return int(os.environ.get("RANK", 0)) if "MASTER_ADDR" in os.environ else 0


def _this_start(store: "dist.Store", rank: int, size: int) -> str:
    """A name that the ranks of this start agree on, and that no earlier one has used.

    torchrun keeps one store through its restarts, where new ranks would find the addresses of dead
    ones and wait for ever (pytorch/pytorch#135712). Its count of restarts differs from machine to
    machine. So each rank leaves a new token, and rank 0 answers each token with its own.
    """
    token = uuid.uuid4().hex
    if rank:
        store.set(f"truc/token/{rank}", token)
        name = store.get(f"truc/answer/{token}").decode()
        store.add(f"truc/joined/{name}", 1)
        return name
    deadline = time.monotonic() + PATIENCE.total_seconds()
    while store.add(f"truc/joined/{token}", 0) < size - 1:
        if time.monotonic() > deadline:
            raise RuntimeError("it never joined")
        for other in range(1, size):
            store.set(f"truc/answer/{store.get(f'truc/token/{other}').decode()}", token)
        time.sleep(0.05)
    return token


@contextmanager
def joined() -> Iterator[Ranks]:
    """Join the ranks that the environment describes, if it describes any."""
    joining = "MASTER_ADDR" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    joining = joining and not dist.is_initialized()
    if joining:
        has_gpus = torch.cuda.is_available() and dist.is_nccl_available()
        with lost_rank():
            store, rank, size = next(dist.rendezvous(_ADDRESS, timeout=PATIENCE))
            store = dist.PrefixStore(_this_start(store, rank, size), store)
            backend = "cpu:gloo,cuda:nccl" if has_gpus else "gloo"
            dist.init_process_group(backend, store=store, rank=rank, world_size=size)
    try:
        if dist.is_available() and dist.is_initialized():
            yield Ranks(dist.get_rank(), dist.get_world_size())
        else:
            yield Ranks()
    finally:
        if joining:
            dist.destroy_process_group()
