"""Whisper's encoder, run on the speech alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sylbus.errors import InputError
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT, load_model
from sylbus.recognizers.whisper.kernels import Floats, Integers, normalize
from sylbus.recognizers.whisper.layers import Linear, Memory
from sylbus.recognizers.whisper.mel import FRAME_SECONDS
from sylbus.recognizers.whisper.merging import merge
from sylbus.recognizers.whisper.model import Model
from sylbus.recognizers.whisper.padding import Padding
from sylbus.recognizers.whisper.tiles import BLOCK

MAX_SECONDS = 29


class Encoded(NamedTuple):
    rows: Floats
    spans: Integers  # how many frames each row stands for

    def frames(self) -> Floats:
        return self.rows.repeat(self.spans, axis=0)


class Encoder:
    """Encodes each clip by itself, at 50 frames a second. `depth` stops after that many blocks."""

    # How far through the blocks frames are joined, and how unlike they may be. Higher limits are
    # faster, and cost nothing on clear speech but over a point of accuracy on indistinct speech.
    joins: Sequence[tuple[float, float]] = ((0, 0.25), (0.34, 0.3))

    def __init__(self, checkpoint: str | Model = DEFAULT_CHECKPOINT, depth: int | None = None):
        self.model = load_model(checkpoint) if isinstance(checkpoint, str) else checkpoint
        facts = self.model.facts
        self.width: int = facts["d_model"]
        self.n_mels: int = facts["num_mel_bins"]
        self.n_layers: int = facts["encoder_layers"]
        self.fingerprint: str = facts["fingerprint"]  # of the encoder's original weights
        self._convolutions = [self.model.linear(f"encoder.conv{i}") for i in (1, 2)]
        self._blocks = self.model.blocks("encoder", "qkv", "out", "up", "down")[:depth]
        self._limits = {int(share * self.n_layers): limit for share, limit in self.joins}

    def encode(self, mel: Floats, layers: Sequence[int]) -> list[Encoded]:
        """The residual stream after each of the given blocks, counting from 1."""
        if (len(mel) + 1) // 2 > MAX_SECONDS / FRAME_SECONDS:
            raise InputError(f"the encoder takes clips of at most {MAX_SECONDS} s")
        x, kept = self._embed(mel), {}
        spans = np.ones(len(x), np.int64)
        padding = Padding(self.model, "encoder", spans)
        for i, (project, out, up, down) in enumerate(self._blocks[: max(layers)]):
            qkv = project(x)
            out(padding.follow(i, qkv[:, self.width :]).attend(qkv), onto=x)
            if limit := self._limits.get(i):
                x, spans = merge(x, spans.copy(), normalize(x, up.norm), limit)
                padding = Padding(self.model, "encoder", spans)
            down(up(x, gelu=True), onto=x)
            if i + 1 in layers:
                kept[i + 1] = Encoded(x.copy(), spans)
        return [kept[layer] for layer in layers]

    def encode_whole(self, mel: Floats) -> tuple[list[Floats], Floats]:
        """Whisper's own way: each block's queries, keys and values, and the output."""
        x, projections = self._embed(mel), []
        for project, out, up, down in self._blocks:
            projections.append(qkv := project(x))
            memory = Memory(qkv[:, self.width :].copy(), np.zeros(len(x), np.float32))
            out(memory.attend(qkv), onto=x)
            down(up(x, gelu=True), onto=x)
        return projections, x

    def _embed(self, mel: Floats) -> Floats:
        x = _convolve(self._convolutions[0], mel, stride=1)
        x = _convolve(self._convolutions[1], x, stride=2)
        x += self.model["encoder.positions"][: len(x)]
        return x


def _convolve(layer: Linear, x: Floats, stride: int) -> Floats:
    """A convolution over three frames. Zeros come before the clip, and more silence after."""
    width = x.shape[1]
    padded = np.concatenate([np.zeros_like(x[:1]), x, x[-1:]])
    windows = np.zeros((-(-len(x) // stride), layer.weights.shape[1] * BLOCK), np.float32)
    for i in range(3):
        windows[:, i * width : (i + 1) * width] = padded[i : i + len(x) : stride]
    return layer(windows, gelu=True)
