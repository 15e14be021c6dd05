"""Processor instructions that numba does not expose, as portable LLVM operations."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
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


def _least(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed("<", left, right), left, right)


def _most(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), left, right)


def _first(builder: Any, address: Any, size: Any) -> Any:
    """`size` lanes from memory, and the largest int32 in the rest."""
    used = builder.icmp_signed(
        "<", _VECTOR([*range(LANES)]), _splat(builder, builder.trunc(size, _I32))
    )
    return builder.select(used, builder.load(address, align=4), _VECTOR([2**31 - 1] * LANES))


def _below(builder: Any, values: Any, bound: Any) -> Any:
    below = builder.icmp_signed("<", values, _splat(builder, bound))
    return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(LANES))), ir.IntType(64))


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
        return _below(builder, values, args[2])

    return types.int64(array, types.int64, types.int32), emit


@intrinsic
def sort_lanes(_: Any, target: Any, to: Any, source: Any, start: Any, size: Any, bound: Any) -> Any:
    """Write up to LANES int32 values in order, and return how many are below `bound`.

    A bitonic network, so no branch can be mispredicted. It reads and writes all LANES cells.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _first(builder, _lanes(context, builder, source, args[2], args[3]), args[4])
        for run in range(1, LANES.bit_length()):
            for flip in [2**run - 1, *(2**bit for bit in reversed(range(run - 1)))]:
                other = builder.shuffle_vector(
                    values, values, _VECTOR([i ^ flip for i in range(LANES)])
                )
                picks = _VECTOR([i + LANES * (i > i ^ flip) for i in range(LANES)])
                ends = _least(builder, values, other), _most(builder, values, other)
                values = builder.shuffle_vector(*ends, picks)
        builder.store(values, _lanes(context, builder, target, args[0], args[1]), align=4)
        return _below(builder, values, args[5])

    return types.int64(target, types.int64, source, types.int64, types.int64, types.int32), emit


@intrinsic
def insert_lanes(
    _: Any, target: Any, to: Any, source: Any, start: Any, size: Any, value: Any
) -> Any:
    """Copy fewer than LANES sorted int32 values with one put in. It touches all LANES cells."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _first(builder, _lanes(context, builder, source, args[2], args[3]), args[4])
        added = _splat(builder, args[5])
        before = builder.shuffle_vector(values, added, _VECTOR([LANES, *range(LANES - 1)]))
        merged = _least(builder, values, _most(builder, before, added))
        builder.store(merged, _lanes(context, builder, target, args[0], args[1]), align=4)

    return types.void(target, types.int64, source, types.int64, types.int64, types.int32), emit
