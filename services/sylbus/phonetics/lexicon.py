"""How words sound: the user's pronunciations first, then CMUdict's, then a guess."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

from sylbus.phonetics import normalize
from sylbus.phonetics.dictionary import Dictionary, cmudict
from sylbus.phonetics.normalize import Spoken
from sylbus.phonetics.pronunciations import read_pronunciations
from sylbus.phonetics.spelling import spelled_syllables
from sylbus.phonetics.syllabifier import syllabify

_REMEMBERED_WORDS = 1 << 15
_LONGEST_GUESS = 40  # letters; what is longer is not a word, and only its start is read
_HUM = re.compile("h*m[hm]{2,}|hmm+|s+hh+")
_HUMMED = {"sh": "SH", "h": "HH", "m": "M"}


def is_english(language: str) -> bool:
    return re.split("[-_]", language.lower())[0] in ("en", "english")


class Lexicon:
    """`path` names a pronunciation file that adds or replaces words."""

    def __init__(self, path: Path | None = None, language: str = "en") -> None:
        self.english = is_english(language)
        self._fold = normalize.fold if self.english else normalize.foreign_fold
        self._shipped = cmudict() if self.english else Dictionary(b"\n")
        self._own: dict[str, list[tuple[str, ...]]] = {}
        for word, sounds in (read_pronunciations(path, self.english) if path else {}).items():
            self._own.setdefault(self._fold(word), []).extend(sounds)
        #: One spoken word's syllables, as ("K AE N", "S AH L"); none if it has no English letter.
        self.syllables = lru_cache(_REMEMBERED_WORDS)(self._syllables)

    def __contains__(self, word: object) -> bool:
        """Whether the word is listed, not guessed."""
        return bool(self._listed(self._fold(str(word))))

    def __iter__(self) -> Iterator[str]:
        return chain(self._own, (word for word in self._shipped if word not in self._own))

    def phones(self, word: str) -> tuple[str, ...]:
        return tuple(" ".join(self.syllables(word)).split())

    def pronunciations(self, word: str) -> tuple[tuple[str, ...], ...]:
        """Every listed way to say the word, or else the one guess, each as syllables."""
        return tuple(filter(None, self._listed(self._fold(word)) or [self.syllables(word)]))

    def spoken_spans(self, text: str) -> list[Spoken]:
        """The words that are said for written text, each with the span that it came from."""
        spans: list[Spoken] = []
        done = 0
        # The user's word wins over the rules, even one that they would split, such as B2B.
        for chunk in normalize.chunks(text) if self._own else ():
            word = self._fold(chunk[0])
            if word in self._own and not word.isdecimal():
                spans += self._read(text[done : chunk.start()], done)
                spans.append(Spoken(word, *chunk.span()))
                done = chunk.end()
        spans += self._read(text[done:], done)
        return spans

    def spoken_words(self, text: str) -> list[str]:
        if self.english and not self._own:
            return normalize.english_words(text, self)
        return [spoken.word for spoken in self.spoken_spans(text)]

    def text_syllables(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.syllables, self.spoken_words(text))))

    def _read(self, text: str, offset: int) -> Iterator[Spoken]:
        if self.english:
            return normalize.english_spans(text, self, offset)
        return normalize.foreign_spans(text, offset)

    def _listed(self, word: str) -> list[tuple[str, ...]]:
        return self._own.get(word) or [syllabify(s.split()) for s in self._shipped.get(word)]

    def _syllables(self, word: str) -> tuple[str, ...]:
        word = self._fold(word)
        if listed := self._listed(word):
            return listed[0]
        return syllabify(self._guess(word)) if self.english else spelled_syllables(word)

    def _guess(self, word: str) -> list[str]:
        stem = word.removesuffix("'s")
        if stem != word and "'" not in stem and (phones := self.phones(stem)):
            if phones[-1] in ("S", "Z", "SH", "ZH", "CH", "JH"):
                return [*phones, "IH", "Z"]
            return [*phones, "S" if phones[-1] in ("P", "T", "K", "F", "TH") else "Z"]
        letters = re.sub("[^a-z]", "", word)[:_LONGEST_GUESS]
        if _HUM.fullmatch(letters):
            return [
                _HUMMED[sound] for sound in re.findall("sh|h|m", re.sub(r"(.)\1+", r"\1", letters))
            ]
        if not re.search("[aeiouy]", letters):  # as "hsbc": said letter by letter
            return " ".join(self._shipped.get(f"{letter}.")[0] for letter in letters).split()
        from sylbus.phonetics.guesser import guesser  # and NumPy, which most words never need

        return guesser()(letters)


@lru_cache(8)
def _load(path: Path | None, language: str, modified: int) -> Lexicon:
    return Lexicon(path, language)


def load_lexicon(path: Path | None = None, language: str = "en") -> Lexicon:
    """A lexicon shared by the whole process, read again only if its file has changed."""
    path = Path(path) if path else None
    return _load(path, language, path.stat().st_mtime_ns if path and path.exists() else 0)


def spoken_words(text: str) -> list[str]:
    """English text as it is said: "It's $25." gives it's, twenty, five, dollars."""
    return load_lexicon().spoken_words(text)


def spoken_spans(text: str) -> list[Spoken]:
    """The same words as `spoken_words`, each with the span of the text that it came from."""
    return load_lexicon().spoken_spans(text)
