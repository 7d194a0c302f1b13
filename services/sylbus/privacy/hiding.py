"""Replaces chosen words and syllables by the mask, keeping their number and order.

A whole run shares one time and one word, because a digit's length gives it away.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from sylbus.phonetics import Spoken
from sylbus.transcript import Syllable, Word

MASK = "#"


def hide_text(text: str, spans: Iterable[Spoken]) -> str:
    for start, end in sorted({(span.start, span.end) for span in spans}, reverse=True):
        text = text[:start] + MASK + text[end:]
    return text


def hide_words(words: Sequence[Word], indexes: Collection[int]) -> tuple[Word, ...]:
    result = list(words)
    for run in _neighbours(indexes):
        result[run[0] : run[-1] + 1] = [Word(MASK, words[run[0]].start, words[run[-1]].end)] * len(
            run
        )
    return tuple(result)


def hide_syllables(
    syllables: Sequence[Syllable], indexes: Collection[int] | None = None
) -> tuple[Syllable, ...]:
    """Hides all of them unless given indexes."""
    result = list(syllables)
    for run in _neighbours(range(len(result)) if indexes is None else indexes):
        first, last = syllables[run[0]], syllables[run[-1]]
        hidden = Syllable(MASK, first.start, last.end, word=first.word)
        result[run[0] : run[-1] + 1] = [hidden] * len(run)
    return tuple(result)


def _neighbours(indexes: Collection[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    return [[index for _, index in group] for _, group in groups]
