"""Cached padding.

Whisper expects 30 s, and fails without the padding. But the padding's frames hardly depend on the
speech, so they are encoded once, and each clip attends to a few that stand for them all. A handful
of frames draw most of the attention, so the choice follows that attention: an even spacing hits
or misses them by luck.
"""

from typing import Literal

import numpy as np

from sylbus.recognizers.whisper.kernels import HEAD, Floats, Integers
from sylbus.recognizers.whisper.layers import Memory
from sylbus.recognizers.whisper.model import Model
from sylbus.recognizers.whisper.tiles import BLOCK

FRAMES = 1500  # Whisper's 30 s
CACHED = 256
FEWEST = 32  # cached frames that a clip attends to
_MAGNET = 0.02  # a frame with this share of the attention is kept even where the clip has speech
_WEIGHT = {"encoder": 0.5, "decoder": 1}  # on noisy speech the encoder does better with less


class Padding:
    """Cached frames, weighted to count as all that follow a clip's own."""

    def __init__(self, model: Model, side: Literal["encoder", "decoder"], spans: Integers) -> None:
        """`spans` holds the number of frames that each of the clip's rows stands for."""
        pull = model["padding.pull"]
        usable = np.flatnonzero((model["padding.places"] >= spans.sum()) | (pull > _MAGNET))
        count = FEWEST + -(len(spans) + FEWEST) % BLOCK  # the rest of a block is free
        chosen, weights = sample(pull[usable], count)
        self._rows, self._cached = usable[chosen], model[f"{side}.padding"]
        counts = weights * model["padding.counts"][self._rows] * _WEIGHT[side]
        self._bias = np.log(np.concatenate([spans, counts]), dtype=np.float32)

    def follow(self, block: int, pairs: Floats) -> Memory:
        """A clip's keys and values in one block, and the padding's after them."""
        both = np.empty((len(self._bias), pairs.shape[1]), np.float32)
        both[: len(pairs)] = pairs
        self._cached[block].take(self._rows, 0, both[len(pairs) :], "clip")  # with no buffer
        return Memory(both, self._bias)


def attention(qkv: Floats, frames: int) -> Floats:
    """How much a block's first `frames` attend to each later one, as a mean over its heads."""
    queries, keys, _ = qkv.reshape(len(qkv), 3, -1, HEAD).transpose(1, 2, 0, 3)
    logits = queries[:, :frames] @ keys.swapaxes(1, 2)
    odds = np.exp(logits - logits.max(axis=2, keepdims=True))
    shares: Floats = (odds / odds.sum(axis=2, keepdims=True)).mean(axis=(0, 1))
    return shares[frames:]


def sample(pull: Floats, count: int) -> tuple[Integers, Floats]:
    """Up to `count` indexes, in order, as dense as the pull is; and how many each stands for."""
    if count >= len(pull):
        return np.arange(len(pull)), np.ones(len(pull), np.float32)
    # The strongest are certain. The rest share what is left of the count, a step of pull each.
    ranked = np.sort(pull)[::-1].astype(np.float64)
    steps = ranked[::-1].cumsum()[::-1][:count] / np.arange(count, 0, -1)
    chances = np.minimum(pull / steps.min(), 1)
    chosen = np.searchsorted(chances.cumsum(), np.arange(count) + 0.5)
    return chosen, (1 / chances[chosen]).astype(np.float32)
