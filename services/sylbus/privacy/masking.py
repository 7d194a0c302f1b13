"""Masks an utterance at once, knowing only a little about the speaker's last few."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sylbus.phonetics import spoken_spans
from sylbus.privacy.hiding import hide_syllables, hide_text, hide_words
from sylbus.privacy.sounds import find_digit_sounds, has_cue_sound
from sylbus.privacy.suspicion import Suspicion
from sylbus.privacy.words import find_digits, has_cue, is_framing
from sylbus.transcript import Syllable, Transcript, Utterance

_MEMORY = 4  # for how many utterances a cue, or masked digits, raise suspicion
_STRAY = 4  # so few syllables or words amid digits may well be misheard digits
_LIKELY, _SURE = 0.6, 0.9  # a word's confidence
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
        masked, found = _mask_words(heard, suspicion)
        cue = has_cue([word.text for word in heard.words] or heard.text.lower().split())
    elif sounds := heard.syllables or heard.alternative:
        masked, found = _mask_sounds(heard, suspicion, just_read=reading == _MEMORY)
        cue = has_cue_sound(_phones(sounds))
    else:
        return utterance, state
    reading = _MEMORY if found else max(reading - 1, 0)
    cued = _MEMORY if cue else max(cued - 1, 0)
    return replace(utterance, transcript=masked), bytes((reading, cued))


def _mask_words(heard: Transcript, suspicion: Suspicion) -> tuple[Transcript, bool]:
    """The masked transcript, and whether it had digits among its words."""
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
    found = bool(in_text or in_words)
    reading = found or suspicion == Suspicion.READING
    second = find_digit_sounds(
        _phones(heard.alternative), Suspicion.READING if reading else Suspicion.NONE
    )
    mostly = 2 * len(second) > len(heard.alternative) > 1
    if (reading or mostly) and (misheard := _misheard(heard, in_words, second)):
        found = found or mostly
        in_words = in_words | misheard
        sounds = {words[i] for i in misheard}
        same = {i for i, word in enumerate(written) if word in sounds}
        in_text = in_text | (misheard if words == written else same)
    if in_text or in_words or second:
        # The two opinions' times need not agree, so amid digits the second goes whole.
        gone = None if reading or in_words else second
        heard = replace(heard, alternative=hide_syllables(heard.alternative, gone))
    if not in_text and not in_words:
        return heard, False

    syllables = [i for i, s in enumerate(heard.syllables) if s.word is None or s.word in in_words]
    masked = replace(
        heard,
        text=hide_text(text, [spans[i] for i in in_text]),
        words=hide_words(heard.words, in_words),
        syllables=hide_syllables(heard.syllables, syllables),
    )
    return masked, found


def _mask_sounds(
    heard: Transcript, suspicion: Suspicion, just_read: bool
) -> tuple[Transcript, bool]:
    """The masked transcript, and whether that was more than a chance likeness to digits."""
    sounds = heard.syllables or heard.alternative
    digits = find_digit_sounds(_phones(sounds), suspicion)
    if not digits and not (just_read and len(sounds) <= _STRAY):
        return heard, False
    whole = len(sounds) - len(digits) <= _STRAY or not heard.syllables
    masked = Transcript(
        syllables=hide_syllables(heard.syllables, None if whole else digits),
        alternative=hide_syllables(heard.alternative),
    )
    return masked, len(digits) >= min(_STRAY, len(sounds) / 2)


def _misheard(heard: Transcript, digits: set[int], second: set[int]) -> set[int]:
    """Amid digits, a short utterance's doubtful words may be digits too, as "green line" is."""
    others = [i for i, w in enumerate(heard.words) if i not in digits and not is_framing(w.text)]
    if len(others) > _STRAY:
        return set()
    own = find_digit_sounds(_phones(heard.syllables), Suspicion.READING)
    sounds = [heard.syllables[i] for i in own] + [heard.alternative[i] for i in second]
    times = [(sound.start + sound.end) / 2 for sound in sounds]
    doubtful = {
        i
        for i in others
        for word in [heard.words[i]]
        if word.confidence < (_SURE if any(word.start <= t <= word.end for t in times) else _LIKELY)
    }
    return doubtful if 2 * len(doubtful) > len(others) else set()


def _phones(syllables: Sequence[Syllable]) -> list[str]:
    return [syllable.phones for syllable in syllables]
