"""Vectors of floats as values in compiled code, with `+`, `-`, `*` and `/` lane by lane.

Numba's own loops keep a running sum in memory, and fall back on single floats when they are short.
LLVM keeps a vector of fixed length in registers, on any processor, which is several times faster.
A float that meets a vector stands for one with that float in every lane. Nothing checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from truc_env.engine.jit import compiled_with

inlined = compiled_with(_nrt=False, forceinline=True, fastmath={"reassoc", "contract"})

_INT = cgutils.int32_t
_ARITHMETIC = {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv, operator.itruediv),
}


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"lanes{count}")
        self.count = count

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.count)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(None))


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    count = _among(signature.return_type, *signature.args).count
    return [
        value
        if _among(kind)
        else _repeated(builder, context.cast(builder, value, kind, types.float32), count)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _define(function: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, *call), flags=["contract"])

    type_callable(function)(lambda context: lambda first, second: _among(first, second))
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(function, *kinds)(build)


for _instruction, _functions in _ARITHMETIC.items():
    for _function in _functions:
        _define(_function, _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _Lanes) -> Any:
    row = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(row.data, [arguments[1]]), lanes.vector.as_pointer())


def _first(builder: Any, count: Any, lanes: _Lanes) -> Any:
    places = ir.VectorType(_INT, lanes.count)(list(range(lanes.count)))
    counts = _repeated(builder, builder.trunc(count, _INT), lanes.count)
    return builder.icmp_signed("<", places, counts)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic(prefer_literal=True)
def filled(_: Any, value: Any, size: Any) -> Any:
    """`size` lanes with this value. Like any size here, it must be a constant."""

    def build(context: Any, builder: Any, *call: Any) -> Any:
        return _vectors(context, builder, *call)[0]

    return _Lanes(size.literal_value)(value, size), build


@intrinsic(prefer_literal=True)
def load(_: Any, row: Any, start: Any, size: Any) -> Any:
    lanes = _Lanes(size.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

    return lanes(row, types.intp, size), build


@intrinsic(prefer_literal=True)
def load_first(_: Any, row: Any, start: Any, count: Any, size: Any) -> Any:
    """Reads at most `count` floats, and gives zeros for the rest."""
    lanes = _Lanes(size.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, lanes)
        given = address, _INT(4), _first(builder, arguments[2], lanes), lanes.vector(None)
        return _call(builder, f"llvm.masked.load.v{lanes.count}f32.p0", lanes.vector, *given)

    return lanes(row, types.intp, types.intp, size), build


@intrinsic
def store(_: Any, row: Any, start: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, lanes)
        builder.store(arguments[2], address, align=4)

    return types.void(row, types.intp, lanes), build


@intrinsic
def store_first(_: Any, row: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Writes at most `count` floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, lanes)
        given = arguments[3], address, _INT(4), _first(builder, arguments[2], lanes)
        _call(builder, f"llvm.masked.store.v{lanes.count}f32.p0", ir.VoidType(), *given)

    return types.void(row, types.intp, types.intp, lanes), build


@intrinsic
def if_above(_: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then if value > limit else otherwise`, in each lane."""

    def build(context: Any, builder: Any, *call: Any) -> Any:
        value, limit, then, otherwise = _vectors(context, builder, *call)
        return builder.select(builder.fcmp_ordered(">", value, limit), then, otherwise)

    return _among(value, limit, then, otherwise)(value, limit, then, otherwise), build


@intrinsic
def summed(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, by halves. Their count must be a power of two."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = arguments[0]
        while half := total.type.count // 2:
            halves = (ir.VectorType(_INT, half)(list(range(n, n + half))) for n in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, part) for part in halves))
        return builder.extract_element(total, _INT(0))

    return types.float32(lanes), build


@intrinsic
def _positive(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], lanes.vector(None))
        return builder.zext(builder.bitcast(above, ir.IntType(lanes.count)), ir.IntType(64))

    return types.uint64(lanes), build


@inlined
def positive(lanes: Any) -> Any:
    """A word with a bit for each lane that is above zero."""
    return _positive(lanes)
