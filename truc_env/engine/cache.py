"""Hints for the processor's cache, which is what a large batch waits for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64  # bytes
_INT = cgutils.int32_t


@intrinsic
def fetch(_: Any, array: Any, row: Any) -> Any:
    """Start to load a row that will soon be written. It need not exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole = context.make_array(array)(context, builder, arguments[0])
        size = builder.extract_value(whole.strides, 0)
        data = builder.bitcast(whole.data, cgutils.voidptr_t)
        start = builder.gep(data, [builder.mul(arguments[1], size)])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(LINE)) as (offset, _):
            builder.call(prefetch, [builder.gep(start, [offset]), _INT(1), _INT(3), _INT(1)])

    return types.void(array, types.intp), build


@intrinsic
def copy_eight(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """Copy eight floats, by their places in the flattened arrays."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any, index: Any) -> Any:
            first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
            return builder.bitcast(first, ir.VectorType(ir.FloatType(), 8).as_pointer())

        floats = builder.load(address(source, *arguments[2:]), align=4)
        builder.store(floats, address(target, *arguments[:2]), align=4)

    return types.void(target, types.intp, source, types.intp), build
