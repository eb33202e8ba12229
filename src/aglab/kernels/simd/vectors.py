"""An explicit float32 vector type for Numba. LLVM lowers it to AVX-512, AVX2 or NEON registers.

Nothing here checks bounds: rows are padded to whole vectors (see memory.py).
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from aglab.kernels.simd.memory import LANES

Vector: TypeAlias = Any
Pointer: TypeAlias = Any
_POINTER = types.CPointer(types.float32)
_INT = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.lanes))


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def emit_spread(builder: Any, number: Any, lanes: int = LANES) -> Any:
    blank = ir.Constant(ir.VectorType(ir.FloatType(), lanes), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, number, _INT(0)), blank, [0] * lanes)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(kind, _VectorType):
        return value
    return emit_spread(builder, context.cast(builder, value, kind, types.float32), lanes)


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on three vectors of one size. A number stands for a vector filled with it."""

    @intrinsic
    def operation(_: Any, a: Any, b: Any, c: Any) -> Any:
        result = next((kind for kind in (a, b, c) if isinstance(kind, _VectorType)), _VectorType(LANES))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args)
            return emit(builder, *(_spread(context, builder, *pair, result.lanes) for pair in pairs))

        return result(a, b, c), generate

    return operation


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(a.type, [a.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{a.type.count}f32")
    return builder.call(function, [a, b, c])


def _emit_clip(builder: Any, x: Any, low: Any, high: Any) -> Any:
    x = builder.select(builder.fcmp_ordered(">", low, x), low, x)
    return builder.select(builder.fcmp_ordered("<", high, x), high, x)


def _emit_scale(builder: Any, x: Any, exponent: Any, _: Any) -> Any:
    whole = ir.VectorType(_INT, x.type.count)
    shifted = builder.shl(builder.bitcast(exponent, whole), ir.Constant(whole, [23] * whole.count))
    return builder.fmul(x, builder.bitcast(shifted, x.type))


def _emit_folded(builder: Any, a: Any, b: Any, apart: int) -> Any:
    """Add lanes that are `apart` from one another. Of two such lanes, the first gets a's sum and the second b's.

    So only half the numbers move, and no further than `apart`. Short moves are several times quicker than long ones.
    """
    staying = [LANES + lane if lane & apart else lane for lane in range(LANES)]
    moved = _shuffle(builder, a, b, [each ^ apart for each in staying])
    # The fence computes nothing. Without it LLVM chooses x86's horizontal addition, which takes twice as long.
    kind = ir.FunctionType(a.type, [a.type])
    fence = cgutils.get_or_insert_function(builder.module, kind, f"llvm.arithmetic.fence.v{LANES}f32")
    return builder.fadd(_shuffle(builder, a, b, staying), builder.call(fence, [moved]))


def _folding(apart: int) -> Any:
    return _lanewise(lambda builder, a, b, _: _emit_folded(builder, a, b, apart))


def _emit_first_lanes(builder: Any, x: Any, count: Any, _: Any) -> Any:
    lanes = ir.Constant(x.type, [float(lane) for lane in range(x.type.count)])
    return builder.select(builder.fcmp_ordered("<", lanes, count), x, ir.Constant(x.type, None))


fma = _lanewise(emit_fma)  # a * b + c
clip = _lanewise(_emit_clip)  # NaN passes through
scale_by_low_bits = _lanewise(_emit_scale)  # x * 2**(the low bits of `exponent` - 127)
first_lanes = _lanewise(_emit_first_lanes)  # the first `count` lanes of x, and zeros after them
fold_1 = _folding(1)  # a0+a1, b0+b1, a2+a3, b2+b3, ...
fold_2 = _folding(2)  # a0+a2, a1+a3, b0+b2, b1+b3, a4+a6, ...
fold_4 = _folding(4)
fold_8 = _folding(8)


def _define_operator(symbol: Any, instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b, _: getattr(builder, instruction)(a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def implement(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature
        if isinstance(a, _VectorType) or isinstance(b, _VectorType):
            return lambda a, b: operation(a, b, 0)
        return None


for _symbol, _instruction in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _define_operator(getattr(operator, _symbol), _instruction)


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            x = values[0]
            while (half := x.type.count // 2) > 0:
                halves = (_shuffle(builder, x, x, list(range(first, first + half))) for first in (0, half))
                x = combine(builder, *halves)
            return builder.extract_element(x, _INT(0))

        return types.float32(vector), generate

    return reduce


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def loader(vectors: int) -> Any:
    """A `load(pointer, offset)` that reads this many vectors, a power of two, as one value."""

    @intrinsic
    def read(_: Any, pointer: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = context.get_value_type(signature.return_type)
            return builder.load(builder.bitcast(builder.gep(values[0], values[1:]), kind.as_pointer()), align=4)

        return _VectorType(vectors * LANES)(_POINTER, types.intp), generate

    return read


load = loader(1)


@intrinsic
def store(_: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(values[0], [values[1]])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)

    return types.void(_POINTER, types.intp, vector), generate


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return vector(vector), generate


@intrinsic
def zero_like(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, signature, values: ir.Constant(values[0].type, None)


@intrinsic
def ahead(_: Any, pointer: Any, offset: Any) -> Any:
    """The pointer `offset` numbers further on."""
    return _POINTER(_POINTER, types.intp), lambda context, builder, _, v: builder.gep(v[0], [v[1]])


@intrinsic
def at(_: Any, array: Any, first: Any, second: Any) -> Any:
    """A pointer to array[first, second]: a number of a 2-D array, a row of a 3-D one. In 1-D, pass second = 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        strides = cgutils.unpack_tuple(builder, view.strides)
        offset = builder.add(builder.mul(values[1], strides[0]), builder.mul(values[2], strides[:2][-1]))
        raw = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        return builder.bitcast(raw, view.data.type)

    return types.CPointer(array.dtype)(array, types.intp, types.intp), generate
