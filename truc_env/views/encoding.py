"""From the bytes of views to observations, sixteen columns at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from truc_env.engine.jit import compiled, compiled_with, inlined
from truc_env.engine.state import VIEW, Array, View

_LANES = 16
_STORED = 8  # floats at once: sixteen would slow the whole step down on a Xeon
_ENDLESS = 2**40  # room that no column can use up, so that LLVM drops the test
_CODES = "place", "low", "span"
# Columns from `column` on, whose bytes all lie among the sixteen from `window` on. Each is 1 when
# the byte at its `place` there is at most `span` above `low`.
_PIECE = np.dtype([*((name, "u1", _LANES) for name in _CODES), ("column", "u4"), ("window", "u4")])
_INT, _INDEX = ir.IntType(32), ir.IntType(64)
_OFFSETS = {name: _INDEX(field[1]) for name, field in (_PIECE.fields or {}).items()}
_BYTES = ir.VectorType(ir.IntType(8), _LANES)


def pieces_of(bounds: Array) -> Array:
    """The `bounds` of a `Layout`, in the form that encodes fastest."""
    pieces, column = [], 0
    while column < bounds.shape[1]:
        count = min(_LANES, bounds.shape[1] - column)
        while np.ptp(bounds[0, column : column + count]) >= _LANES:
            count -= 1
        source, low, high = bounds[:, column + np.arange(_LANES) % count]
        window = min(source.min(), VIEW.itemsize - _LANES)
        pieces.append((source - window, low, high - low, column, window))
        column += count
    return np.array(pieces, _PIECE)


@compiled
def encode_rows(pieces: Array, views: Array, observations: Array) -> None:
    for row in range(len(views)):
        encode_row(pieces, views, observations, row, len(views))


@inlined
def encode_row(pieces: Array, views: Array, observations: Array, row: int, stop: int) -> None:
    """Rows must be written in turn, up to `stop`: a short piece spills into the next one."""
    view, observation = views[np.uint64(row)], observations[np.uint64(row)]
    if row + 1 < stop:  # every row is longer than a piece
        _write(pieces, view, observation, _ENDLESS)
    else:
        _write_last(pieces, view, observation)


@compiled_with("noinline", _nrt=False, forceinline=False)
def _write_last(pieces: Array, view: View, observation: Array) -> None:
    _write(pieces, view, observation, len(observation))


@intrinsic
def _write(_: Any, pieces: Any, view: Any, observation: Any, room: Any) -> Any:
    """Write a view's pieces, with no store beyond `room` columns from the observation's start."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        every = context.make_array(pieces)(context, builder, arguments[0])
        start = context.make_array(observation)(context, builder, arguments[2]).data
        with cgutils.for_range(builder, every.nitems) as loop:
            piece = builder.gep(every.data, [loop.index])
            column, flags = _index(builder, piece, "column"), _flags(builder, piece, arguments[1])
            _store(builder, flags, builder.gep(start, [column]), builder.sub(arguments[3], column))

    return types.void(pieces, view, observation, types.intp), build


def _load(builder: Any, record: Any, offset: Any, kind: Any = _BYTES) -> Any:
    address = builder.gep(builder.bitcast(record, cgutils.voidptr_t), [offset])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _index(builder: Any, piece: Any, name: str) -> Any:
    return builder.zext(_load(builder, piece, _OFFSETS[name], _INT), _INDEX)


def _flags(builder: Any, piece: Any, view: Any) -> Any:
    """Which of a piece's columns are on. LLVM turns the picking of their bytes into one shuffle."""
    places, low, span = (_load(builder, piece, _OFFSETS[name]) for name in _CODES)
    seen, values = _load(builder, view, _index(builder, piece, "window")), _BYTES(None)
    for lane in map(_INT, range(_LANES)):
        value = builder.extract_element(seen, builder.extract_element(places, lane))
        values = builder.insert_element(values, value, lane)
    return builder.icmp_unsigned("<=", builder.sub(values, low), span)


def _store(builder: Any, flags: Any, target: Any, room: Any) -> None:
    number = target.type.pointee  # a float or a byte
    count = _STORED if isinstance(number, ir.FloatType) else _LANES
    numbers = ir.VectorType(number, count)
    with builder.if_else(builder.icmp_signed(">=", room, _INDEX(_LANES))) as (whole, in_part):
        with whole:
            for first in range(0, _LANES, count):
                lanes = ir.VectorType(_INT, count)(list(range(first, first + count)))
                on = builder.shuffle_vector(flags, flags, lanes)
                address = builder.bitcast(builder.gep(target, [_INT(first)]), numbers.as_pointer())
                builder.store(builder.select(on, numbers([1] * count), numbers(None)), address, 1)
        with in_part, cgutils.for_range(builder, room) as lane:
            on = builder.extract_element(flags, lane.index)
            address = builder.gep(target, [lane.index])
            builder.store(builder.select(on, number(1), number(0)), address)
