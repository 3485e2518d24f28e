"""Sums of a matrix's rows, 64 floats at a time.

Numba's own loops write a running sum back to memory after each row. LLVM keeps a vector of fixed
length in registers, on any processor, which is several times faster. Many sums are taken over
the same 64 columns in turn, as those fit the nearest cache. Every array must be `padded`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, models, register_model

from truc_env.engine.jit import compiled_with
from truc_env.engine.state import Array

LANES = 64
_TERM = np.dtype([("row", "u4"), ("scale", "f4")], align=True)
_CACHE_LINE = 64
_SKEW = _CACHE_LINE // 4  # spare floats in a row, so that the rows spread over the whole cache
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)

inlined = compiled_with(_nrt=False, forceinline=True, fastmath={"reassoc", "contract"})


def padded(*shape: int) -> Array:
    """float32 zeros that start on a cache line, with room for whole LANES on the last axis."""
    shape = *shape[:-1], -(-shape[-1] // LANES) * LANES + _SKEW
    size = 4 * math.prod(shape)
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(shape)


class Terms(NamedTuple):
    """For each of some sums, the rows of a matrix that it adds up, and their scales."""

    terms: Array
    counts: Array

    @classmethod
    def room(cls, sums: int, most: int) -> "Terms":
        return cls(np.empty((sums, most + 1), _TERM), np.empty(sums, np.uint64))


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
    out: Array, bias: Array, matrix: Array, given: Terms, gate: Any, found: Terms, listing: bool
) -> None:
    """Make each row of `out` the bias plus its terms, and zero wherever its gate is not positive.

    With None as the gate that is a ReLU. With `listing`, the other units are `found`.
    """
    for row in range(len(out)):
        found.counts[row] = 0
    for start in range(0, len(bias) - _SKEW, LANES):
        for row in range(len(out)):
            total, terms = _load(bias, start), given.terms[row]
            for at in range(given.counts[row]):
                total = _add_scaled(total, terms[at].scale, _load(matrix[terms[at].row], start))
            total, bits = _gated(total, total if gate is None else _load(gate[row], start))
            _store(out[row], start, total)
            count, terms = found.counts[row], found.terms[row]
            while bits and listing:
                unit = np.uint64(start) + trailing_zeros(bits)
                terms[count].row, terms[count].scale = unit, out[row, unit]
                count += np.uint64(1)
                bits &= bits - np.uint64(1)
            found.counts[row] = count


@inlined
def scatter(matrix: Array, given: Terms, sources: Array) -> None:
    """Add each row of `sources` to the rows of its terms, by their scales."""
    for start in range(0, matrix.shape[1] - _SKEW, LANES):
        for row in range(len(sources)):
            lanes, terms = _load(sources[row], start), given.terms[row]
            for at in range(given.counts[row]):
                total = matrix[terms[at].row]
                _store(total, start, _add_scaled(_load(total, start), terms[at].scale, lanes))


@inlined
def dot(first: Array, second: Array) -> np.float32:
    total = np.float32(0)
    for unit in range(len(first) // LANES * LANES):
        total += first[unit] * second[unit]
    return total
