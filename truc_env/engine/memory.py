"""Ways to use memory that Numba lacks: wide stores, and hints for the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64  # bytes
_INT = cgutils.int32_t


@intrinsic
def fetch(_: Any, array: Any, row: Any, size: Any) -> Any:
    """Start to load the first bytes of a row that will soon be written. It need not exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole = context.make_array(array)(context, builder, arguments[0])
        stride, end = builder.extract_value(whole.strides, 0), arguments[2]
        data = builder.bitcast(whole.data, cgutils.voidptr_t)
        start = builder.gep(data, [builder.mul(arguments[1], stride)])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, end.type(0), end, end.type(LINE)) as (offset, _):
            builder.call(prefetch, [builder.gep(start, [offset]), _INT(1), _INT(3), _INT(1)])

    return types.void(array, types.intp, types.intp), build


@intrinsic
def fill(_: Any, field: Any, value: Any) -> Any:
    """Set every byte of an array in a record, in a few wide stores."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(field)(context, builder, arguments[0]).data
        cgutils.memset(builder, data, cgutils.intp_t(field.nitems), arguments[1])

    return types.void(field, types.int8), build


@intrinsic
def copy(_: Any, source: Any, target: Any) -> Any:
    """Copy an array of bytes in a record to one of the same shape, in a few wide stores."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given, made = (context.make_array(source)(context, builder, a).data for a in arguments)
        cgutils.raw_memcpy(builder, made, given, cgutils.intp_t(source.nitems), 1)

    return (types.void(source, target), build) if source == target else None
