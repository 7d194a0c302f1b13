"""The interface that every recognizer, built in or plugged in, implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sylbus.transcript import Transcript

Samples = NDArray[np.float32]  # mono, from -1 to 1


class Recognizer(ABC):
    """Turns clips of speech into transcripts, and remembers nothing between them."""

    sample_rate: int = 16_000  # clips are resampled to this before they arrive
    batch_size: int = 1  # the most clips that are worth decoding together
    gives_words: bool = True

    @abstractmethod
    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        """One transcript for each clip, in order, timed from the start of its clip."""

    def close(self) -> None:  # noqa: B027 (optional for subclasses)
        """Release processes or connections."""
