"""The `syllable` recognizer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sylbus.errors import InputError
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.recognizers.syllable.head import DATA, Floats, Head
from sylbus.recognizers.syllable.search import SyllableSearch
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.pieces import split
from sylbus.transcript import Syllable, Transcript


class SyllableRecognizer(Recognizer):
    """`language_model` is a syllable n-gram model, to use in place of the shipped trigram."""

    gives_words = False

    def __init__(
        self,
        language_model: Path | str | None = None,
        *,
        threads: int = 1,
        head: Path = DATA / "fast.safetensors",
    ) -> None:
        self._search, self._head = SyllableSearch(language_model), Head(head)
        self._encoder = Encoder(self._head.checkpoint, depth=max(self._head.layers))
        if self._encoder.fingerprint != self._head.fingerprint:
            raise InputError(f"{self._head.checkpoint} has other weights than {head} was made for")
        self.batch_size = threads  # each clip is decoded by itself, on one thread
        self._pool = ThreadPoolExecutor(threads)
        # Loads the compiled code now, so that the first call does not wait for it.
        self._transcribe(np.ones(1, np.float32))

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        each = self._pool.map if self.batch_size > 1 else map
        return list(each(self._transcribe, clips))

    def log_probs(self, clip: Samples) -> Floats:
        return self._head.log_probs(self._encoder.encode([clip], self._head.layers)[0])

    def close(self) -> None:
        self._pool.shutdown()

    def _transcribe(self, clip: Samples) -> Transcript:
        syllables: list[Syllable] = []
        for offset, piece in split(np.nan_to_num(clip, posinf=1, neginf=-1)):
            if piece.any():
                found = self._search.decode(self.log_probs(piece), len(piece) / self.sample_rate)
                syllables += Transcript(syllables=found).shifted(offset).syllables
        return Transcript(syllables=tuple(syllables))
