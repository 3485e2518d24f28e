"""From the bytes of views to observations, by looking up eight columns at a time."""

import numpy as np

from truc_env.engine.jit import compiled, inlined
from truc_env.engine.state import Array

_WORD = 8  # columns, of a byte each
# What one byte of a view adds to one word of columns: the `columns` that each of its values sets.
_CODE = np.dtype([("place", "u2"), ("word", "u2"), ("keeps", "i4"), ("columns", "i8", 256)])


def codes_of(bounds: Array) -> Array:
    """The `bounds` of a `Layout`, as tables. The first code of each word `keeps` no bits."""
    values, codes = np.arange(256, dtype=np.uint8).view(np.int8)[:, None], []
    for word, first in enumerate(range(0, bounds.shape[1], _WORD)):
        places, low, high = bounds[:, first : first + _WORD]
        for place in np.unique(places):
            columns = np.zeros((256, _WORD), np.int8)
            columns[:, : len(places)] = (low <= values) & (values <= high) & (places == place)
            codes.append((place, word, -int(place > places.min()), columns.view(np.int64)[:, 0]))
    return np.array(codes, _CODE)


def scratch_for(codes: Array) -> Array:
    """The `words` that one thread needs."""
    return np.empty(len(codes), np.int64)


@compiled
def encode_rows(codes: Array, views: Array, words: Array, observations: Array) -> None:
    places = views.view(np.uint8)
    for row in range(len(views)):
        encode_row(codes, places[row * views.itemsize :], words, observations[row])


@inlined
def encode_row(codes: Array, view: Array, words: Array, observation: Array) -> None:
    word = 0
    for code in codes:
        word = word & code.keeps | code.columns[view[code.place]]
        words[code.word] = word
    columns = words.view(np.uint8)
    for column in range(len(observation)):
        observation[column] = columns[column]
