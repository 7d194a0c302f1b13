"""Whisper's encoder, tuned to hear phones in hurried telephone speech."""

from collections.abc import Sequence

import numpy as np

from sylbus.recognizers.syllable.head import Floats
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.layers import Linear, pack
from sylbus.recognizers.whisper.tiles import BLOCK


class AdaptedEncoder(Encoder):
    joins = Encoder.joins[:1]  # hurried speech has fewer frames to spare

    def adapt(self, factors: Sequence[tuple[Floats, Floats]]) -> None:
        """Adds a low-rank product to each matrix of the blocks, so it costs nothing afterwards."""
        pairs = iter(factors)
        self._blocks = [[_add(layer, *next(pairs)) for layer in block] for block in self._blocks]


def _add(layer: Linear, left: Floats, right: Floats) -> Linear:
    # The product with the identity reads the quantized matrix back.
    matrix = Linear(layer.weights, 0 * layer.bias)(np.eye(right.shape[1], dtype=np.float32))
    # Through the kernels, because a dense product would wake the BLAS thread pool.
    spare = ((0, 0), (0, -len(right) % BLOCK))
    Linear(pack(left), 0 * layer.bias)(np.pad(right.T.copy(), spare), onto=matrix)
    return Linear(pack(matrix.T), layer.bias, layer.norm)
