"""The innermost loops, as LLVM vector code that Numba inlines. Arguments are raw addresses.

The integer product sums 64 terms in 16 bits, where ordinary int8 kernels widen to 32 bits after
every two. That halves the multiplications on processors without VNNI. It cannot overflow: each
block of inputs and of weights is scaled so that the product of their Euclidean norms fits, which
bounds the sum (Cauchy-Schwarz). The sums are exact, so a row never depends on its neighbours.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 64  # inputs that share a scale
PANEL = 32  # outputs that are computed together
WEIGHT_PEAK = 64  # stored with this added, as 0 to 128, so that pmaddubsw never saturates
WEIGHT_NORM, INPUT_NORM = 160, 195  # rounding adds at most 4 to each: 164 * 199 < 2**15

I8, I16, I32, I64, F32 = *map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()


class _Code:
    """Shorthand over an IR builder."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.b = builder
        self.avx2 = "+avx2" in context.codegen().magic_tuple()[2]

    def at(self, address: Any, *steps: tuple[Any, Any]) -> Any:
        """The address plus each index times its stride in bytes."""
        for step in steps:
            address = self.b.add(
                address, self.b.mul(*(I64(x) if type(x) is int else x for x in step))
            )
        return address

    def load(self, address: Any, kind: Any, lanes: int = 0) -> Any:
        kind = ir.VectorType(kind, lanes) if lanes else kind
        return self.b.load(self.b.inttoptr(address, kind.as_pointer()), align=1)

    def store(self, address: Any, value: Any) -> None:
        self.b.store(value, self.b.inttoptr(address, value.type.as_pointer()), align=1)

    def pick(self, vector: Any, lanes: list[int]) -> Any:
        return self.b.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(lanes))

    def splat(self, value: Any, lanes: int) -> Any:
        single = self.b.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.pick(single, [0] * lanes)

    def call(self, name: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.b.module, kind, f"llvm.{name}")
        return self.b.call(function, args, fastmath=("fast",) if result == F32 else ())

    def fma(self, x: Any, y: Any, total: Any) -> Any:
        return self.call(f"fmuladd.v{x.type.count}f32", x.type, x, y, total)

    def pair_products(self, weights: Any, inputs: Any) -> Any:
        """Unsigned bytes times signed bytes, with neighbours added: 16 lanes of 16 bits."""
        words = ir.VectorType(I16, 16)
        if self.avx2:
            return self.call("x86.avx2.pmadd.ub.sw", words, weights, inputs)
        b, eight = self.b, self.splat(I16(8), 16)
        w, x = b.bitcast(weights, words), b.bitcast(inputs, words)
        low = b.mul(b.lshr(b.shl(w, eight), eight), b.ashr(b.shl(x, eight), eight))
        return b.add(low, b.mul(b.lshr(w, eight), b.ashr(x, eight)))


def _inlined(emit: Callable[..., None]) -> Any:
    """Makes `emit(code, *values)` callable from Numba with one tuple of integers."""

    def typer(typing_context: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            items = zip(cgutils.unpack_tuple(builder, args[0]), values, strict=True)
            emit(_Code(context, builder), *(context.cast(builder, *x, types.int64) for x in items))

        return types.void(values), generate

    return intrinsic(typer)


@_inlined
def quantize_block(c: _Code, source: Any, target: Any) -> None:
    """64 floats become a record of RECORD bytes: each pair of int8 twice, a scale, an offset."""
    b, x = c.b, c.load(source, F32, BLOCK)
    peak = c.call("vector.reduce.fmax.v64f32", F32, c.call("fabs.v64f32", x.type, x))
    energy = c.call("vector.reduce.fadd.v64f32", F32, F32(1e-20), b.fmul(x, x))
    by_norm = b.fmul(c.call("sqrt.f32", F32, energy), F32(1 / INPUT_NORM))
    scale = c.call("maxnum.f32", F32, b.fmul(peak, F32(1 / 127)), by_norm)
    rounded = c.call("rint.v64f32", x.type, b.fmul(x, c.splat(b.fdiv(F32(1), scale), BLOCK)))
    whole = b.fptosi(rounded, ir.VectorType(I32, BLOCK))
    pairs = b.bitcast(b.trunc(whole, ir.VectorType(I8, BLOCK)), ir.VectorType(I16, BLOCK // 2))
    # Doubled, because broadcasting 32 bits is a plain load and broadcasting 16 is not.
    c.store(target, c.pick(pairs, [i // 2 for i in range(BLOCK)]))
    c.store(c.at(target, (2, BLOCK)), scale)
    offset = b.mul(c.call("vector.reduce.add.v64i32", I32, whole), I32(-WEIGHT_PEAK))
    c.store(c.at(target, (2, BLOCK), (1, 4)), c.splat(b.trunc(offset, I16), 2))


RECORD = 2 * BLOCK + 8
WEIGHT_RECORD = PANEL * (BLOCK + 4)  # [pair of inputs][output][2] bytes, then a scale per output


def integer_tile(rows: int) -> Any:
    """Adds `rows` quantized rows times one panel of weights to the output."""

    def emit(c: _Code, x: Any, weights: Any, blocks: Any, out: Any, out_stride: Any) -> None:
        b, words, octets = c.b, ir.VectorType(I16, 16), ir.VectorType(I8, 32)
        sums = [[cgutils.alloca_once(b, words) for _ in range(2)] for _ in range(rows)]
        x_stride = b.mul(blocks, I64(RECORD))
        with cgutils.for_range(b, blocks) as block:
            panel = c.at(weights, (block.index, WEIGHT_RECORD))
            records = [c.at(x, (row, x_stride), (block.index, RECORD)) for row in range(rows)]
            for record, totals in zip(records, sums, strict=True):
                # Starting here cancels the weights' offset; wrapping around on the way is harmless.
                offset = c.splat(c.load(c.at(record, (2, BLOCK), (1, 4)), I32), 8)
                for total in totals:
                    b.store(b.bitcast(offset, words), total)
            with cgutils.for_range(b, I64(BLOCK // 2)) as pair:
                w = [c.load(c.at(panel, (pair.index, 64), (half, 32)), I8, 32) for half in (0, 1)]
                for record, totals in zip(records, sums, strict=True):
                    inputs = c.splat(c.load(c.at(record, (pair.index, 4)), I32), 8)
                    for half, total in zip(w, totals, strict=True):
                        products = c.pair_products(half, b.bitcast(inputs, octets))
                        b.store(b.add(b.load(total), products), total)
            for row, (record, totals) in enumerate(zip(records, sums, strict=True)):
                scale = c.splat(c.load(c.at(record, (2, BLOCK)), F32), 16)
                for half, total in enumerate(totals):
                    scales = c.load(c.at(panel, (PANEL, BLOCK), (half, 64)), F32, 16)
                    place = c.at(out, (row, out_stride), (half, 64))
                    value = b.fmul(b.sitofp(b.load(total), scale.type), scales)
                    c.store(place, c.fma(value, scale, c.load(place, F32, 16)))

    return _inlined(emit)


def float_tile(rows: int) -> Any:
    """Sets the output to `rows` rows of floats times a [depth, PANEL] matrix."""

    def emit(
        c: _Code, x: Any, x_stride: Any, y: Any, depth: Any, out: Any, out_stride: Any
    ) -> None:
        b = c.b
        sums = [cgutils.alloca_once_value(b, c.splat(F32(0), PANEL)) for _ in range(rows)]
        with cgutils.for_range(b, depth) as step:
            right = c.load(c.at(y, (step.index, 4 * PANEL)), F32, PANEL)
            for row, total in enumerate(sums):
                left = c.splat(c.load(c.at(x, (row, x_stride), (step.index, 4)), F32), PANEL)
                b.store(c.fma(left, right, b.load(total)), total)
        for row, total in enumerate(sums):
            c.store(c.at(out, (row, out_stride)), b.load(total))

    return _inlined(emit)


@intrinsic
def float_from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], F32)

    return types.float32(types.int32), generate
