"""Sums of a matrix's rows, 64 floats at a time.

Many sums are taken over the same 64 columns in turn, as those fit the nearest cache. Every matrix
must be `padded`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.core.codegen import get_host_cpu_features
from numba.cpython.unsafe.numbers import trailing_zeros

from truc_agents.lanes import if_above, inlined, load, positive, store, summed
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
def fill(out: Array, vector: Array) -> None:
    for row in range(len(out)):
        for start in range(0, len(vector) - _SKEW, LANES):
            store(out[row], start, load(vector, start, LANES))


@inlined
def gather(out: Array, bias: Array, matrix: Array, given: Terms) -> None:
    """Make each row of `out` the bias plus its terms."""
    for start in range(0, len(bias) - _SKEW, LANES):
        for row in range(len(out)):
            total, terms = load(bias, start, LANES), given.rows[row]
            for at in range(given.counts[row]):
                total += load(matrix[terms[at]], start, LANES)
            store(out[row], start, total)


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
def multiply_singly(out: Array, scales: Array, bits: Array, matrix: Array) -> None:
    """Add `scales @ matrix` to `out`. `bits[word, row]` marks the scales that are not zero."""
    for word in range(len(bits)):
        for start in range(0, out.shape[1] - _SKEW, LANES):
            for row in range(len(out)):
                total, left = load(out[row], start, LANES), bits[word, row]
                while left:
                    at = np.uint64(word * LANES) + trailing_zeros(left)
                    total += scales[row, at] * load(matrix[at], start, LANES)
                    left &= left - np.uint64(1)
                store(out[row], start, total)


@inlined
def multiply_in_pairs(out: Array, scales: Array, bits: Array, matrix: Array) -> None:
    """The same, with each of the matrix's rows loaded once for two sums, if either needs it."""
    for word in range(len(bits)):
        for start in range(0, out.shape[1] - _SKEW, LANES):
            for pair in range((len(out) + 1) // 2):
                row, other = np.uint64(2 * pair), np.uint64(min(2 * pair + 1, len(out) - 1))
                total, second = load(out[row], start, LANES), load(out[other], start, LANES)
                left = bits[word, row] | bits[word, other]
                while left:
                    at = np.uint64(word * LANES) + trailing_zeros(left)
                    lanes = load(matrix[at], start, LANES)
                    total += scales[row, at] * lanes
                    second += scales[other, at] * lanes
                    left &= left - np.uint64(1)
                store(out[row], start, total)
                store(out[other], start, second)


# With AVX-512, Intel's cores wait for their loads, so pairs are faster. Other cores wait for their
# products or lack the registers. Only AMD's have SSE4a. The results are the same.
_FEATURES = get_host_cpu_features()
_PAIRS = "+avx512f" in _FEATURES and "+sse4a" not in _FEATURES
multiply = multiply_in_pairs if _PAIRS else multiply_singly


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
