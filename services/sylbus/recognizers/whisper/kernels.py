"""A transformer's arithmetic, compiled by Numba. Nothing here checks shapes: layers.py does."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.recognizers.whisper.simd import (
    BLOCK,
    PANEL,
    RECORD,
    float_from_bits,
    float_tile,
    integer_tile,
    quantize_block,
)

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

HEAD = 64  # the width of an attention head, in every size of Whisper
_CHUNK = 96  # rows whose inputs stay in the processor's cache while the weights stream past
_integer6, _integer4, _integer2, _integer1 = map(integer_tile, (6, 4, 2, 1))
_float3, _float1 = map(float_tile, (3, 1))
f32 = np.float32
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def _exp(x: np.float32) -> np.float32:
    """To four digits, in a form that vectorizes."""
    power = min(max(x * f32(1.442695), f32(-60)), f32(60))
    whole = np.floor(power)
    part = power - whole
    rest = f32(1) + part * (f32(0.695117) + part * (f32(0.227645) + part * f32(0.077067)))
    result: np.float32 = rest * float_from_bits(np.int32((np.int32(whole) + 127) << 23))
    return result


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


@compiled
def linear(
    x: Floats, weights: NDArray[np.uint8], bias: Floats, out: Floats, add: bool, gelu: bool
) -> None:
    """out = x @ weights + bias, optionally added to what `out` holds, or passed through GELU."""
    panels, blocks, _ = weights.shape
    width, stride = out.shape[1], out.strides[0]
    records = np.empty((min(len(x), _CHUNK), blocks, RECORD), np.uint8)
    for first in range(0, len(x), _CHUNK):
        rows = min(_CHUNK, len(x) - first)
        for row in range(rows):
            line = out[first + row]
            for i in range(width):
                line[i] = line[i] + bias[i] if add else bias[i]
            for block in range(blocks):
                source = x[first + row].ctypes.data + 4 * BLOCK * block
                quantize_block((source, records[row, block].ctypes.data))
        for panel in range(panels):
            row = 0
            while row < rows:
                target = out[first + row].ctypes.data + 4 * PANEL * panel
                tile = records[row].ctypes.data, weights[panel].ctypes.data, blocks, target, stride
                if rows - row >= 6:
                    _integer6(tile)
                    row += 6
                elif rows - row >= 4:
                    _integer4(tile)
                    row += 4
                elif rows - row >= 2:
                    _integer2(tile)
                    row += 2
                else:
                    _integer1(tile)
                    row += 1
        for row in range(rows if gelu else 0):
            line = out[first + row]
            for i in range(width):
                v = line[i]
                line[i] = v / (f32(1) + _exp(v * (f32(-1.595769) - f32(0.0713548) * v * v)))


@compiled
def remember(pairs: Floats, places: Integers, keys: Floats, values: Floats) -> None:
    """Files the key and value that end each row of `pairs`, in the layout that `attend` reads."""
    heads = len(keys)
    for head in range(heads):
        for row in range(len(pairs)):
            place = places[row]
            line = pairs[row, pairs.shape[1] - (2 * heads - head) * HEAD :]
            tile, lane = keys[head, place // PANEL], np.uint64(place % PANEL)
            for i in range(HEAD):
                tile[i, lane] = line[i]
            for half in range(2):
                source, target = line[heads * HEAD + half * PANEL :], values[head, half, place]
                for i in range(PANEL):
                    target[i] = source[i]


@compiled
def attend(x: Floats, spans: Integers, keys: Floats, values: Floats, bias: Floats) -> Floats:
    """Attention for the queries that begin the rows of `x`.

    A span is (first row, rows, first place, places), and its first place is a multiple of PANEL.
    """
    heads = len(keys)
    out = np.empty((len(x), heads * HEAD), f32)
    scores = np.empty((3, spans[:, 3].max() + PANEL), f32)
    totals = np.empty(3, f32)
    for span in range(len(spans)):
        first, count, start, length = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
        tiles, extra = (length + PANEL - 1) // PANEL, bias[start:]
        for head in range(heads):
            row = first
            while row < first + count:
                rows = 3 if first + count - row >= 3 else 1
                query = x[row].ctypes.data + 4 * HEAD * head
                for tile in range(tiles):
                    key = keys[head, start // PANEL + tile].ctypes.data
                    target = scores.ctypes.data + 4 * PANEL * tile
                    if rows == 3:
                        _float3((query, x.strides[0], key, HEAD, target, scores.strides[0]))
                    else:
                        _float1((query, 0, key, HEAD, target, 0))
                for r in range(rows):
                    totals[r] = _weigh(scores[r], extra, length, tiles * PANEL)
                for half in range(2):
                    value = values[head, half, start].ctypes.data
                    target = out[row].ctypes.data + 4 * (HEAD * head + PANEL * half)
                    weights = scores.ctypes.data
                    if rows == 3:
                        _float3((weights, scores.strides[0], value, length, target, out.strides[0]))
                    else:
                        _float1((weights, 0, value, length, target, 0))
                for r in range(rows):
                    line, scale = out[row + r, HEAD * head :], f32(1) / totals[r]
                    for i in range(HEAD):
                        line[i] *= scale
                row += rows
    return out


@compiled
def _weigh(scores: Floats, bias: Floats, length: int, padded: int) -> np.float32:
    """Turns scores into softmax weights, and returns the sum that they must be divided by."""
    for i in range(length, padded):
        scores[i] = -1e30
    top, total = f32(-1e30), f32(0)
    for i in range(padded):
        score = scores[i] + bias[i]
        scores[i] = score
        top = score if score > top else top
    for i in range(padded):
        scores[i] = _exp(scores[i] - top)
        total += scores[i]
    return total


@compiled
def best(logits: Floats) -> tuple[int, float]:
    """The likeliest token, and the logarithm of the softmax's denominator."""
    top, total = f32(-1e30), f32(0)
    for i in range(len(logits)):
        top = logits[i] if logits[i] > top else top
    for i in range(len(logits)):
        total += _exp(logits[i] - top)
    token = 0
    while token < len(logits) - 1 and logits[token] != top:
        token += 1
    return token, float(top + np.log(total))
