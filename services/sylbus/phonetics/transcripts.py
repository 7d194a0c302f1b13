"""Builds transcripts from what word recognizers and text files give."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from sylbus.phonetics.lexicon import Lexicon, load_lexicon
from sylbus.transcript import Syllable, Transcript, Word

_SECONDS_PER_PHONE = 0.08  # in ordinary conversation


def transcript_from_text(
    text: str,
    start: float = 0.0,
    end: float | None = None,
    *,
    confidence: float = 1.0,
    lexicon: Lexicon | None = None,
) -> Transcript:
    """Times are estimates: each phone gets an equal share of the span."""
    lexicon = lexicon or load_lexicon()
    return _build(text, [(lexicon.spoken_words(text), start, end, confidence)], lexicon)


def transcript_from_words(
    words: Iterable[Word], *, text: str | None = None, lexicon: Lexicon | None = None
) -> Transcript:
    """From timed words as they are written; "$25" shares its time among three spoken words."""
    lexicon = lexicon or load_lexicon()
    written = [word for word in words if word.text.strip()]
    joined = " ".join(word.text.strip() for word in written)
    ends = list(accumulate(len(word.text.strip()) + 1 for word in written))
    # Read as one text, since "$3 million" is said in another order than it is written.
    runs: list[tuple[list[str], int, int]] = []
    for spoken in lexicon.spoken_spans(joined):
        first, last = bisect_right(ends, spoken.start), bisect_right(ends, spoken.end - 1)
        if runs and first <= runs[-1][2]:
            runs[-1][0].append(spoken.word)
            runs[-1] = (runs[-1][0], runs[-1][1], last)
        else:
            runs.append(([spoken.word], first, last))
    timed = [(said, written[a].start, written[b].end, written[a].confidence) for said, a, b in runs]
    return _build(joined if text is None else text, timed, lexicon)


def _build(
    text: str, runs: Sequence[tuple[list[str], float, float | None, float]], lexicon: Lexicon
) -> Transcript:
    words: list[Word] = []
    syllables: list[Syllable] = []
    for said, start, end, confidence in runs:
        sounds = [lexicon.syllables(word) for word in said]
        total = sum(phones.count(" ") + 1 for sound in sounds for phones in sound)
        end = start + total * _SECONDS_PER_PHONE if end is None else max(start, end)
        step = (end - start) / max(total, 1)
        now, done = start, 0
        for word, sound in zip(said, sounds, strict=True):
            began = now
            for phones in sound:
                done += phones.count(" ") + 1
                before, now = now, end if done == total else start + done * step
                syllables.append(Syllable(phones, before, now, confidence, len(words)))
            words.append(Word(word, began, now if total else end, confidence))
    return Transcript(text, tuple(words), tuple(syllables))
