"""When each phone of a known string was said: CTC forced alignment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.recognizers.syllable.head import BLANK, COLUMNS, FRAME_SECONDS, Floats

# CTC marks a phone with a spike and leaves blanks around it. A phone takes up to this many
# seconds of the blanks before and after its spike; what is left of them is a pause.
_BEFORE, _AFTER = 0.03, 0.08
_LAG = 0.019  # spikes come late, by flite's own phone times; under a frame, so no phone vanishes


@dataclass(frozen=True, slots=True)
class Alignment:
    """One value for each phone. Times are seconds, and may reach into the encoder's silent tail."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    scores: Floats  # the phone's probability at its best frame
    fit: float  # log-probability per phone below the best free path: 0 at best


def align(
    log_probs: Floats, phones: Sequence[str], frame_seconds: float = FRAME_SECONDS
) -> Alignment | None:
    """None if there are no phones, or too few frames to hold them."""
    if not 0 < len(phones) <= len(log_probs):
        return None
    total, firsts, lasts, peaks = _best_path(log_probs, np.array([COLUMNS[p] for p in phones]))
    if total == -np.inf:
        return None
    starts, ends = firsts * frame_seconds - _LAG, (lasts + 1) * frame_seconds - _LAG
    meeting = ends[:-1] + (starts[1:] - ends[:-1]) * _AFTER / (_BEFORE + _AFTER)
    starts = np.maximum(starts - _BEFORE, np.append(0, meeting))
    ends = np.minimum(ends + _AFTER, np.append(meeting, len(log_probs) * frame_seconds))
    fit = (total - float(log_probs.max(axis=1).sum())) / len(phones)
    return Alignment(starts, ends, np.exp(peaks), min(fit, 0.0))


@njit(cache=True, nogil=True)
def _best_path(
    log_probs: Floats, columns: NDArray[np.int64]
) -> tuple[float, NDArray[np.int64], NDArray[np.int64], Floats]:
    """The path's log-probability, and each phone's first frame, last frame and best score."""
    frames, count = len(log_probs), len(columns)
    # State 2i is the blank before phone i, and 2i + 1 is the phone.
    scores = np.full(2 * count + 1, -np.inf)
    scores[0] = 0
    moves = np.zeros((frames, len(scores)), np.int8)
    for frame in range(frames):
        lowest = max(0, 2 * (count - frames + frame) + 1)  # from below, the end is out of reach
        for state in range(min(2 * count, 2 * frame + 1), lowest - 1, -1):
            phone, best, move = state // 2, scores[state], 0
            if state > 0 and scores[state - 1] > best:
                best, move = scores[state - 1], 1
            may_skip = state % 2 and phone > 0 and columns[phone] != columns[phone - 1]
            if may_skip and scores[state - 2] > best:
                best, move = scores[state - 2], 2
            scores[state] = best + log_probs[frame, columns[phone] if state % 2 else BLANK]
            moves[frame, state] = move
    state = 2 * count - (scores[-2] > scores[-1])
    total = scores[state]
    firsts, lasts = np.zeros(count, np.int64), np.zeros(count, np.int64)
    peaks = np.full(count, -np.inf, np.float32)
    for frame in range(frames - 1, -1, -1):
        if state % 2:
            phone = state // 2
            firsts[phone], lasts[phone] = frame, max(frame, lasts[phone])
            peaks[phone] = max(peaks[phone], log_probs[frame, columns[phone]])
        state -= moves[frame, state]
    return total, firsts, lasts, peaks
