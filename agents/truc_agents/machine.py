"""What this process may use of the machine, and work on all its cores.

Compiled code and matrix products release the GIL, so threads will do.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path, PurePosixPath
from queue import SimpleQueue
from typing import TypeVar

import psutil
from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

_ROOT = Path("/")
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


def parallel_map(function: Callable[[T], R], jobs: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, on several threads, with only a few results in memory at a time.

    Python waits for an executor's threads before it exits, so a stuck job would outlast Ctrl-C.
    These are daemon threads, and nothing waits for a job whose result is no longer wanted.
    """
    if threads == 1:
        yield from map(function, jobs)
        return
    queue: SimpleQueue[tuple[T, Future[R]] | None] = SimpleQueue()
    waiting: deque[Future[R]] = deque()

    def work() -> None:
        for job, future in iter(queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(job))
                except BaseException as error:
                    future.set_exception(error)

    def oldest() -> R:
        while not waiting[0].done():
            wait([waiting[0]], _WAKE_SECONDS)
        return waiting.popleft().result()

    with threadpool_limits(1, "blas"):
        try:
            for number, job in enumerate(jobs):
                if number < threads:
                    threading.Thread(target=work, daemon=True).start()
                waiting.append(Future())
                queue.put((job, waiting[-1]))
                if len(waiting) > 2 * threads:
                    yield oldest()
            while waiting:
                yield oldest()
        finally:
            for future in waiting:
                future.cancel()
            for _ in range(threads):
                queue.put(None)
