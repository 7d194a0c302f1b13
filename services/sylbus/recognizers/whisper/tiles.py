"""The innermost loops, as vector code. Their arguments are raw addresses and counts.

The product sums 64 terms in 16 bits, where ordinary int8 kernels widen to 32 bits after every
two. That halves the multiplications on processors without VNNI. It cannot overflow: each block of
inputs and of weights is scaled so that the product of their Euclidean norms fits, which bounds the
sum (Cauchy-Schwarz). The sums are exact, so a row never depends on its neighbours.

Numba's cache watches kernels.py alone: touch it after changing this file.
"""

from typing import Any

from sylbus.recognizers.whisper.vectors import F32, I8, I16, I32, I64, Code, Vector, inlined

BLOCK = 64  # inputs that share a scale
PANEL = 32  # outputs that are computed together
CHUNK = 48  # rows whose inputs stay in the processor's cache while the weights stream past
WEIGHT_PEAK = 64  # stored with this added, as 0 to 128, so that pmaddubsw never saturates
WEIGHT_NORM, INPUT_NORM = 160, 195  # rounding adds at most 4 to each: 164 * 199 < 2**15
# Inputs are stored as [block][row of the chunk][RECORD], and weights as [panel][block][TILE].
RECORD = 2 * BLOCK + 8  # each pair of int8 twice, a scale, and the sum that cancels WEIGHT_PEAK
TILE = PANEL * (BLOCK + 4)  # [pair of inputs][output][2] bytes, then a scale for each output
LOG2E = 1.4426950408889634


def _scale(c: Code, peak: Any, energy: Any, top: int, norm: int) -> Any:
    by_norm = c.math("fmuladd", c.math("sqrt", energy), 1 / norm, 1e-20)
    return c.math("maxnum", c.math("fmul", peak, 1 / top), by_norm)


def _quantize(c: Code, x: Any, record: Any) -> Any:
    """Writes the record of a block, and returns the sum of what it now stands for."""
    b = c.b
    scale = _scale(
        c, c.reduce("fmax", c.math("fabs", x)), c.reduce("fadd", b.fmul(x, x)), 127, INPUT_NORM
    )
    whole = c.round(b.fmul(x, c.pick(b.fdiv(c.splat(F32(1), 1), scale), [0] * BLOCK)))
    # Pairs are doubled, because broadcasting 32 bits is a plain load and broadcasting 16 is not.
    octets = b.bitcast(whole, Vector(I8, 4 * BLOCK))
    c.store(record, c.pick(octets, [4 * (i // 4 * 2 + i % 2) for i in range(2 * BLOCK)]))
    c.store(c.at(record, (2, BLOCK)), scale)
    total = b.trunc(c.call(f"vector.reduce.add.v{BLOCK}i32", I32, whole), I16)
    c.store(c.at(record, (2, BLOCK), (1, 4)), c.splat(b.mul(total, I16(-WEIGHT_PEAK)), 2))
    return b.fmul(c.splat(b.sitofp(total, F32), 1), scale)


@inlined
def quantize(c: Code, source: Any, record: Any) -> None:
    _quantize(c, c.load(source, F32, BLOCK), record)


@inlined
def softmax(c: Code, scores: Any, blocks: Any, records: Any, inverse: Any) -> None:
    """Quantizes exp(scores - their maximum), and stores one over its sum."""
    b = c.b
    top, total = c.variable(c.splat(F32(-1e30), BLOCK)), c.variable(c.splat(F32(0), 1))
    with c.loop(blocks) as block:
        x = c.load(c.at(scores, (block.index, 4 * BLOCK)), F32, BLOCK)
        b.store(c.math("maxnum", b.load(top), x), top)
    shift = c.pick(c.math("fmul", c.reduce("fmax", b.load(top)), -LOG2E), [0] * 8)
    with c.loop(b.mul(blocks, blocks.type(BLOCK // 8))) as step:
        place = c.at(scores, (step.index, 32))
        c.store(place, c.exp2(c.math("fmuladd", c.load(place, F32, 8), LOG2E, shift)))
    with c.loop(blocks) as block:
        x = c.load(c.at(scores, (block.index, 4 * BLOCK)), F32, BLOCK)
        part = _quantize(c, x, c.at(records, (block.index, CHUNK * RECORD)))
        b.store(b.fadd(b.load(total), part), total)
    c.store(inverse, b.fdiv(c.splat(F32(1), 1), b.load(total)))


@inlined
def gelu(c: Code, values: Any, count: Any) -> None:
    """In place, by the tanh approximation. `count` is in sixteens."""
    with c.loop(count) as step:
        place = c.at(values, (step.index, 64))
        x = c.load(place, F32, 16)
        slope = c.math("fmuladd", c.b.fmul(x, x), -0.0713548 * LOG2E, -1.595769 * LOG2E)
        power = c.exp2(c.math("minnum", c.b.fmul(x, slope), 60))
        c.store(place, c.b.fdiv(x, c.math("fadd", power, 1)))


@inlined
def pack_tile(c: Code, source: Any, stride: Any, tile: Any) -> None:
    """Quantizes weights of BLOCK inputs, `stride` bytes apart, by PANEL outputs."""
    _pack_tile(c, source, stride, tile)


@inlined
def pack_turned_tile(c: Code, source: Any, stride: Any, tile: Any) -> None:
    """The same, where it is the outputs that lie `stride` bytes apart."""
    turned = c.scratch(4 * BLOCK * PANEL)
    with c.loop(PANEL // 8) as down, c.loop(BLOCK // 8) as across:
        corner = c.at(source, (c.b.mul(down.index, I64(8)), stride), (across.index, 32))
        square = c.transpose([c.load(c.at(corner, (row, stride)), F32, 8) for row in range(8)])
        target = c.at(turned, (across.index, 32 * PANEL), (down.index, 32))
        for row, line in enumerate(square):
            c.store(c.at(target, (row, 4 * PANEL)), line)
    _pack_tile(c, turned, 4 * PANEL, tile)


def _pack_tile(c: Code, source: Any, stride: Any, tile: Any) -> None:
    b = c.b
    peak, energy = (c.variable(c.splat(F32(0), PANEL)) for _ in range(2))
    with c.loop(BLOCK) as row:
        x = c.load(c.at(source, (row.index, stride)), F32, PANEL)
        b.store(c.math("maxnum", b.load(peak), c.math("fabs", x)), peak)
        b.store(c.math("fmuladd", x, x, b.load(energy)), energy)
    scales = _scale(c, b.load(peak), b.load(energy), WEIGHT_PEAK, WEIGHT_NORM)
    c.store(c.at(tile, (PANEL, BLOCK)), c.math("fmul", scales, 2**-16))
    inverse = b.fdiv(c.splat(F32(1), PANEL), scales)
    with c.loop(BLOCK // 2) as pair:
        first = c.at(source, (pair.index, stride), (pair.index, stride))
        low, high = (
            c.round(c.math("fmuladd", c.load(place, F32, PANEL), inverse, WEIGHT_PEAK))
            for place in (first, c.at(first, (1, stride)))
        )
        both = b.trunc(b.or_(low, b.shl(high, c.splat(I32(8), PANEL))), Vector(I16, PANEL))
        # Interleaved, so that the even sums are eight outputs in a row, and so are the odd ones.
        order = [i // 16 * 16 + i % 2 * 8 + i % 16 // 2 for i in range(PANEL)]
        c.store(c.at(tile, (pair.index, 2 * PANEL)), c.pick(both, order))


def _pair_products(c: Code, weights: Any, inputs: Any) -> Any:
    """Unsigned bytes times signed bytes, with neighbours added: 16 lanes of 16 bits."""
    b, words = c.b, Vector(I16, 16)
    if c.avx2:
        return c.call("x86.avx2.pmadd.ub.sw", words, weights, b.bitcast(inputs, weights.type))
    w, x, eight = b.bitcast(weights, words), b.bitcast(inputs, words), c.splat(I16(8), 16)
    low = b.mul(b.lshr(b.shl(w, eight), eight), b.ashr(b.shl(x, eight), eight))
    return b.add(low, b.mul(b.lshr(w, eight), b.ashr(x, eight)))


def product(rows: int) -> Any:
    """Adds `rows` quantized rows times one panel of weights to the output.

    Meanwhile it fetches memory from `ahead`, `pace` bytes for each line of weights that it reads.
    """

    def emit(
        c: Code, x: Any, panel: Any, blocks: Any, out: Any, stride: Any, ahead: Any, pace: Any
    ) -> None:
        b = c.b
        # Summed in a local copy, which unlike the output is aligned and contiguous.
        places = [c.at(out, (row, stride), (part, 32)) for row in range(rows) for part in range(4)]
        local = c.scratch(32 * len(places))
        results = [c.at(local, (i, 32)) for i in range(len(places))]
        for place, result in zip(places, results, strict=True):
            c.store(result, c.load(place, F32, 8))
        with c.loop(blocks) as block:
            tile = c.at(panel, (block.index, TILE))
            records = [c.at(x, (block.index, CHUNK * RECORD), (row, RECORD)) for row in range(rows)]
            fetched, sums = c.at(ahead, (b.mul(block.index, I64(TILE // 64)), pace)), []
            for record in records:
                # Starting here cancels the weights' offset; wrapping around on the way is harmless.
                offset = c.splat(c.load(c.at(record, (2, BLOCK), (1, 4)), I32), 8)
                sums.append([c.variable(b.bitcast(offset, Vector(I16, 16))) for _ in range(2)])
            with c.loop(BLOCK // 4) as step:
                for pair in (c.at(I64(i), (step.index, 2)) for i in range(2)):
                    line = c.at(tile, (pair, 2 * PANEL))
                    c.prefetch(c.at(fetched, (pair, pace)))
                    halves = [c.load(c.at(line, (half, 32)), I8, 32) for half in range(2)]
                    for record, totals in zip(records, sums, strict=True):
                        inputs = c.splat(c.load(c.at(record, (pair, 4)), I32), 8)
                        for weights, total in zip(halves, totals, strict=True):
                            b.store(b.add(b.load(total), _pair_products(c, weights, inputs)), total)
            for row, (record, totals) in enumerate(zip(records, sums, strict=True)):
                scale = c.splat(c.load(c.at(record, (2, BLOCK)), F32), 8)
                for half, total in enumerate(totals):
                    # Each sum is read as the top of 32 bits; what lies below is under one step.
                    odd = b.bitcast(b.load(total), Vector(I32, 8))
                    for part, whole in enumerate((b.shl(odd, c.splat(I32(16), 8)), odd), 2 * half):
                        scales = c.load(c.at(tile, (PANEL, BLOCK), (part, 32)), F32, 8)
                        result = results[4 * row + part]
                        value = b.fmul(b.sitofp(whole, scale.type), scales)
                        c.store(result, c.math("fmuladd", value, scale, c.load(result, F32, 8)))
        for place, result in zip(places, results, strict=True):
            c.store(place, c.load(result, F32, 8))

    return inlined(emit)
