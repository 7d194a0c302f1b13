"""The two parts that the encoder and the decoder are built from."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sylbus.recognizers.whisper import kernels
from sylbus.recognizers.whisper.kernels import HEAD, Floats, Packed
from sylbus.recognizers.whisper.tiles import BLOCK, PANEL, TILE

Item = TypeVar("Item", bound=np.generic)


class Linear:
    """A quantized matrix and its bias, with the layer normalization before it, if any.

    Its output is as wide as the packed matrix: whole panels, with zeros in the spare columns.
    """

    def __init__(self, weights: Packed, bias: Floats, norm: Floats | None = None) -> None:
        spare = len(weights) * PANEL - len(bias)
        self.weights, self.bias = _frozen(weights), _frozen(np.pad(bias, (0, spare)))
        self.norm = _frozen(np.empty((0, 0), np.float32) if norm is None else norm)

    def __call__(self, x: Floats, *, onto: Floats | None = None, gelu: bool = False) -> Floats:
        """The product, as a new array or added in place `onto` the residual stream."""
        blocks, shape = self.weights.shape[1], (len(x), len(self.bias))
        out = np.empty(shape, np.float32) if onto is None else onto
        _check(x, (len(x), blocks * BLOCK))
        _check(out, shape)
        kernels.linear(x, self.norm, self.weights, self.bias, out, onto is not None, gelu)
        return out


def pack(matrix: Floats) -> Packed:
    """Quantizes [outputs, inputs] weights, zero-filled to whole panels and blocks."""
    matrix = np.pad(matrix, ((0, -len(matrix) % PANEL), (0, -matrix.shape[1] % BLOCK)))
    space = np.empty(matrix.size // (PANEL * BLOCK) * TILE + 64, np.uint8)
    out = space[-space.ctypes.data % 64 :][: len(space) - 64]  # on a cache line's edge
    out = out.reshape(len(matrix) // PANEL, -1, TILE)
    kernels.pack(np.ascontiguousarray(matrix, np.float32), 0, True, out)
    return out


class Memory:
    """One clip's keys and values, quantized like weights, and a bias for each one's logit."""

    def __init__(self, pairs: Floats, bias: Floats) -> None:
        if spare := -len(pairs) % BLOCK:
            pairs = np.pad(pairs, ((0, spare), (0, 0)))
            bias = np.pad(bias, (0, spare), constant_values=-1e9)
        places, width = len(pairs), pairs.shape[1] // 2
        _check(pairs, (len(bias), 2 * width))
        self.bias = bias
        self.keys = np.empty((width // HEAD, places // PANEL, 1, TILE), np.uint8)
        self.values = np.empty((width // PANEL, places // BLOCK, TILE), np.uint8)
        kernels.pack_pairs(pairs, self.keys, self.values)

    def attend(self, queries: Floats) -> Floats:
        """Each row of `queries` begins with one query for each head."""
        _check(queries, (len(queries), max(queries.shape[1], len(self.keys) * HEAD)))
        return kernels.attend(queries, self.keys, self.values, self.bias)


def _frozen(array: NDArray[Item]) -> NDArray[Item]:
    """Read-only like the arrays from disk, or Numba would compile the kernels for each kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def _check(array: Floats, shape: tuple[int, int]) -> None:
    """The kernels work on raw addresses, where a wrong shape would corrupt memory."""
    if array.shape != shape or array.dtype != np.float32 or not array.flags.c_contiguous:
        raise ValueError(f"expected contiguous float32 {shape}, not {array.dtype} {array.shape}")
