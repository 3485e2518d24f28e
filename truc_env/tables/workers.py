"""Threads that share a job of a fraction of a millisecond.

Waking a thread, or handing it the GIL, costs a good part of such a job. So the threads claim its
chunks from a counter in compiled code, and a helper stays awake for a moment for the next job.
The caller never waits for a helper that is asleep: it does those chunks itself.
"""

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from truc_env.engine.jit import inlined
from truc_env.engine.state import Array
from truc_env.errors import TrucError

CHUNK = 128  # rows
_PATIENCE = 2_000_000  # looks at a counter: about a millisecond
# A job's counters, with the one that helpers watch on a cache line of its own.
_CLAIMED, _DONE, _FRONT, _BACK, _FOLLOWED = 0, 1, 2, 3, 16

Jobs = SimpleQueue[Callable[[], Any] | None]


class Workers:
    """Runs compiled functions of the form `kernel(counters, before, caller, *arguments)`.

    One calls `begin`, takes rows by `claim` until there are none, and returns what `finish` does.
    """

    def __init__(self, threads: int) -> None:
        self._threads, self._jobs = threads, Jobs()
        self._counters = np.zeros(_FOLLOWED + 1, np.int64)
        helpers = [
            threading.Thread(target=_serve, args=[self._jobs], daemon=True)
            for _ in range(threads - 1)
        ]
        weakref.finalize(self, _dismiss, self._jobs, helpers)
        try:
            for helper in helpers:
                helper.start()
        except RuntimeError:
            _dismiss(self._jobs, helpers)
            raise TrucError(f"this machine cannot start {threads} threads. Use fewer.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self._threads,)

    def run(self, kernel: Callable[..., bool], *arguments: Any) -> None:
        before, counters = self._counters, np.zeros(_FOLLOWED + 1, np.int64)
        self._counters = counters
        for _ in range(self._threads - 1 - self._jobs.qsize()):
            self._jobs.put(lambda: kernel(counters, before, False, *arguments))
        while not kernel(counters, before, True, *arguments):
            pass


def _serve(jobs: Jobs) -> None:
    for job in iter(jobs.get, None):
        job()


def _dismiss(jobs: Jobs, helpers: list[threading.Thread]) -> None:
    for _ in helpers:
        jobs.put(None)
    for helper in helpers:
        if helper.is_alive() and helper is not threading.current_thread():
            helper.join()


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counters = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(counters.data, [arguments[1]])


@intrinsic
def _add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add atomically, and give what was there before."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = _cell(context, builder, signature, arguments)
        return builder.atomic_rmw("add", cell, arguments[2], "acq_rel")

    return types.int64(counters, types.intp, types.int64), build


@intrinsic
def _read(_: Any, counters: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, *call), "acquire", 8)

    return types.int64(counters, types.intp), build


@inlined
def begin(before: Array) -> None:
    """Call off the helpers' wait. The GIL is free by now, so they get it at once."""
    _add(before, _FOLLOWED, 1)


@inlined
def claim(counters: Array, caller: bool, done: int, rows: int) -> tuple[int, int]:
    """Report the rows just done, and take the next. They are none once all are taken.

    The caller works from the front and helpers from the back, so that from job to job most rows
    stay in the same core's cache.
    """
    _add(counters, _DONE, done)
    chunks = -(-rows // CHUNK)
    if _add(counters, _CLAIMED, 1) >= chunks:
        return rows, rows
    chunk = _add(counters, _FRONT, 1) if caller else chunks - 1 - _add(counters, _BACK, 1)
    return chunk * CHUNK, min((chunk + 1) * CHUNK, rows)


@inlined
def finish(counters: Array, caller: bool, rows: int) -> bool:
    """The caller waits for the last rows, and a helper for the next job. False if in vain."""
    index, enough = (_DONE, rows) if caller else (_FOLLOWED, 1)
    looks = 0
    while looks < _PATIENCE and _read(counters, index) < enough:
        looks += 1
    return looks < _PATIENCE
