"""The threads of one rank."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from truc_env.system.machine import R, T, Threads, result_of

MAX_WORKERS = 4  # Python threads in a process; further cores serve only torch's matrix products


class Workers:
    """One thread, the caller's, but for the time that it is `running`."""

    def __init__(self) -> None:
        self.count = 1
        self._pool: Threads | None = None

    @contextmanager
    def running(self, count: int, cores: int) -> Iterator[None]:
        """The cores that are left over go to torch's matrix products."""
        before, each = torch.get_num_threads(), max(cores // count, 1)
        self.count, self._pool = count, Threads(count - 1)
        torch.set_num_threads(each)
        try:
            with threadpool_limits(each, "blas"):
                yield
        finally:
            torch.set_num_threads(before)
            self._pool.close()
            self.count, self._pool = 1, None

    def map(self, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
        """Like `map`, with the first job done here while the pool does the others."""
        if self._pool is None or self.count == 1 or not jobs:
            return list(map(work, jobs))
        others = [self._pool.submit(work, job) for job in jobs[1:]]
        return [work(jobs[0]), *map(result_of, others)]
