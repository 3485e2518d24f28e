"""Ranks on one machine, which talk through pipes and add up their tensors in shared memory.

They meet every few milliseconds. Sums through `torch.distributed` cost a tenth of an update.
"""

import itertools
import mmap
import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from torch import Tensor

from truc_agents.training.run.ranks import LostRank, Ranks, T

SLOT = 2**19  # bytes that a rank adds at a time
_AWAKE = 0.02  # seconds of waiting before a rank sleeps: a core that has slept is slow for a while


def shared_bytes(size: int) -> int:
    """Two slots a rank, used in turn, so that it can fill one while others still read the other."""
    return 2 * size * SLOT


@dataclass(frozen=True, kw_only=True)
class PipedRanks(Ranks):
    pipes: Sequence[Connection]  # the first rank's to each other one, or another's to the first
    memory: mmap.mmap
    _turns: Iterator[int] = field(default_factory=lambda: itertools.cycle((0, 1)))

    def sum(self, tensor: Tensor) -> Tensor:
        ours, totals = tensor.numpy().ravel(), []
        slots = np.frombuffer(self.memory, ours.dtype).reshape(2, self.size, -1)
        for piece in np.split(ours, range(slots.shape[2], len(ours), slots.shape[2])):
            every = slots[next(self._turns), :, : len(piece)]
            every[self.rank] = piece
            self.gather(None)
            totals.append(every.sum(axis=0))
        return torch.from_numpy(np.concatenate(totals)).view(tensor.shape)

    def share(self, make: Callable[[], T]) -> T:
        if not self.writes:
            return _receive(self.pipes[0])
        made = make()
        self._send(made)
        return made

    def gather(self, ours: T) -> list[T]:
        if not self.writes:
            self._send(ours)
        return self.share(lambda: [ours, *map(_receive, self.pipes)])

    def _send(self, message: Any) -> None:
        data = pickle.dumps(message)  # the pipe's own pickling would share a tensor, not copy it
        for pipe in self.pipes:
            with _broken_pipe():
                pipe.send_bytes(data)


def _receive(pipe: Connection) -> Any:
    until = time.monotonic() + _AWAKE
    with _broken_pipe():
        while not pipe.poll() and time.monotonic() < until:
            os.sched_yield()
        return pipe.recv()


@contextmanager
def _broken_pipe() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise LostRank("its process ended") from None
