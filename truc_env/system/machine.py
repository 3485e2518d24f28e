"""What this process may use of the machine, and work on all its cores.

Compiled code and matrix products release the GIL, so threads will do.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing
from pathlib import Path, PurePosixPath
from queue import SimpleQueue
from typing import Any, TypeVar

import psutil
from threadpoolctl import threadpool_limits

from truc_env.errors import TrucError

T = TypeVar("T")
R = TypeVar("R")

_ROOT = Path("/")
_SMALL, _USABLE = 1e8, 0.75  # bytes that are not worth asking about, and a share of the memory
_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not break a wait


def core_count() -> int:
    """The cores that this process may use, within its container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:  # without a limit, only the period is a positive number
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(counts)


def usable_threads(threads: int) -> int:
    """So many, but no more than there are cores. 0 stands for all."""
    cores = core_count()
    return min(threads or cores, cores)


def memory() -> float:
    """The bytes that this process may use, within its container's limit and `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        addresses, used = process.rlimit(psutil.RLIMIT_AS)[0], process.memory_info()
        if addresses != psutil.RLIM_INFINITY:  # libraries map much that they never touch
            limits.append(addresses - (used.vms - used.rss))
    return float(min(limits))


def require_memory(needed: float, what_needs: str, way_out: str) -> None:
    """Refuse work that would leave too little, before it starts."""
    if needed > _SMALL and needed > _USABLE * (there := memory()):
        raise TrucError(
            f"{what_needs} about {needed / 1e9:.1f} GB, which is too much of the "
            f"{there / 1e9:.1f} GB here. {way_out}."
        )


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux cgroups, v1 and v2, and of all those above them."""
    for line in _text(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = _ROOT / "sys/fs/cgroup" / (controller if controllers else "")
            group = PurePosixPath(name.lstrip("/"))
            yield from (mount / folder for folder in (group, *group.parents))


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def threads_for(*policies: object) -> int:
    """All cores, unless a policy has not said that it can be called from several at once."""
    safe = all(getattr(policy, "thread_safe", False) for policy in policies)
    return core_count() if safe else 1


class Threads:
    """A pool that nothing waits for. Python waits for an executor's threads before it exits, so
    there a stuck job would outlast Ctrl-C."""

    def __init__(self, most: int) -> None:
        self._most, self._started = most, 0
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def submit(self, function: Callable[[T], R], job: T) -> Future[R]:
        if self._started < self._most:
            threading.Thread(target=self._work, daemon=True).start()
            self._started += 1
        future: Future[R] = Future()
        self._jobs.put((lambda: function(job), future))
        return future

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)

    def _work(self) -> None:
        for call, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)


def result_of(future: Future[R]) -> R:
    while not future.done():
        wait([future], _WAKE_SECONDS)
    return future.result()


def parallel_map(function: Callable[[T], R], jobs: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, on several threads, with only a few results in memory at a time."""
    if threads == 1:
        yield from map(function, jobs)
        return
    waiting: deque[Future[R]] = deque()
    with threadpool_limits(1, "blas"), closing(Threads(threads)) as pool:
        try:
            for job in jobs:
                waiting.append(pool.submit(function, job))
                if len(waiting) > 2 * threads:
                    yield result_of(waiting.popleft())
            while waiting:
                yield result_of(waiting.popleft())
        finally:
            for future in waiting:
                future.cancel()
