"""A 16-lane vector type and a few single-instruction intrinsics, for use in kernels.

Fronts, counts and bitsets are too short for the loop vectoriser, whose set-up costs more than their
whole loop. These are LLVM's portable vector operations, so they compile for any processor.
`+ - * & | ^ << >>` work per lane, and `>>` is a logical shift. An integer operand is broadcast.
The lanes of `convert_to_floats` support `+ - * /`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
intrinsic: Any = extending.intrinsic  # callers do not pass its first parameter, the typing context
_INDEX = ir.IntType(32)


def allocate_aligned(shape: tuple[int, ...], dtype: Any = np.int32) -> np.ndarray:
    """A zeroed array aligned to a cache line, so that no vector spans two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


def _to_vector(element: Any) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType() if element == types.float64 else ir.IntType(element.bitwidth), LANES)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: Lanes) -> None:
        super().__init__(manager, value_type, _to_vector(value_type.element))


def _emit_address(context: Any, builder: Any, signature: Any, arguments: Any, count: int = LANES) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    # $NUMBA_BOUNDSCHECK covers vectors as it does plain indexing.
    if count and config.BOUNDSCHECK:  # type: ignore[attr-defined]
        for end in (offset, builder.add(offset, offset.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [offset])


def _emit_broadcast(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if isinstance(value_type, Lanes):
        return value
    empty = ir.Constant(_to_vector(lanes.element), None)
    first = builder.insert_element(empty, context.cast(builder, value, value_type, lanes.element), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(_to_vector(types.int32), None))


def _emit_call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def _define_lanewise(build: Callable[..., Any], returns: Any = None) -> Any:
    """An operation on one to four operands. `build` gets the builder and each as a vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = next(value_type for value_type in signature.args if isinstance(value_type, Lanes))
        pairs = zip(arguments, signature.args, strict=True)
        return build(
            builder,
            *(_emit_broadcast(context, builder, value, value_type, lanes) for value, value_type in pairs),
        )

    def make_signature(*operand_types: Any) -> Any:
        return (returns or next(value_type for value_type in operand_types if isinstance(value_type, Lanes)))(
            *operand_types
        ), generate

    by_operands = {
        1: lambda typing, a: make_signature(a),
        2: lambda typing, a, b: make_signature(a, b),
        4: lambda typing, a, b, c, d: make_signature(a, b, c, d),
    }
    return intrinsic(by_operands[build.__code__.co_argcount - 1])


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def typer(a, b):  # type: ignore[no-untyped-def]  # Numba reads this signature
        return a if isinstance(a, Lanes) else b if isinstance(b, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        operands = (
            _emit_broadcast(context, builder, value, value_type, signature.return_type)
            for value, value_type in pairs
        )
        prefix = "f" if signature.return_type.element == types.float64 else ""
        return getattr(builder, prefix + instruction)(*operands)

    type_callable(function)(lambda context: typer)
    for operand_types in ((Lanes, Lanes), (Lanes, types.Integer), (types.Integer, Lanes)):
        lower_builtin(function, *operand_types)(generate)


_INSTRUCTIONS = {"lshift": "shl", "rshift": "lshr", "truediv": "div"}
for _name in ("add", "sub", "mul", "and_", "or_", "xor", *_INSTRUCTIONS):
    _define_operator(getattr(operator, _name), _INSTRUCTIONS.get(_name, _name))


def _define_load(count: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(_to_vector(signature.args[0].dtype).element, count)
        pointer = builder.bitcast(
            _emit_address(context, builder, signature, arguments, count), stored.as_pointer()
        )
        loaded = builder.load(pointer, align=1, typ=stored)
        order = ir.Constant(_to_vector(types.int32), [lane % count for lane in range(LANES)])
        return builder.shuffle_vector(loaded, loaded, order)

    return intrinsic(lambda typing, array, offset: (Lanes(array.dtype)(array, offset), generate))


load = _define_load(LANES)  # 16 elements from a flat offset, without a bounds check
load_four = _define_load(4)  # 4 elements, repeated to fill the vector


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _emit_broadcast(context, builder, arguments[2], value, Lanes(array.dtype))
        address = _emit_address(context, builder, signature, arguments)
        builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, offset, value), generate


@intrinsic
def get_lane_indices(typing: Any, like: Any) -> Any:
    """0, 1, ... 15, with the element type of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(_to_vector(like.dtype), list(range(LANES)))

    return Lanes(like.dtype)(like), generate


def _define_reduction(name: str) -> Any:
    def build(builder: Any, a: Any) -> Any:
        element = a.type.element
        value = _emit_call(builder, f"llvm.vector.reduce.{name}.v{LANES}{element}", element, a)
        return builder.sext(value, ir.IntType(64))

    return _define_lanewise(build, types.int64)


def _define_comparison(comparison: str) -> Any:
    """Bit i compares lane i of the two operands."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(comparison, a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return _define_lanewise(build, types.int64)


vector_min = _define_lanewise(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
vector_max = _define_lanewise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
vector_abs = _define_lanewise(
    lambda builder, a: builder.select(builder.icmp_signed("<", a, a.type(0)), builder.sub(a.type(0), a), a)
)
# `then` where 0 <= a < b, else `otherwise`
select_less_than = _define_lanewise(
    lambda builder, a, b, then, otherwise: builder.select(builder.icmp_unsigned("<", a, b), then, otherwise)
)
popcount = _define_lanewise(
    lambda builder, a: _emit_call(builder, f"llvm.ctpop.v{LANES}{a.type.element}", a.type, a)
)
mask_equal, mask_unequal, mask_less_than = (
    _define_comparison("=="),
    _define_comparison("!="),
    _define_comparison("<"),
)
convert_to_floats = _define_lanewise(
    lambda builder, a: builder.sitofp(a, _to_vector(types.float64)), Lanes(types.float64)
)
reduce_min, reduce_max = _define_reduction("smin"), _define_reduction("smax")


def _count_by_byte(builder: Any, a: Any) -> Any:
    octets = ir.VectorType(ir.IntType(8), 4 * LANES)
    counts = _emit_call(builder, f"llvm.ctpop.v{4 * LANES}i8", octets, builder.bitcast(a, octets))
    return builder.bitcast(counts, a.type)


def _sum_bytes(builder: Any, a: Any) -> Any:
    pairs = builder.bitcast(a, ir.VectorType(ir.IntType(16), 2 * LANES))
    pairs = builder.add(builder.and_(pairs, pairs.type(255)), builder.lshr(pairs, pairs.type(8)))
    orders = (_to_vector(types.int32)(list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(pairs, pairs, order) for order in orders))


# For 32-bit lanes. `count_by_byte` costs half of `popcount`, and a byte holds the sum of 31 counts.
count_by_byte = _define_lanewise(_count_by_byte)
sum_bytes = _define_lanewise(_sum_bytes, Lanes(types.int16))


@intrinsic
def convert_lanes(typing: Any, values: Any, like: Any) -> Any:
    """With the element type of the array `like`, which holds integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if values.element == types.float64:
            return builder.fptosi(arguments[0], _to_vector(like.dtype))
        widens = values.element.bitwidth < like.dtype.bitwidth
        return (builder.sext if widens else builder.trunc)(arguments[0], _to_vector(like.dtype))

    return Lanes(like.dtype)(values, like), generate


def _define_word_intrinsic(build: Callable[[Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, arguments[0])

    return intrinsic(lambda typing, word: (types.int64(types.int64), generate))


# These take a 64-bit word. The bit indices are undefined for zero.
_TRUE = ir.IntType(1)(1)
bit_count = _define_word_intrinsic(lambda builder, word: builder.ctpop(word))
lowest_bit = _define_word_intrinsic(lambda builder, word: builder.cttz(word, _TRUE))
highest_bit = _define_word_intrinsic(
    lambda builder, word: builder.sub(word.type(63), builder.ctlz(word, _TRUE))
)


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Prefetch the element at the flat `offset`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(_emit_address(context, builder, signature, arguments, 0), cgutils.voidptr_t)
        _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INDEX(0), _INDEX(3), _INDEX(1))
        return context.get_dummy_value()

    return types.none(array, offset), generate
