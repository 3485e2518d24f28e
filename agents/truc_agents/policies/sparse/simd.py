"""Sums of a matrix's rows, 64 floats at a time.

Numba's own loops write a running sum back to memory after each row. LLVM keeps a vector of fixed
length in registers, on any processor, which is several times faster. Many sums are taken over
the same 64 columns in turn, as those fit the nearest cache. Every matrix must be `padded`.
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
_ONE = np.float32(1)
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
    """For each of some sums, the rows of a matrix that it adds up."""

    rows: Array
    counts: Array

    @classmethod
    def room(cls, sums: int, most: int) -> "Terms":
        return cls(np.empty((sums, most + 1), np.uint32), np.empty(sums, np.uint64))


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
def fill(out: Array, vector: Array) -> None:
    for row in range(len(out)):
        for start in range(0, len(vector) - _SKEW, LANES):
            _store(out[row], start, _load(vector, start))


@inlined
def gather(out: Array, bias: Array, matrix: Array, given: Terms) -> None:
    """Make each row of `out` the bias plus its terms."""
    for start in range(0, len(bias) - _SKEW, LANES):
        for row in range(len(out)):
            total, terms = _load(bias, start), given.rows[row]
            for at in range(given.counts[row]):
                total = _add_scaled(total, _ONE, _load(matrix[terms[at]], start))
            _store(out[row], start, total)


@inlined
def scatter(matrix: Array, given: Terms, sources: Array) -> None:
    """Add each row of `sources` to the rows of its terms."""
    for start in range(0, matrix.shape[1] - _SKEW, LANES):
        for row in range(len(sources)):
            lanes, terms = _load(sources[row], start), given.rows[row]
            for at in range(given.counts[row]):
                total = matrix[terms[at]]
                _store(total, start, _add_scaled(_load(total, start), _ONE, lanes))


@inlined
def multiply(out: Array, scales: Array, bits: Array, matrix: Array) -> None:
    """Add `scales @ matrix` to `out`. `bits[word, row]` marks the scales that are not zero."""
    for word in range(len(bits)):
        for start in range(0, out.shape[1] - _SKEW, LANES):
            for row in range(len(out)):
                total, left = _load(out[row], start), bits[word, row]
                while left:
                    at = np.uint64(word * LANES) + trailing_zeros(left)
                    total = _add_scaled(total, scales[row, at], _load(matrix[at], start))
                    left &= left - np.uint64(1)
                _store(out[row], start, total)


@inlined
def gate(out: Array, by: Array, bits: Array) -> None:
    """Zero `out` wherever `by` is not positive, and mark the rest in `bits[word, row]`."""
    for row in range(len(out)):
        for word in range(len(bits)):
            start = word * LANES
            kept, bits[word, row] = _gated(_load(out[row], start), _load(by[row], start))
            _store(out[row], start, kept)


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
    total = np.float32(0)
    for unit in range(len(first) // LANES * LANES):
        total += first[unit] * second[unit]
    return total
