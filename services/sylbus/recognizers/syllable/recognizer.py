"""The `syllable` recognizer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sylbus.errors import InputError
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.recognizers.syllable.adapted import AdaptedEncoder
from sylbus.recognizers.syllable.head import BLANK, CLASSES, FRAME_SECONDS, Floats, load_head
from sylbus.recognizers.syllable.search import SyllableSearch
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT
from sylbus.recognizers.whisper.mel import log_mel, loud_rows
from sylbus.recognizers.whisper.pieces import split
from sylbus.transcript import Syllable, Transcript

PACE = 1.5
_LEAD, _TAIL = 6, 12  # rows of 10 ms; the quiet beyond them is taken as blank, unheard
_SURELY_NOT = -30


class SyllableRecognizer(Recognizer):
    """`language_model` is a syllable n-gram model, to use in place of the shipped trigram.

    The encoder takes nearly all the time, so it hears the speech at `pace` times its speed.
    """

    gives_words = False
    batch_size, live_batch_size = 16, 6  # batches save trips between processes, not arithmetic

    def __init__(
        self, language_model: Path | str | None = None, *, threads: int = 1, pace: float = PACE
    ) -> None:
        if not 1 <= pace <= 2:
            raise InputError(f"the pace must be from 1 to 2, not {pace}")
        self._search, self._encoder = SyllableSearch(language_model), AdaptedEncoder()
        if (head := load_head(self._encoder.fingerprint, adapted=True)) is None:
            raise InputError(f"this copy of {DEFAULT_CHECKPOINT} does not have its usual weights")
        self._encoder.adapt(head.adapters)
        self._head, self._pace = head, pace
        self._threads = max(threads, 1)  # each clip is decoded by itself, on one of them
        self._pool = ThreadPoolExecutor(self._threads)
        # Loads the compiled code now, so that the first call does not wait for it.
        self._search.decode(self.log_probs(np.ones(1, np.float32)), 0)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        each = self._pool.map if self._threads > 1 else map
        return list(each(self._transcribe, clips))

    def log_probs(self, clip: Samples) -> Floats:
        """The head's frames, which are `pace` times as far apart as Whisper's."""
        mel = log_mel(clip, self._encoder.n_mels)
        rows = (np.arange(int(len(mel) / self._pace) // 2 * 2) * self._pace).astype(np.intp)
        loud = loud_rows(mel, 44, 0.12)
        first, last = np.searchsorted(rows, [loud[0] - _LEAD, loud[-1] + _TAIL]) // 2
        states = self._encoder.encode(mel[rows[2 * first : 2 * last]], self._head.layers)
        log_probs = np.full((last, CLASSES), _SURELY_NOT, np.float32)
        log_probs[:first, BLANK] = 0
        log_probs[first:] = self._head.log_probs([state.frames() for state in states])
        return log_probs

    def close(self) -> None:
        self._pool.shutdown()

    def _transcribe(self, clip: Samples) -> Transcript:
        syllables: list[Syllable] = []
        for offset, piece in split(clip):
            duration, step = len(piece) / self.sample_rate, FRAME_SECONDS * self._pace
            found = self._search.decode(self.log_probs(piece), duration, step)
            syllables += Transcript(syllables=found).shifted(offset).syllables
        return Transcript(syllables=tuple(syllables))
