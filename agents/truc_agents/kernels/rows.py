"""Sums of a matrix's rows, 64 floats at a time.

Many sums are taken over the same 64 columns in turn, as those fit the nearest cache. Every matrix
must be `padded`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from truc_agents.kernels.simd import if_above, inlined, load, positive, store, summed
from truc_env.engine.state import Array

LANES = 64
_CACHE_LINE = 64
_SKEW = _CACHE_LINE // 4  # spare floats in a row, so that the rows spread over the whole cache


def padded(*shape: int) -> Array:
    """float32 zeros that start on a cache line, with room for whole LANES on the last axis."""
    shape = *shape[:-1], -(-shape[-1] // LANES) * LANES + _SKEW
    size = 4 * math.prod(shape)
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(shape)


class Terms(NamedTuple):
    """For each of some sums, the rows of a matrix that it adds up."""

    rows: Array
    counts: Array

    @classmethod
    def room(cls, sums: int, most: int) -> "Terms":
        return cls(np.empty((sums, most + 1), np.uint32), np.empty(sums, np.uint64))


@inlined
def gather(out: Array, bits: Array, bias: Array, matrix: Array, given: Terms) -> None:
    """Make each row of `out` the bias plus its terms, and `gate` it by itself."""
    for word in range(len(bits)):
        start = word * LANES
        for row in range(len(out)):
            total, terms = load(bias, start, LANES), given.rows[row]
            for at in range(given.counts[row]):
                total += load(matrix[terms[at]], start, LANES)
            bits[word, row] = positive(total)
            store(out[row], start, if_above(total, 0, total, 0))


@inlined
def add_rows(total: Array, rows: Array) -> None:
    for start in range(0, len(total) - _SKEW, LANES):
        lanes = load(total, start, LANES)
        for row in range(len(rows)):
            lanes += load(rows[row], start, LANES)
        store(total, start, lanes)


@inlined
def scatter(matrix: Array, given: Terms, sources: Array) -> None:
    """Add each row of `sources` to the rows of its terms."""
    for start in range(0, matrix.shape[1] - _SKEW, LANES):
        for row in range(len(sources)):
            lanes, terms = load(sources[row], start, LANES), given.rows[row]
            for at in range(given.counts[row]):
                total = matrix[terms[at]]
                store(total, start, load(total, start, LANES) + lanes)


@inlined
def multiply(out: Array, base: Array, scales: Array, bits: Array, matrix: Array) -> None:
    """Make `out` into `base + scales @ matrix`, where `base` has one row or one for each.

    `bits[word, row]` marks the scales that are not zero.
    """
    for word in range(len(bits)):
        for start in range(0, out.shape[1] - _SKEW, LANES):
            for row in range(len(out)):
                total, left = load(base[min(row, len(base) - 1)], start, LANES), bits[word, row]
                while left:
                    at = np.uint64(word * LANES) + trailing_zeros(left)
                    total += scales[row, at] * load(matrix[at], start, LANES)
                    left &= left - np.uint64(1)
                store(out[row], start, total)
        base = out


@inlined
def gate(out: Array, by: Array, bits: Array) -> None:
    """Zero `out` wherever `by` is not positive, and mark the rest in `bits[word, row]`."""
    for row in range(len(out)):
        for word in range(len(bits)):
            start = word * LANES
            lanes = load(by[row], start, LANES)
            bits[word, row] = positive(lanes)
            store(out[row], start, if_above(lanes, 0, load(out[row], start, LANES), 0))


@inlined
def transpose(bits: Array) -> None:
    """Mirror a square of 64 by 64 bits, by swapping ever smaller corners."""
    size, mask = np.uint64(32), np.uint64(0xFFFFFFFF)
    while size:
        for block in range(np.uint64(0), np.uint64(LANES), size + size):
            for low in range(block, block + size):
                change = (bits[low] >> size ^ bits[low + size]) & mask
                bits[low] ^= change << size
                bits[low + size] ^= change
        size >>= np.uint64(1)
        mask ^= mask << size


@inlined
def dot(first: Array, second: Array) -> np.float32:
    total = load(first, 0, LANES) * load(second, 0, LANES)
    for start in range(LANES, len(first) - _SKEW, LANES):
        total += load(first, start, LANES) * load(second, start, LANES)
    return summed(total)
