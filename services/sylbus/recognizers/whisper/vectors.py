"""Shorthand for writing LLVM vector code that Numba inlines."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32 = ir.FloatType()
Vector = ir.VectorType


class Code:
    """An IR builder. Addresses are plain 64-bit integers."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.b = builder
        self.avx2 = "+avx2" in context.codegen().magic_tuple()[2]

    def at(self, address: Any, *steps: tuple[Any, Any]) -> Any:
        """The address plus each index times its stride in bytes."""
        for step in steps:
            index, stride = (I64(x) if isinstance(x, int) else x for x in step)
            address = self.b.add(address, self.b.mul(index, stride))
        return address

    def load(self, address: Any, kind: Any, lanes: int = 0) -> Any:
        kind = Vector(kind, lanes) if lanes else kind
        return self.b.load(self.b.inttoptr(address, kind.as_pointer()), align=1)

    def store(self, address: Any, value: Any) -> None:
        self.b.store(value, self.b.inttoptr(address, value.type.as_pointer()), align=1)

    def prefetch(self, address: Any) -> None:
        """Into the second-level cache, which leaves the first to the work in hand."""
        pointer = self.b.inttoptr(address, I8.as_pointer())
        self.call("prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self.b, value)

    def scratch(self, size: int) -> Any:
        """The address of so many bytes on the stack, on a cache line's edge."""
        space = cgutils.alloca_once(self.b, ir.ArrayType(I8, size + 64))
        return self.b.and_(self.b.add(self.b.ptrtoint(space, I64), I64(63)), I64(-64))

    def loop(self, count: Any) -> Any:
        return cgutils.for_range(self.b, I64(count) if isinstance(count, int) else count)

    def pick(self, vector: Any, lanes: list[int]) -> Any:
        return self.b.shuffle_vector(vector, vector, Vector(I32, len(lanes))(lanes))

    def transpose(self, rows: list[Any]) -> list[Any]:
        """Eight vectors of eight: each round swaps one bit of the row with that of the lane."""
        for bit in (1, 2, 4):
            low = [8 + (i ^ bit) if i & bit else i for i in range(8)]
            halves = [Vector(I32, 8)(lanes) for lanes in (low, [i ^ bit for i in low])]
            rows = [
                self.b.shuffle_vector(rows[i & ~bit], rows[i | bit], halves[bool(i & bit)])
                for i in range(8)
            ]
        return rows

    def splat(self, value: Any, lanes: int) -> Any:
        single = self.b.insert_element(Vector(value.type, 1)(None), value, I32(0))
        return self.pick(single, [0] * lanes)

    def call(self, name: str, result: Any, *args: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.b.module, kind, f"llvm.{name}")
        return self.b.call(function, args, **options)

    def math(self, name: str, x: Any, *others: Any) -> Any:
        """One of LLVM's functions on each lane. Python numbers stand for every lane."""
        lanes = x.type.count
        rest = (self.splat(F32(y), lanes) if isinstance(y, int | float) else y for y in others)
        if name in ("fadd", "fmul"):
            return getattr(self.b, name)(x, *rest)
        return self.call(f"{name}.v{lanes}f32", x.type, x, *rest, fastmath=("nnan", "nsz"))

    def reduce(self, name: str, x: Any) -> Any:
        """`fmax` or `fadd` over the lanes, as a vector of one."""
        start = [F32(0)] if name == "fadd" else []
        name = f"vector.reduce.{name}.v{x.type.count}f32"
        return self.splat(self.call(name, F32, *start, x, fastmath=("fast",)), 1)

    def round(self, x: Any) -> Any:
        """Adding 1.5 * 2**23 leaves the nearest integer in a float's low bits."""
        return self.b.bitcast(self.math("fadd", x, 1.5 * 2**23), Vector(I32, x.type.count))

    def exp2(self, x: Any) -> Any:
        """To four digits."""
        b, x = self.b, self.math("maxnum", x, -60)
        whole, part = self.round(x), b.fsub(x, self.math("rint", x))
        power = self.math("fmuladd", part, 0.05517167, 0.24261113)
        for term in (0.69326097, 0.99992806):
            power = self.math("fmuladd", power, part, term)
        exponent = b.shl(whole, self.splat(I32(23), x.type.count))
        return b.bitcast(b.add(b.bitcast(power, whole.type), exponent), x.type)


def inlined(emit: Callable[..., None]) -> Any:
    """Makes `emit(code, *values)` callable from Numba with one tuple of integers."""

    def typer(typing_context: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            items = zip(cgutils.unpack_tuple(builder, args[0]), values, strict=True)
            emit(Code(context, builder), *(context.cast(builder, *x, types.int64) for x in items))

        return types.void(values), generate

    return intrinsic(typer)
