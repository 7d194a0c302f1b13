"""The interface that every recognizer, built in or plugged in, implements."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError, SylbusError
from sylbus.transcript import Transcript

Samples = NDArray[np.float32]  # mono, from -1 to 1


class RecognizerError(SylbusError):
    """The recognizer failed, crashed or hung on these clips. It can still take others."""


class Recognizer(ABC):
    """Turns clips of speech into transcripts, and remembers nothing between them."""

    sample_rate: int = 16_000  # clips are resampled to this before they arrive
    batch_size: int = 1  # the most clips that are worth decoding together
    live_batch_size: int | None = None  # fewer for live calls, where all wait for the whole batch
    gives_words: bool = True

    @abstractmethod
    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        """One transcript for each clip, in order, timed from the start of its clip."""

    def close(self) -> None:  # noqa: B027 (optional for subclasses)
        """Release processes or connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def to_pcm(clip: Samples) -> bytes:
    """16-bit little-endian samples, as most engines take them."""
    return np.clip(np.rint(clip * 32768), -32768, 32767).astype("<i2").tobytes()


def recognize_each(
    recognizer: Recognizer, clips: Sequence[Samples]
) -> list[Transcript | RecognizerError]:
    """Tries a failed batch again one clip at a time, so that a bad clip loses no other."""
    try:
        return list(recognizer.recognize(clips))
    except RecognizerError as error:
        if len(clips) == 1:
            return [error]
    return [recognize_each(recognizer, [clip])[0] for clip in clips]


class Deadline:
    """How long a recognizer may take before it counts as hung."""

    def __init__(self) -> None:
        setting = os.environ.get("SYLBUS_RECOGNIZER_TIMEOUT") or "30"
        try:
            self._allowance = float(setting)
        except ValueError:
            self._allowance = math.nan
        if not 0 < self._allowance <= 86_400:
            raise InputError(f"SYLBUS_RECOGNIZER_TIMEOUT must be 0 to 86400 seconds, not {setting}")

    def seconds(self, clips: Sequence[Samples], sample_rate: int) -> float:
        return self._allowance + 2 * sum(map(len, clips)) / sample_rate
