"""A transformer's arithmetic, compiled by Numba. Nothing here checks shapes: layers.py does."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.recognizers.whisper.tiles import (
    BLOCK,
    CHUNK,
    PANEL,
    RECORD,
    TILE,
    gelu,
    pack_tile,
    pack_turned_tile,
    product,
    quantize,
    softmax,
)

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
Packed = NDArray[np.uint8]

HEAD = BLOCK  # the width of an attention head, in every size of Whisper
QUERIES = 12  # attended together, so that their scores stay in the nearest cache
_product6, _product4, _product2, _product1 = map(product, (6, 4, 2, 1))
f32 = np.float32
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@njit(inline="always")
def _address(array: NDArray[np.generic]) -> int:
    return int(np.intp(array.ctypes.data))


@compiled
def _records(blocks: int) -> Packed:
    """Scratch, to pass on as an argument: Numba frees a local array after its last mention."""
    return np.empty(blocks * CHUNK * RECORD, np.uint8)


@compiled
def _multiply(
    records: int, rows: int, weights: int, panels: int, blocks: int, out: int, stride: int
) -> None:
    # Weights come from main memory, so each pass over a panel fetches its share of the next.
    size, pace = blocks * TILE, -(-64 // max(rows // 6, 1))
    for panel in range(panels):
        row, here = 0, weights + panel * size
        ahead = here + (size if rows >= 12 else 3072)
        while row < rows:
            target = out + row * stride + 4 * PANEL * panel
            where = records + row * RECORD, here, blocks, target, stride, ahead, pace
            ahead += size * pace // 64
            if rows - row >= 6:
                _product6(where)
                row += 6
            elif rows - row >= 4:
                _product4(where)
                row += 4
            elif rows - row >= 2:
                _product2(where)
                row += 2
            else:
                _product1(where)
                row += 1


@compiled
def linear(
    x: Floats, norm: Floats, weights: Packed, bias: Floats, out: Floats, add: bool, bend: bool
) -> None:
    """out = x @ weights + bias. It can normalize x, add to what `out` holds, or bend by GELU."""
    if len(norm):
        x = normalize(x, norm)
    _linear(x, weights, bias, out, _records(weights.shape[1]), add, bend)


@compiled
def _linear(
    x: Floats, weights: Packed, bias: Floats, out: Floats, records: Packed, add: bool, bend: bool
) -> None:
    panels, blocks, _ = weights.shape
    width, scratch = out.shape[1], _address(records)
    for first in range(0, len(x), CHUNK):
        rows = min(CHUNK, len(x) - first)
        for row in range(rows):
            line = out[first + row]
            for i in range(width):
                line[i] = line[i] + bias[i] if add else bias[i]
            source = _address(x) + (first + row) * x.strides[0]
            for block in range(blocks):
                quantize((source + 4 * BLOCK * block, scratch + (block * CHUNK + row) * RECORD))
        target = _address(out) + first * 4 * width
        _multiply(scratch, rows, _address(weights), panels, blocks, target, 4 * width)
        if bend:
            gelu((target, rows * width // 16))


@compiled
def pack(matrix: Floats, column: int, transposed: bool, out: Packed) -> None:
    """Quantizes the columns from `column` on: rows are inputs, or outputs if `transposed`."""
    panels, blocks, _ = out.shape
    stride = matrix.strides[0]
    for panel in range(panels):
        for block in range(blocks):
            tile = _address(out) + (panel * blocks + block) * TILE
            if transposed:
                corner = _address(matrix) + panel * PANEL * stride + 4 * (column + block * BLOCK)
                pack_turned_tile((corner, stride, tile))
            else:
                corner = _address(matrix) + block * BLOCK * stride + 4 * (column + panel * PANEL)
                pack_tile((corner, stride, tile))


@compiled
def pack_pairs(pairs: Floats, keys: Packed, values: Packed) -> None:
    for head in range(len(keys)):
        pack(pairs, head * HEAD, True, keys[head])
    pack(pairs, len(keys) * HEAD, False, values)


@compiled
def attend(x: Floats, keys: Packed, values: Packed, bias: Floats) -> Floats:
    """Attention for the queries that begin the rows of `x`."""
    out, scores = (
        np.zeros((len(x), len(keys) * HEAD), f32),
        np.empty(QUERIES * (len(bias) + 1), f32),
    )
    _attend(x, keys, values, bias, out, _records(values.shape[1]), scores)
    return out


@compiled
def _attend(
    x: Floats, keys: Packed, values: Packed, bias: Floats, out: Floats, records: Packed, s: Floats
) -> None:
    places, scratch, scores = len(bias), _address(records), _address(s)
    blocks, sums = places // BLOCK, QUERIES * places
    for head in range(len(keys)):
        key = _address(keys) + head * keys.strides[0]
        value = _address(values) + 2 * head * values.strides[0]
        for first in range(0, len(x), QUERIES):
            rows = min(QUERIES, len(x) - first)
            for row in range(rows):
                query = _address(x) + (first + row) * x.strides[0] + 4 * HEAD * head
                quantize((query, scratch + row * RECORD))
                line = s[row * places :]
                for i in range(places):
                    line[i] = bias[i]
            _multiply(scratch, rows, key, places // PANEL, 1, scores, 4 * places)
            for row in range(rows):
                inverse = scores + 4 * (sums + row)
                softmax((scores + 4 * places * row, blocks, scratch + row * RECORD, inverse))
            target = _address(out) + first * out.strides[0] + 4 * HEAD * head
            _multiply(scratch, rows, value, HEAD // PANEL, blocks, target, out.strides[0])
            for row in range(rows):
                line, scale = out[first + row, HEAD * head :], s[sums + row]
                for i in range(HEAD):
                    line[i] *= scale


@compiled
def attend_to_text(qkv: Floats, starts: Integers, places: Integers, past: Floats) -> Floats:
    """Files each row's key and value at its place, and attends from its start to there."""
    width = past.shape[1] // 2
    out = np.zeros((len(qkv), width), f32)
    scores = np.empty(len(past), f32)
    for row in range(len(qkv)):
        pair, count = qkv[row, width:], places[row] + 1 - starts[row]
        for i in range(2 * width):
            past[places[row], i] = pair[i]
        for head in range(0, width, HEAD):
            query, mixed, top, total = qkv[row, head:], out[row, head:], f32(-1e30), f32(0)
            for j in range(count):
                key, score = past[starts[row] + j, head:], f32(0)
                for i in range(HEAD):
                    score += query[i] * key[i]
                scores[j], top = score, max(top, score)
            for j in range(count):
                scores[j] = np.exp(scores[j] - top)
                total += scores[j]
            for j in range(count):
                value, weight = past[starts[row] + j, width + head :], scores[j] / total
                for i in range(HEAD):
                    mixed[i] += weight * value[i]
    return out


@compiled
def normalize(x: Floats, norm: Floats) -> Floats:
    """Layer normalization; `norm` holds the gain and the bias."""
    rows, width = x.shape
    out = np.empty((rows, width), f32)
    for row in range(rows):
        mean = variance = f32(0)
        for i in range(width):
            mean += x[row, i]
        mean /= f32(width)
        for i in range(width):
            variance += (x[row, i] - mean) * (x[row, i] - mean)
        scale = f32(1) / np.sqrt(variance / f32(width) + f32(1e-5))
        for i in range(width):
            out[row, i] = (x[row, i] - mean) * scale * norm[0, i] + norm[1, i]
    return out
