"""What the machine has, and work on all its cores.

Compiled code and matrix products release the GIL, so threads will do.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory() -> float:
    """The bytes that this machine, or its container, has."""
    limits = [8e9]
    with contextlib.suppress(AttributeError, ValueError):
        limits = [float(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))]
    with contextlib.suppress(OSError, ValueError):
        limits.append(float(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def threads_for(*policies: object) -> int:
    """All cores, unless a policy has not said that it can be called from several at once."""
    safe = all(getattr(policy, "thread_safe", False) for policy in policies)
    return core_count() if safe else 1


def parallel_map(function: Callable[[T], R], jobs: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, on several threads, with only a few results in memory at a time."""
    if threads == 1:
        yield from map(function, jobs)
        return
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[R]] = deque()
        try:
            for job in jobs:
                waiting.append(pool.submit(function, job))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
