"""Whisper's encoder, run on the speech alone."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from sylbus.errors import InputError
from sylbus.recognizers.base import Samples
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT, load_model
from sylbus.recognizers.whisper.kernels import Floats
from sylbus.recognizers.whisper.layers import Linear, Memory
from sylbus.recognizers.whisper.mel import log_mel
from sylbus.recognizers.whisper.model import Model
from sylbus.recognizers.whisper.padding import FRAMES, Padding
from sylbus.recognizers.whisper.tiles import BLOCK

MAX_SECONDS = 29


class Encoder:
    """Encodes each clip by itself, at 50 frames a second. `depth` stops after that many blocks."""

    def __init__(self, checkpoint: str | Model = DEFAULT_CHECKPOINT, depth: int | None = None):
        self.model = load_model(checkpoint) if isinstance(checkpoint, str) else checkpoint
        facts = self.model.facts
        self.width: int = facts["d_model"]
        self.n_mels: int = facts["num_mel_bins"]
        self.n_layers: int = facts["encoder_layers"]
        self.fingerprint: str = facts["fingerprint"]  # of the encoder's original weights
        self._convolutions = [self.model.linear(f"encoder.conv{i}") for i in (1, 2)]
        self._blocks = self.model.blocks("encoder", "qkv", "out", "up", "down")[:depth]

    def encode(self, clips: Sequence[Samples], layers: Sequence[int]) -> list[list[Floats]]:
        return [self.encode_mel(log_mel(clip, self.n_mels), layers) for clip in clips]

    def encode_mel(self, mel: Floats, layers: Sequence[int]) -> list[Floats]:
        """The residual stream after each of the given blocks; 0 is before the first."""
        frames = (len(mel) + 1) // 2
        if frames >= FRAMES:
            raise InputError(f"the encoder takes clips of at most {MAX_SECONDS} s")
        x = self._embed(mel)
        kept = {0: x.copy()} if 0 in layers else {}
        blocks = self._run(x, Padding(self.model, "encoder", frames).follow)
        for layer, _ in enumerate(islice(blocks, max(layers)), 1):
            if layer in layers:
                kept[layer] = x.copy()
        return [kept[layer] for layer in layers]

    def encode_whole(self, mel: Floats) -> tuple[Floats, Floats]:
        """Whisper's own way, with nothing cached: each block's keys and values, and the output."""
        x = self._embed(mel)
        blocks = self._run(x, lambda _, pairs: Memory(pairs.copy(), np.zeros(len(x), np.float32)))
        return np.stack(list(blocks)), x

    def _embed(self, mel: Floats) -> Floats:
        x = _convolve(self._convolutions[0], mel, stride=1)
        x = _convolve(self._convolutions[1], x, stride=2)
        x += self.model["encoder.positions"][: len(x)]
        return x

    def _run(self, x: Floats, remember: Callable[[int, Floats], Memory]) -> Iterator[Floats]:
        """Updates `x` in place, yielding each block's keys and values after it."""
        for i, (project, out, up, down) in enumerate(self._blocks):
            qkv, mixed = project(x), np.zeros_like(x)
            remember(i, qkv[:, self.width :]).attend(qkv, mixed)
            out(mixed, onto=x)
            down(up(x, gelu=True), onto=x)
            yield qkv[:, self.width :]


def _convolve(layer: Linear, x: Floats, stride: int) -> Floats:
    """A convolution over three frames. Zeros come before the clip, and more silence after."""
    width = x.shape[1]
    padded = np.concatenate([np.zeros_like(x[:1]), x, x[-1:]])
    windows = np.zeros((-(-len(x) // stride), layer.weights.shape[1] * BLOCK), np.float32)
    for i in range(3):
        windows[:, i * width : (i + 1) * width] = padded[i : i + len(x) : stride]
    return layer(windows, gelu=True)
