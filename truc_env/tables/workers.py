"""Threads that share a job of a fraction of a millisecond.

Waking a thread, or handing it the GIL, costs a good part of such a job. So the caller posts each
job on a board, and helpers stay in compiled code for a moment, where they watch for the next.
The caller never waits for a helper that is asleep: it does those chunks itself.
"""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from truc_env.engine.jit import inlined
from truc_env.engine.state import Array
from truc_env.errors import TrucError

CHUNK = 128  # rows
_PATIENCE = 1_000_000  # looks at the board: about half a millisecond
# The board's words. The job's arrays are described from `_JOB` on, clear of the counters' line.
_LEFT, _DONE, _FRONT, _BACK, _ROWS, _JOB, _WORDS = 0, 1, 2, 3, 4, 16, 256

Calls = SimpleQueue[Callable[[], None] | None]


class Workers:
    """Runs one compiled function of the form `kernel(board, caller, job)`.

    A job is a tuple of arrays, always of the same types. The caller's kernel `post`s it. Then
    each takes rows by `claim` until there are none, and works on those of the job that is `posted`.
    """

    def __init__(self, threads: int) -> None:
        self._threads, self._calls = threads, Calls()
        self._board, self._one_job = np.zeros(_WORDS, np.int64), threading.Lock()
        self._help: Callable[[], None] | None = None
        helpers = [
            threading.Thread(target=_serve, args=[self._calls], daemon=True)
            for _ in range(threads - 1)
        ]
        weakref.finalize(self, _dismiss, self._calls, helpers)
        try:
            for helper in helpers:
                helper.start()
        except RuntimeError:
            _dismiss(self._calls, helpers)
            raise TrucError(f"this machine cannot start {threads} threads. Use fewer.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self._threads,)

    def run(self, kernel: Callable[..., None], job: tuple[Array, ...]) -> None:
        if self._help is None:  # helpers need only the types, and must keep no array alive
            blank = tuple(np.empty((0,) * array.ndim, array.dtype) for array in job)
            self._help = partial(kernel, self._board, False, blank)
        for _ in range(self._threads - 1 - self._calls.qsize()):
            self._calls.put(self._help)
        with self._one_job:
            kernel(self._board, True, job)


def _serve(calls: Calls) -> None:
    for call in iter(calls.get, None):
        call()


def _dismiss(calls: Calls, helpers: list[threading.Thread]) -> None:
    for _ in helpers:
        calls.put(None)
    for helper in helpers:
        if helper.is_alive() and helper is not threading.current_thread():
            helper.join()


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(board.data, [arguments[1]])


def _atomic(operation: str) -> Any:
    """A change to a word of the board, which gives what was there before."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = _cell(context, builder, signature, arguments)
        return builder.atomic_rmw(operation, cell, arguments[2], "acq_rel")

    return intrinsic(lambda _, board, at, by: (types.int64(board, types.intp, types.int64), build))


_add, _set = _atomic("add"), _atomic("xchg")


@intrinsic
def _read(_: Any, board: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, *call), "acquire", 8)

    return types.int64(board, types.intp), build


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The part of the board that holds a job."""
    kind = arguments[2].type
    assert context.get_abi_sizeof(kind) <= 8 * (_WORDS - _JOB)
    return builder.bitcast(_cell(context, builder, signature, arguments), kind.as_pointer())


@intrinsic
def _store(_: Any, board: Any, at: Any, job: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _place(context, builder, signature, arguments))

    return types.void(board, types.intp, job), build


@intrinsic
def _load(_: Any, board: Any, at: Any, like: Any) -> Any:
    def build(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_place(context, builder, *call))

    return like(board, types.intp, like), build


@inlined
def post(board: Array, job: tuple[Array, ...], rows: int) -> None:
    _store(board, _JOB, job)
    board[_DONE], board[_FRONT], board[_BACK], board[_ROWS] = 0, 0, -(-rows // CHUNK), rows
    _set(board, _LEFT, board[_BACK])


@inlined
def posted(board: Array, like: tuple[Array, ...]) -> tuple[Array, ...]:
    """The job. It may be used only while one holds rows of it, since the caller waits for those."""
    return _load(board, _JOB, like)


@inlined
def claim(board: Array, caller: bool, done: int) -> tuple[int, int]:
    """Report the rows just done, and take the next.

    The caller gets none once the job is done, and a helper once it has waited in vain for another.
    The caller works from the front and helpers from the back, so that from job to job most rows
    stay in the same core's cache.
    """
    if done:
        _add(board, _DONE, done)
    for _ in range(1 if caller else _PATIENCE):
        if _read(board, _LEFT) > 0 and _add(board, _LEFT, -1) > 0:
            chunk = _add(board, _FRONT, 1) if caller else _add(board, _BACK, -1) - 1
            return chunk * CHUNK, min((chunk + 1) * CHUNK, board[_ROWS])
    while caller and _read(board, _DONE) < board[_ROWS]:
        pass
    return 0, 0
