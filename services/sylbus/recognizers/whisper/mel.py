"""Whisper's log-mel front end, at a fixed loudness."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sylbus.recognizers.base import Samples
from sylbus.recognizers.whisper.kernels import Floats, Integers, compiled, f32

RATE = 16_000
WINDOW, HOP = 400, 160
FRAME_SECONDS = 2 * HOP / RATE  # the encoder halves the rate of the spectrogram
TAIL_SECONDS = 0.25  # silence that every clip is given, so that its last word ends
# Whisper's floor, and so its padding, lies 80 dB under the clip's peak. With the peak pinned
# here, the padding is the same for every clip.
PEAK = 1.0

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def log_mel(samples: Samples, n_mels: int = 80) -> Floats:
    """Two rows for each encoder frame of the clip and its silent tail."""
    rows = 2 * -(-(len(samples) + int(TAIL_SECONDS * RATE)) // (2 * HOP))
    padded = np.zeros((rows - 1) * HOP + WINDOW, np.float32)
    padded[WINDOW // 2 : WINDOW // 2 + len(samples)] = samples
    spectrum = np.fft.rfft(sliding_window_view(padded, WINDOW)[::HOP] * _HANN)
    level = np.log10(_band_power(spectrum, *_filters(n_mels)))
    return np.ascontiguousarray((np.maximum(level - level.max(), -8) + PEAK + 4) / 4, np.float32)


def loud_rows(mel: Floats, decibels: float, share: float) -> Integers:
    """Those within `decibels` of the peak, and a `share` of the way up to it from the noise."""
    level = mel.max(axis=1)  # one unit is 40 dB
    heard, peak = np.sort(level[level > mel.min()]), level.max()
    noise = heard[len(heard) // 20] if len(heard) else peak
    return np.flatnonzero(level >= max(peak - decibels / 40, noise + share * (peak - noise)))


@compiled
def _band_power(
    spectrum: NDArray[np.complexfloating], bins: Integers, weights: Floats, edges: Integers
) -> Floats:
    """A sparse product: a dense one would wake the BLAS thread pool."""
    out = np.empty((len(spectrum), len(edges) - 1), f32)
    for row, line in enumerate(spectrum):
        for band in range(len(edges) - 1):
            total = f32(1e-20)
            for i in range(edges[band], edges[band + 1]):
                value = line[bins[i]]
                total += weights[i] * (value.real * value.real + value.imag * value.imag)
            out[row, band] = total
    return out


@cache
def _filters(n_mels: int) -> tuple[Integers, Floats, Integers]:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mels)."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, n_mels + 2)[:, None]
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    bank = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    bands, bins = np.nonzero(bank > 0)
    weights = (bank * 2 / (high - low))[bands, bins].astype(np.float32)
    return bins, weights, np.searchsorted(bands, np.arange(n_mels + 1))
