"""What a user asks for: a word, a phrase or a pronunciation."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from sylbus.errors import InputError, LimitError
from sylbus.phonetics import PHONES, Lexicon, load_lexicon, syllabify

DEFAULT_MIN_SCORE = 0.5
MAX_HITS = 10_000
MAX_CHARACTERS = 500
MAX_PHONES = 128  # about thirty words

_PRONUNCIATION = re.compile(r"/(.*)/", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    syllables: tuple[str, ...]
    words: tuple[str, ...]  # the word of each syllable; "" in a pronunciation


def parse_query(text: str, lexicon: Lexicon | None = None) -> Query:
    """Reads words, or ARPAbet phones between slashes such as /B EH S L AA N/.

    Words must sound as they do to the recognizer, so the default lexicon is the one that
    SYLBUS_LEXICON and SYLBUS_LANGUAGE name.
    """
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"the query has {len(text):,} characters; the limit is {MAX_CHARACTERS}")
    text = " ".join(text.split())
    if not text:
        raise InputError("the query is empty: give a word, a phrase or phones such as /K AA R/")
    if written := _PRONUNCIATION.fullmatch(text):
        sounds = [(syllable, "") for syllable in syllabify(_phones(written[1]))]
    else:
        lexicon = lexicon or _configured_lexicon()
        words = lexicon.spoken_words(text)
        if silent := [word for word in words if not lexicon.syllables(word)]:
            raise _unpronounceable(silent[0])
        sounds = [(syllable, word) for word in words for syllable in lexicon.syllables(word)]
    if not sounds:
        raise _unpronounceable(text)
    length = sum(len(syllable.split()) for syllable, _ in sounds)
    if length > MAX_PHONES:
        raise LimitError(f"the query has {length} phones; the limit is {MAX_PHONES} (30 words)")
    return Query(text, tuple(s for s, _ in sounds), tuple(word for _, word in sounds))


def check_score(score: float) -> float:
    if not 0 <= score <= 1:
        raise InputError(f"the lowest score must be from 0 to 1, not {score}")
    return score


def _configured_lexicon() -> Lexicon:
    path, language = os.getenv("SYLBUS_LEXICON"), os.getenv("SYLBUS_LANGUAGE")
    return load_lexicon(Path(path) if path else None, language or "en")


def _unpronounceable(text: str) -> InputError:
    return InputError(
        f"cannot pronounce {text!r}: spell it in Latin letters or give phones such as /K AA R/"
    )


def _phones(text: str) -> list[str]:
    phones = [phone.rstrip("012") for phone in re.findall(r"[^\s.,_-]+", text.upper())]
    for phone in phones:
        if phone not in PHONES:
            raise InputError(f"{phone!r} is not an ARPAbet phone; they are {' '.join(PHONES)}")
    return phones
