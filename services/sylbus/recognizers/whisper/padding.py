"""Cached padding.

Whisper expects 30 s, and fails without the padding. But the padding's frames hardly depend on the
speech, so they are encoded once, and each clip attends to a few that stand for them all.
"""

from typing import Literal

import numpy as np

from sylbus.recognizers.whisper.kernels import Floats
from sylbus.recognizers.whisper.layers import Memory
from sylbus.recognizers.whisper.model import Model
from sylbus.recognizers.whisper.tiles import BLOCK

FRAMES = 1500  # Whisper's 30 s
FEWEST = {"encoder": 32, "decoder": 128}  # cached frames that a clip attends to
STRIDE = 4  # one frame in this many is cached


class Padding:
    """Evenly spaced cached frames, weighted to count as all that follow a clip's own."""

    def __init__(self, model: Model, side: Literal["encoder", "decoder"], frames: int) -> None:
        count = FEWEST[side] + -(frames + FEWEST[side]) % BLOCK  # the rest of a block is free
        first = max(frames, model.facts["reference_frames"])  # never the reference's own speech
        places = first + (np.arange(count) + 0.5) * (FRAMES - first) / count
        self._places = (places // STRIDE).astype(int)
        self._cached = model[f"{side}.padding"]
        self._bias = np.zeros(frames + count, np.float32)
        self._bias[frames:] = np.log((FRAMES - frames) / count)

    def follow(self, block: int, pairs: Floats) -> Memory:
        """A clip's keys and values in one block, and the padding's after them."""
        both = np.empty((len(self._bias), pairs.shape[1]), np.float32)
        both[: len(pairs)] = pairs
        self._cached[block].take(self._places, 0, both[len(pairs) :], "clip")  # with no buffer
        return Memory(both, self._bias)
