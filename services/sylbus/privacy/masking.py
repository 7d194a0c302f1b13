"""Masks an utterance at once, knowing only a little about the speaker's last few."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from sylbus.phonetics import spoken_spans
from sylbus.privacy.sounds import find_digit_sounds, has_cue_sound
from sylbus.privacy.suspicion import Suspicion
from sylbus.privacy.words import find_digits, has_cue
from sylbus.transcript import Syllable, Transcript, Utterance, Word

MASK = "#"
_MEMORY = 4  # for how many utterances a cue, or masked digits, raise suspicion
_AMOUNT = re.compile(r"[$€£¥]\d{1,7}(,\d{3}){0,2}(\.\d\d?)?|\d{1,3}(\.\d+)?%|\d\d?:\d\d")
_PAUSE = re.compile(r"[,.;?!…]")


def mask_digits(utterance: Utterance, state: bytes) -> tuple[Utterance, bytes]:
    """The utterance with its runs of digits masked, and the state for the channel's next one.

    Start each channel with b"". The state is two countdowns and holds nothing of what was said.
    Words and syllables keep their number and order.
    """
    reading, cued = state or (0, 0)
    suspicion = Suspicion.READING if reading else Suspicion.CUED if cued else Suspicion.NONE
    heard = utterance.transcript
    if heard.words or heard.text:
        masked = _mask_words(heard, suspicion)
        cue = has_cue([word.text for word in heard.words] or heard.text.lower().split())
    elif heard.syllables:
        sounds = [syllable.phones for syllable in heard.syllables]
        hidden = find_digit_sounds(sounds, suspicion)
        masked = replace(heard, syllables=_hide_syllables(heard.syllables, hidden))
        cue = has_cue_sound(sounds)
    else:
        masked, cue = heard, False

    found = masked != heard
    if heard.alternative:
        # Its times need not agree with the words', so it goes whole wherever digits are known.
        sounds = [syllable.phones for syllable in heard.alternative]
        hidden = set(range(len(sounds))) if found else find_digit_sounds(sounds, suspicion)
        masked = replace(masked, alternative=_hide_syllables(heard.alternative, hidden))
    if heard.text or heard.words or heard.syllables:
        reading = _MEMORY if found else max(reading - 1, 0)
        cued = _MEMORY if cue else max(cued - 1, 0)
    return replace(utterance, transcript=masked), bytes((reading, cued))


def _mask_words(heard: Transcript, suspicion: Suspicion) -> Transcript:
    text = heard.text
    spans = spoken_spans(text)
    written = [span.word for span in spans]
    pauses = {i for i, span in enumerate(spans) if _PAUSE.match(text, span.end)}
    amounts = {i for i, span in enumerate(spans) if _AMOUNT.fullmatch(text[span.start : span.end])}
    in_text = find_digits(written, pauses, amounts, suspicion)
    words = [word.text for word in heard.words]
    # A plugged-in recognizer may spell its words otherwise than its text reads.
    in_words = in_text if words == written else find_digits(words, (), (), suspicion)
    if words != written and (in_text or in_words):
        in_text = find_digits(written, pauses, amounts, Suspicion.READING)
        in_words = find_digits(words, (), (), Suspicion.READING)
        in_words |= {i for i, word in enumerate(words) if any(map(str.isdigit, word))}
    if not in_text and not in_words:
        return heard

    for start, end in sorted({(spans[i].start, spans[i].end) for i in in_text}, reverse=True):
        text = text[:start] + MASK + text[end:]
    hidden_words = list(heard.words)
    for run in _neighbours(in_words):
        hidden = Word(MASK, heard.words[run[0]].start, heard.words[run[-1]].end)
        hidden_words[run[0] : run[-1] + 1] = [hidden] * len(run)
    in_syllables = {
        i for i, s in enumerate(heard.syllables) if s.word is None or s.word in in_words
    }
    syllables = _hide_syllables(heard.syllables, in_syllables)
    return replace(heard, text=text, words=tuple(hidden_words), syllables=syllables)


def _hide_syllables(syllables: Sequence[Syllable], indexes: set[int]) -> tuple[Syllable, ...]:
    """A whole run shares one time and one word, because a digit's length gives it away."""
    result = list(syllables)
    for run in _neighbours(indexes):
        first, last = syllables[run[0]], syllables[run[-1]]
        hidden = Syllable(MASK, first.start, last.end, word=first.word)
        result[run[0] : run[-1] + 1] = [hidden] * len(run)
    return tuple(result)


def _neighbours(indexes: Collection[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    return [[index for _, index in group] for _, group in groups]
