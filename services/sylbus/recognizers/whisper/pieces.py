"""Makes any clip fit for the encoder."""

import numpy as np

from sylbus.recognizers.base import Samples
from sylbus.recognizers.whisper.mel import HOP, RATE

LONGEST_SECONDS = 20
_PAUSE = 20  # hops
_SHORTEST = RATE // 20  # samples; no word is shorter
_SILENCE = 2e-4  # from peak to peak: a few steps of 16-bit audio


def split(clip: Samples) -> list[tuple[float, Samples]]:
    """The clip's audible pieces, each with its offset in seconds, cut where it is quietest."""
    clip, pieces = np.nan_to_num(clip, posinf=1, neginf=-1), []
    start, half = 0, LONGEST_SECONDS * RATE // 2
    while len(clip) - start > 2 * half:
        # Search the second half of the piece, and leave at least two seconds for the next.
        stop = min(start + 2 * half, (len(clip) - 2 * RATE) // HOP * HOP)
        energy = np.square(clip[start + half : stop]).reshape(-1, HOP).sum(axis=1)
        quietest = int(np.convolve(energy, np.ones(_PAUSE), "valid").argmin())
        cut = start + half + (quietest + _PAUSE // 2) * HOP
        pieces.append((start / RATE, clip[start:cut]))
        start = cut
    pieces.append((start / RATE, clip[start:]))
    return [(at, x) for at, x in pieces if len(x) >= _SHORTEST and np.ptp(x) > _SILENCE]
