"""From the decoder's tokens to words with confidences and times."""

import codecs
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sylbus.phonetics import Lexicon
from sylbus.recognizers.whisper.kernels import Floats
from sylbus.recognizers.whisper.mel import HOP, RATE, loud_rows
from sylbus.transcript import Syllable, Transcript, Word

Doubles = NDArray[np.float64]


def before_loop(tokens: Sequence[int]) -> int:
    """How many tokens to keep of a text that never ended: a phrase that repeats is kept once."""
    kept = len(tokens)
    for period in range(1, len(tokens) // 2 + 1):
        end = len(tokens)
        while end > period and tokens[end - 1] == tokens[end - 1 - period]:
            end -= 1
        if len(tokens) - end >= period:
            kept = min(kept, end)
    return kept


class Wording:
    """A text, its spoken words and their phones, before they have times."""

    def __init__(self, tokens: list[bytes], probabilities: list[float], lexicon: Lexicon) -> None:
        # A character may span tokens, and then belongs to the last of them.
        parts = list(map(codecs.getincrementaldecoder("utf-8")("ignore").decode, tokens))
        text, ends = "".join(parts), np.cumsum([len(part) for part in parts])
        self.text = text.strip()
        self.words: list[tuple[str, tuple[str, ...], float]] = []
        for spoken in lexicon.spoken_spans(text):
            first, last = np.searchsorted(ends, [spoken.start, spoken.end - 1], "right")
            confidence = min(probabilities[first : last + 1])
            self.words.append((spoken.word, lexicon.syllables(spoken.word), confidence))
        self.phones = [p for _, said, _ in self.words for phones in said for p in phones.split()]

    def timed(
        self, starts: Doubles, ends: Doubles, duration: float, heard: Floats | None = None
    ) -> Transcript:
        """From each phone's times and, with a head, the probability that it gave the phone."""
        starts, ends = starts.clip(max=duration), ends.clip(max=duration)
        words, syllables, done, now = [], [], 0, 0.0
        for index, (word, said, confidence) in enumerate(self.words):
            sizes = [phones.count(" ") + 1 for phones in said]
            began = float(starts[done]) if said else now
            if said and heard is not None:
                confidence = (confidence + float(heard[done : done + sum(sizes)].mean())) / 2
            for phones, size in zip(said, sizes, strict=True):
                now = float(ends[done + size - 1])
                syllables.append(Syllable(phones, float(starts[done]), now, confidence, index))
                done += size
            words.append(Word(word, began, now, confidence))
        return Transcript(self.text, tuple(words), tuple(syllables))


def estimate_times(mel: Floats, phones: int) -> tuple[Doubles, Doubles]:
    """Without a head: each phone gets an equal share of the frames that are loud."""
    loud = loud_rows(mel, 36, 0.2)
    edges = np.linspace(0, len(loud), phones + 1)
    times = np.interp(edges, np.arange(len(loud) + 1), [*loud, loud[-1] + 1]) * HOP / RATE
    return times[:-1], times[1:]
