"""Weighted samples that split where they can, and are drawn only where they must be.

A particle's weight counts the samples that it stands for. Where it can go several ways, each way
worth a whole sample or more is followed with its exact weight. The lighter ways are drawn, by
systematic sampling, and get the weight 1. That is unbiased, small spaces are counted out in full,
and the work never exceeds that of plain sampling.
"""

import numpy as np

from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import Array


@inlined
def survive(weight: float, owed: float) -> tuple[float, float]:
    """The weight that a way goes on with, or 0, and the new `owed`, which starts out uniform."""
    if weight >= 1:
        return weight, owed
    owed += weight
    return (1.0, owed - 1) if owed >= 1 else (0.0, owed)


def room_for(weights: Array, ways: int) -> int:
    """The most particles that these can split into."""
    return int(np.minimum(weights + 2, ways).sum())


def distinct(records: Array) -> tuple[Array, Array]:
    """The first row of each different record, and each row's place among those. Unlike
    `np.unique` it does not sort. A record must be a whole number of 8-byte words."""
    words = records.view(np.uint64).reshape(len(records), records.itemsize // 8)
    buckets = np.full(1 << (2 * len(records)).bit_length(), -1, np.int32)
    firsts, places = np.empty((2, len(records)), np.int64)
    return firsts[: _distinct(words, buckets, firsts, places)], places


@compiled
def _distinct(words: Array, buckets: Array, firsts: Array, places: Array) -> int:
    count, mask = 0, len(buckets) - 1
    for row in range(len(words)):
        key = np.uint64(0)
        for column in range(words.shape[1]):
            key = (key ^ words[row, column]) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
        at = np.int64(key >> np.uint64(1)) & mask
        while buckets[at] >= 0:
            same = True
            for column in range(words.shape[1]):
                same &= words[row, column] == words[firsts[buckets[at]], column]
            if same:
                break
            at = (at + 1) & mask
        if buckets[at] < 0:
            buckets[at], firsts[count] = count, row
            count += 1
        places[row] = buckets[at]
    return count
