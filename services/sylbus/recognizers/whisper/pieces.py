"""Cuts a clip that is too long for one pass."""

import numpy as np

from sylbus.recognizers.base import Samples
from sylbus.recognizers.whisper.mel import HOP, RATE

LONGEST_SECONDS = 20
_PAUSE = 20  # hops


def split(clip: Samples) -> list[tuple[float, Samples]]:
    """Pieces that cover the clip, each with its offset in seconds, cut where it is quietest."""
    pieces = []
    start, half = 0, LONGEST_SECONDS * RATE // 2
    while len(clip) - start > 2 * half:
        # Search the second half of the piece, and leave at least two seconds for the next.
        stop = min(start + 2 * half, (len(clip) - 2 * RATE) // HOP * HOP)
        energy = np.square(clip[start + half : stop]).reshape(-1, HOP).sum(axis=1)
        quietest = int(np.convolve(energy, np.ones(_PAUSE), "valid").argmin())
        cut = start + half + (quietest + _PAUSE // 2) * HOP
        pieces.append((start / RATE, clip[start:cut]))
        start = cut
    return [*pieces, (start / RATE, clip[start:])]
