"""Short vectors of floats for numba kernels.

The engine's loops run over 8 to 32 classes, too few for the auto-vectoriser. LLVM maps these
vectors to whatever registers the processor has. Loads and stores check no bounds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from cdarel.engine.jit import inlined, subkernel
from cdarel.support.typing import Floats

NARROW, MEDIUM, WIDE = 8, 16, 32


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"cdarel.Vector{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.lanes))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    pointer = context.get_value_type(signature.args[2]).as_pointer()
    return builder.bitcast(builder.gep(data, [offset]), pointer)


@intrinsic(prefer_literal=True)
def zeros(typing: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Vector(lanes.literal_value)(lanes), build


@intrinsic
def width(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def splat(typing: Any, value: Any, like: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[1], args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * like.lanes)

    return like(types.float64, like), build


@intrinsic
def load(typing: Any, array: Any, offset: Any, like: Any) -> Any:
    """Read a vector as wide as `like` at a flat offset into a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return like(array, offset, like), build


@intrinsic
def load_whole(typing: Any, array: Any, offset: Any, like: Any) -> Any:
    """As `load`, from an array of int32."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.VectorType(ir.IntType(32), like.lanes).as_pointer()
        address = builder.bitcast(_address(context, builder, signature, args), pointer)
        return builder.sitofp(builder.load(address, align=4), args[2].type)

    return like(array, offset, like), build


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, offset, vector), build


@intrinsic
def add_to(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        builder.store(builder.fadd(builder.load(address, align=8), args[2]), address, align=8)

    return types.void(array, offset, vector), build


@intrinsic
def where(typing: Any, bits: Any, offset: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane, with as many bits as there are lanes from a flat offset into `bits`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        word = builder.load(
            builder.bitcast(address, ir.IntType(chosen.lanes).as_pointer()), align=1
        )
        flags = builder.bitcast(word, ir.VectorType(ir.IntType(1), chosen.lanes))
        return builder.select(flags, args[2], args[3])

    return chosen(bits, offset, chosen, chosen), build


def _halve(builder: Any, value: Any, lanes: int, combine: Any) -> Any:
    """Combine a vector's two halves until so many lanes are left."""
    while (half := value.type.count // 2) >= lanes:
        low = _shuffle(builder, value, list(range(half)))
        high = _shuffle(builder, value, list(range(half, 2 * half)))
        value = combine(builder, low, high)
    return value


@intrinsic
def narrowed(typing: Any, vector: Any) -> Any:
    """A narrow vector with the same total."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _halve(builder, args[0], NARROW, ir.IRBuilder.fadd)

    return Vector(NARROW)(vector), build


def _reduction(combine: Any) -> Any:
    @intrinsic
    def reduce(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.extract_element(_halve(builder, args[0], 1, combine), ir.IntType(32)(0))

        return types.float64(vector), build

    return reduce


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _elementwise(name: str) -> Any:
    @intrinsic
    def apply(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(args[0].type, [args[0].type])
            symbol = f"llvm.{name}.v{vector.lanes}f64"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)

        return vector(vector), build

    return apply


exp = _elementwise("exp")
log = _elementwise("log")


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args)

        return left(left, right), build

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, Vector) and left == right else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def keep_loops_rolled(typing: Any) -> Any:
    """In the calling function. Unrolling takes time to compile, and slows loops of a few turns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")

    return types.void(), build


@subkernel
def aligned(size: int) -> Floats:
    """Uninitialised floats that start on a cache line, so that no vector straddles two."""
    memory = np.empty(size + NARROW)
    start = (-np.int64(memory.ctypes.data) % 64) // 8
    return memory[start : start + size]


@inlined
def loop_log(value: float) -> float:
    """The logarithm of a positive normal float, in a form that a loop can vectorise."""
    # Splits value into 2^exponent × a mantissa within √2 of 1, then sums the series of artanh.
    bits = np.float64(value).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    s = z * z
    tail = 1 / 11 + s * (1 / 13 + s * (1 / 15 + s * (1 / 17 + s / 19)))
    series = 1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * tail))))
    return np.int32(exponent) * 0.6931471805599453 + 2.0 * z * series
