"""Keypad tones spell out card numbers, so none may leave in an utterance's sound."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sylbus.audio.pcm import Pcm

_ROWS, _COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)  # hertz: a key is one of each
_WINDOW = 0.0125  # two whole windows fit in the shortest key press, which is 40 ms


@cache
def _basis(sample_rate: int) -> NDArray[np.float32]:
    size = round(_WINDOW * sample_rate)
    phase = np.outer(np.arange(size), _ROWS + _COLUMNS) * (2 * np.pi / sample_rate)
    waves: NDArray[np.float64] = np.hstack([np.cos(phase), np.sin(phase)]) * np.sqrt(2 / size)
    return waves.astype(np.float32)


def erase_keys(samples: Pcm, sample_rate: int) -> None:
    """Silence each key press in place."""
    basis = _basis(sample_rate)
    size = len(basis)
    windows = samples[: len(samples) // size * size].reshape(-1, size)
    sound = windows.astype(np.float32)
    total = np.einsum("ij,ij->i", sound, sound) + 1
    shares = ((sound @ basis) ** 2).reshape(-1, 2, 2, 4).sum(axis=1).max(axis=2) / total[:, None]
    tone = (shares.sum(axis=1) > 0.75) & (shares.min(axis=1) > 0.1)
    for first in np.flatnonzero(tone[:-1] & tone[1:]).tolist():
        samples[max(0, first - 1) * size : (first + 3) * size] = 0
