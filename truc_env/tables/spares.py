"""Large arrays whose memory is used again once the caller has let go of them.

The system clears each page that it hands out, which takes as long as a good part of a step.
"""

import math
import weakref
from typing import Any

import numpy as np

from truc_env.engine.memory import LINE
from truc_env.engine.state import Array

_KEPT = 2


class Spares:
    """Arrays of one shape and type, which start on a cache line."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._lent: list[tuple[memoryview, weakref.ref[Array]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Spares, (self._shape, self._dtype)

    def take(self) -> Array:
        free = [n for n, (_, holder) in enumerate(self._lent) if holder() is None]
        memory = self._lent.pop(free[-1])[0] if free else self._new()
        # Its base is no array, so each view of it refers to this one, and keeps it alive.
        whole = np.frombuffer(memory, self._dtype)
        self._lent = [*self._lent, (memory, weakref.ref(whole))][-_KEPT:]
        return whole.reshape(self._shape)

    def _new(self) -> memoryview:
        size = math.prod(self._shape) * self._dtype.itemsize
        room = np.empty(size + LINE, np.uint8)
        start = -room.ctypes.data % LINE
        return room[start : start + size].data
