"""A labelled call or phrase, and how its text becomes utterances."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import normalize

from sylbus.errors import InputError
from sylbus.transcript import Transcript

if TYPE_CHECKING:
    from sylbus.phonetics import Lexicon

OTHER = "other"

# A line is an utterance. One that nobody could say in a breath is cut, as a live call would be.
_LONGEST = 60  # words
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    topic: str | None = None
    text: str | None = None
    audio: Path | None = None
    channel: int | None = None
    start: float | None = None
    end: float | None = None
    group: str | None = None  # examples of one group always share a fold
    split: str | None = None
    transcripts: Sequence[Transcript] | None = None  # what a recognizer heard in the audio

    def utterances(self, lexicon: "Lexicon | None" = None) -> Iterator[Transcript]:
        """What was heard if that is known, or else what was written."""
        if self.transcripts is not None:
            return iter(self.transcripts)
        if self.text is None:
            raise InputError(f"example {self.id} has no text and no decoded audio")
        return text_transcripts(self.text, lexicon)


def first_spelling(topic: str, seen: dict[str, str]) -> str:
    """So that "Lost card", "lost_card" and "lost card." are one topic."""
    topic = " ".join(normalize("NFKC", topic).split())
    return seen.setdefault(re.sub("[_-]", " ", topic.casefold().rstrip(".")), topic)


def text_transcripts(text: str, lexicon: "Lexicon | None" = None) -> Iterator[Transcript]:
    """Written text as if it were spoken, one utterance after another from time 0."""
    from sylbus.phonetics import transcript_from_text

    clock = 0.0
    for line in text_lines(text):
        transcript = transcript_from_text(line, clock, lexicon=lexicon)
        if transcript.syllables:
            clock = transcript.syllables[-1].end
            yield transcript


def text_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if len(line.split()) <= _LONGEST:
            yield line
            continue
        for sentence in _SENTENCE_END.split(line):
            words = sentence.split()
            for first in range(0, len(words), _LONGEST):
                yield " ".join(words[first : first + _LONGEST])


def span(transcript: Transcript) -> tuple[float, float]:
    """When the first syllable starts and the last one ends."""
    syllables = transcript.syllables
    return (syllables[0].start, syllables[-1].end) if syllables else (0.0, 0.0)
