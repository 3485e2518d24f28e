"""Hints for the processor's cache, which is what a large batch waits for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64  # bytes
_INT = cgutils.int32_t


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@intrinsic
def fetch(_: Any, records: Any, row: Any) -> Any:
    """Start to load a record that will soon be written. It need not exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.bitcast(_address(context, builder, records, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, records.dtype.size, LINE):
            builder.call(prefetch, [builder.gep(start, [_INT(offset)]), _INT(1), _INT(3), _INT(1)])

    return types.void(records, types.intp), build


@intrinsic
def copy_eight(_: Any, target: Any, at: Any, source: Any, start: Any, around: Any) -> Any:
    """Copy eight floats. To go `around` the cache, they must land on a multiple of 32 bytes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        eight = ir.VectorType(ir.FloatType(), 8).as_pointer()
        to = builder.bitcast(_address(context, builder, target, *arguments[:2]), eight)
        origin = builder.bitcast(_address(context, builder, source, *arguments[2:4]), eight)
        floats = builder.load(origin, align=4)
        with builder.if_else(arguments[4]) as (streamed, cached):
            with streamed:
                mark = builder.module.add_metadata([_INT(1)])
                builder.store(floats, to, align=32).set_metadata("nontemporal", mark)
            with cached:  # in halves, or LLVM would merge the two branches and drop the mark
                half = ir.VectorType(ir.FloatType(), 4).as_pointer()
                for n in range(2):
                    ends = (builder.gep(builder.bitcast(p, half), [_INT(n)]) for p in (origin, to))
                    builder.store(builder.load(next(ends), align=4), next(ends), align=4)

    return types.void(target, types.intp, source, types.intp, types.boolean), build
