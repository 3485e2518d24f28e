"""Sums of a matrix's rows, 64 floats at a time.

Numba's own loops write a running sum back to memory after each row. LLVM keeps a vector of fixed
length in registers, on any processor, which is several times faster. Rows must be contiguous,
and a whole number of LANES long: see `padded`.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, models, register_model

from truc_env.engine.jit import compiled_with
from truc_env.engine.state import Array

LANES = 64
TERM = np.dtype([("row", "u4"), ("scale", "f4")], align=True)
_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)

inlined = compiled_with(_nrt=False, forceinline=True, fastmath={"reassoc", "contract"})


def padded(*shape: int) -> Array:
    """float32 zeros that start on a cache line, with the last axis rounded up to whole LANES."""
    shape = *shape[:-1], -(-shape[-1] // LANES) * LANES
    size = 4 * math.prod(shape)
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(shape)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(row.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def _load(_: Any, row: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4)

    return _lanes(row, types.intp), build


@intrinsic
def _store(_: Any, row: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(row, types.intp, lanes), build


@intrinsic
def _add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scale, lanes = arguments
        scales = builder.insert_element(_ZEROS, scale, cgutils.int32_t(0))
        first = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
        product = builder.fmul(
            builder.shuffle_vector(scales, scales, first), lanes, flags=["contract"]
        )
        return builder.fadd(total, product, flags=["contract"])

    return _lanes(total, types.float32, lanes), build


@intrinsic
def _gated(_: Any, lanes: Any, gate: Any) -> Any:
    """`lanes` where `gate` is above zero and zero elsewhere, and a bit for each that is kept."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kept = builder.fcmp_ordered(">", arguments[1], _ZEROS)
        results = (
            builder.select(kept, arguments[0], _ZEROS),
            builder.bitcast(kept, ir.IntType(LANES)),
        )
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple([_lanes, types.uint64])(lanes, gate), build


@inlined
def gather(
    out: Array, bias: Array, matrix: Array, terms: Array, count: int, gate: Any, found: Array
) -> int:
    """Make `out` the bias plus `count` terms, each a scaled row, and zero where the gate is shut.

    With None as the gate that is a ReLU. The units left open are listed as terms in `found`,
    unless that is empty.
    """
    listed = np.uint64(0)
    for start in range(0, len(out), LANES):
        total = _load(bias, start)
        for at in range(count):
            total = _add_scaled(total, terms[at].scale, _load(matrix[terms[at].row], start))
        total, bits = _gated(total, total if gate is None else _load(gate, start))
        _store(out, start, total)
        while bits and len(found):
            unit = np.uint64(start) + trailing_zeros(bits)
            found[listed].row, found[listed].scale = unit, out[unit]
            listed += np.uint64(1)
            bits &= bits - np.uint64(1)
    return np.int64(listed)


@inlined
def scatter(matrix: Array, terms: Array, count: int, source: Array) -> None:
    """Add `source` to the row of each term, by its scale."""
    for start in range(0, len(source), LANES):
        lanes = _load(source, start)
        for at in range(count):
            row = matrix[terms[at].row]
            _store(row, start, _add_scaled(_load(row, start), terms[at].scale, lanes))
