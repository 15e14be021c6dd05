"""Processor instructions that numba does not expose, as portable LLVM operations."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
# An unsigned index skips numba's check for negative ones, which keeps loops from vectorising.
u: Any = np.uint64
intrinsic: Any = extending.intrinsic

_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(_I32, LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _lanes(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(_address(context, builder, kind, array, index), _VECTOR.as_pointer())


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_VECTOR(None), value, _I32(0))
    return builder.shuffle_vector(single, single, _VECTOR(None))


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits in a uint64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint64(types.uint64), emit


@intrinsic
def atomic_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to a cell of an int64 array that threads share, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = _address(context, builder, array, args[0], args[1])
        return builder.atomic_rmw("add", cell, args[2], "monotonic")

    return types.int64(array, types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading a cell into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte = ir.IntType(8).as_pointer()
        cell = builder.bitcast(_address(context, builder, array, args[0], args[1]), byte)
        kind = ir.FunctionType(ir.VoidType(), [byte, _I32, _I32, _I32])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [cell, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64), emit


@intrinsic
def copy_lanes(_: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """target[to : to + LANES] = source[start : start + LANES], for int32 arrays."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_lanes(context, builder, source, args[2], args[3]), align=4)
        builder.store(values, _lanes(context, builder, target, args[0], args[1]), align=4)

    return types.void(target, types.int64, source, types.int64), emit


@intrinsic
def lanes_below(_: Any, array: Any, start: Any, value: Any) -> Any:
    """How many of array[start : start + LANES] are below an int32 value."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_lanes(context, builder, array, args[0], args[1]), align=4)
        below = builder.icmp_signed("<", values, _splat(builder, args[2]))
        bits = builder.ctpop(builder.bitcast(below, ir.IntType(LANES)))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(array, types.int64, types.int32), emit
