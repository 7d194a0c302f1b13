"""What was said: the records that every stage passes on."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Word:
    """One word as it is spoken: lower case, with numbers spelled out."""

    text: str
    start: float
    end: float
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Syllable:
    phones: str  # ARPAbet without stress, as "K AA R"
    start: float
    end: float
    confidence: float = 1.0
    word: int | None = None  # index into Transcript.words, where there are words


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str = ""  # as written, for people: "It costs $25."; empty without words
    words: tuple[Word, ...] = ()
    syllables: tuple[Syllable, ...] = ()
    # A word recognizer's second opinion: syllables decoded straight from the sound.
    alternative: tuple[Syllable, ...] = ()

    def shifted(self, seconds: float) -> "Transcript":
        """The same transcript with every time moved, from clip time to call time."""

        def move(syllables: tuple[Syllable, ...]) -> tuple[Syllable, ...]:
            return tuple(
                Syllable(s.phones, s.start + seconds, s.end + seconds, s.confidence, s.word)
                for s in syllables
            )

        words = (Word(w.text, w.start + seconds, w.end + seconds, w.confidence) for w in self.words)
        return replace(
            self,
            words=tuple(words),
            syllables=move(self.syllables),
            alternative=move(self.alternative),
        )


@dataclass(frozen=True, slots=True)
class Utterance:
    """One stretch of one speaker's speech. Times are seconds from the start of the call."""

    call: str
    channel: int
    sequence: int  # counts from 0 on each channel
    start: float
    end: float
    transcript: Transcript
