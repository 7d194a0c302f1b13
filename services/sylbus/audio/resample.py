"""Changes of sample rate, through FFmpeg's resampler."""

from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from sylbus.audio.pcm import Pcm

if TYPE_CHECKING:
    from av import AudioFrame


def working_rate(source_rate: int) -> int:
    """Telephone audio stays at 8 kHz, which halves the work; no recognizer hears above 16 kHz."""
    return 8000 if source_rate <= 8000 else 16_000


def samples_of(frame: "AudioFrame") -> Pcm:
    """A 16-bit frame's interleaved samples."""
    return cast(Pcm, frame.to_ndarray()[0])


class Resampler:
    """Resamples one channel piece by piece. The result does not depend on the pieces' sizes."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        import av

        self._from_rate = from_rate
        self._frame = av.AudioFrame.from_ndarray
        self._resampler = av.AudioResampler("s16", "mono", to_rate)

    def __call__(self, samples: Pcm, last: bool = False) -> Pcm:
        frames = []
        if len(samples):
            frame = self._frame(np.ascontiguousarray(samples)[None], "s16", "mono")
            frame.sample_rate = self._from_rate
            frames += self._resampler.resample(frame)
        if last:
            frames += self._resampler.resample(None)
        return np.concatenate([samples[:0], *map(samples_of, frames)])


def prepare(samples: Pcm, from_rate: int, to_rate: int) -> NDArray[np.float32]:
    """One channel's 16-bit samples as a recognizer takes them: from -1 to 1, at its own rate."""
    if from_rate != to_rate:
        samples = Resampler(from_rate, to_rate)(samples, last=True)
    return samples.astype(np.float32) / np.float32(32768)
