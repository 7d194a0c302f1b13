"""The two parts that the encoder and the decoder are built from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sylbus.recognizers.whisper import kernels
from sylbus.recognizers.whisper.kernels import HEAD, Floats, Integers
from sylbus.recognizers.whisper.simd import BLOCK, PANEL, WEIGHT_NORM, WEIGHT_PEAK


@dataclass(frozen=True, slots=True)
class Linear:
    """A quantized matrix and its bias, with the layer normalization before it, if any."""

    weights: NDArray[np.uint8]
    bias: Floats
    norm: Floats | None = None

    def __call__(self, x: Floats, *, onto: Floats | None = None, gelu: bool = False) -> Floats:
        """The product, as a new array or added in place `onto` the residual stream."""
        assert x.shape[1] == self.weights.shape[1] * BLOCK and x.flags.c_contiguous
        if self.norm is not None:
            x = kernels.normalize(x, self.norm)
        out = np.empty((len(x), len(self.bias)), np.float32) if onto is None else onto
        kernels.linear(x, self.weights, self.bias, out, onto is not None, gelu)
        return out


def pack(matrix: Floats) -> NDArray[np.uint8]:
    """Quantizes [outputs, inputs] weights, zero-filled to whole panels and blocks."""
    matrix = np.pad(matrix, ((0, -len(matrix) % PANEL), (0, -matrix.shape[1] % BLOCK)))
    blocks = matrix.reshape(len(matrix) // PANEL, PANEL, -1, BLOCK).swapaxes(1, 2)
    scales = np.maximum(
        np.abs(blocks).max(axis=3) / WEIGHT_PEAK,
        np.linalg.norm(blocks, axis=3) / WEIGHT_NORM + 1e-20,
    ).astype(np.float32, order="C")
    whole = (np.rint(blocks / scales[..., None]) + WEIGHT_PEAK).astype(np.uint8)
    pairs = whole.reshape(*scales.shape, -1, 2).swapaxes(2, 3).reshape(*scales.shape[:2], -1)
    return np.concatenate([pairs, scales.view(np.uint8)], axis=2)


class Memory:
    """Keys and values to attend to: one stretch of places for each clip."""

    def __init__(self, width: int, lengths: list[int]) -> None:
        tiles = [-(-length // PANEL) for length in lengths]
        self.starts = PANEL * np.cumsum([0, *tiles[:-1]])
        self.keys = np.zeros((width // HEAD, sum(tiles), HEAD, PANEL), np.float32)
        self.values = np.empty((width // HEAD, 2, sum(tiles) * PANEL, PANEL), np.float32)
        self.bias = np.zeros(sum(tiles) * PANEL, np.float32)  # added to each place's logit

    def write(self, pairs: Floats, places: Integers) -> None:
        kernels.remember(pairs, places, self.keys, self.values)

    def fill(self, clip: int, pairs: Floats, padding: Floats, weight: float) -> None:
        """A clip's own frames, then cached ones that each count as `weight` frames."""
        places = self.starts[clip] + np.arange(len(pairs) + len(padding))
        self.write(pairs, places[: len(pairs)])
        self.write(padding, places[len(pairs) :])
        self.bias[places[len(pairs) :]] = np.log(weight)

    def attend(self, queries: Floats, spans: Integers) -> Floats:
        return kernels.attend(queries, spans, self.keys, self.values, self.bias)
