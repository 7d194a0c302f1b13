"""Reads a user's pronunciation file: a word and its phones on each line."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from sylbus.errors import InputError
from sylbus.phonetics.spelling import is_vowel
from sylbus.phonetics.syllabifier import PHONES, Syllabifier, english_syllabifier

_WORD_COLUMN = re.compile(r"(word|term|spelling)s?", re.IGNORECASE)
_PHONES_COLUMN = re.compile(r"(phone(me)?|pronunciation|arpabet|ipa)s?", re.IGNORECASE)
_COMMENT = re.compile(r"^\s*(;;;|#).*|\s#\s.*")
_FIRST_FIELD = re.compile(r"[\s,;|]+")
_WEIGHT = re.compile(r"[01]\.\d+")  # in Kaldi's lexiconp.txt
_BREAKS = {".", "-", "|"}
_ARPABET = frozenset(PHONES) | _BREAKS


def read_pronunciations(path: Path, english: bool) -> dict[str, list[tuple[str, ...]]]:
    """Each word as written, with its pronunciations as syllables."""
    entries = _entries(path)
    bare = [[phone.upper().rstrip("012") for phone in phones] for _, _, phones in entries]
    sounds = [phones for _, _, phones in entries]
    strange = [
        f"{path}, line {line}: {phone!r} is not an ARPAbet phone"
        for (line, _, phones), arpabet in zip(entries, bare, strict=True)
        for phone, normal in zip(phones, arpabet, strict=True)
        if normal not in _ARPABET
    ]
    if not strange and (english or all(phones[0].isupper() for phones in sounds)):
        sounds, syllabify = bare, english_syllabifier()
    elif english and any(word.isascii() for _, word, _ in entries):
        raise InputError(f"{strange[0]}; other phones need another language (--language)")
    else:
        vowels = frozenset(filter(is_vowel, {phone for phones in sounds for phone in phones}))
        syllabify = Syllabifier.learn(sounds, vowels)

    words: dict[str, list[tuple[str, ...]]] = {}
    for (_, word, _), phones in zip(entries, sounds, strict=True):
        if _BREAKS.isdisjoint(phones):
            syllables = syllabify(phones)
        else:
            marked = " ".join("\n" if phone in _BREAKS else phone for phone in phones)
            syllables = tuple(filter(None, map(str.strip, marked.split("\n"))))
        words.setdefault(word, []).append(syllables)
    return words


def _entries(path: Path) -> list[tuple[int, str, list[str]]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read the lexicon {path}: {error.strerror}") from None
    entries = []
    for number, word, sound in _rows(path, lines):
        fields = re.split(r"[\s,;]+", sound)
        phones = [p for field in fields if (p := field.strip('"')) and not _WEIGHT.fullmatch(p)]
        if _BREAKS.issuperset(phones):
            raise InputError(f"{path}, line {number}: expected a word and then its phones")
        entries.append((number, re.sub(r"\(\d+\)$", "", word.strip('"')), phones))
    if not entries:
        raise InputError(f"{path} holds no pronunciations")
    return entries


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """A line's number, word and sound. A table may have a title, a header and other columns."""
    for first, line in enumerate(lines[:10], 1):
        delimiter = max(",;\t| ", key=lambda d: (d in line, d != " ", line.count(d)))
        names = [name.strip(' "') for name in line.split(delimiter)]
        words = [i for i, name in enumerate(names) if _WORD_COLUMN.fullmatch(name)]
        sounds = [i for i, name in enumerate(names) if _PHONES_COLUMN.fullmatch(name)]
        if not (words and sounds):
            continue
        if (words[0], sounds[0], len(names)) == (0, 1, 2):
            lines = [""] * first + lines[first:]
            break
        table = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in table:
                cells += [""] * len(names)
                if word := cells[words[0]].strip():
                    yield first + table.line_num, word, cells[sounds[0]]
        except csv.Error as error:
            raise InputError(f"{path}, line {first + table.line_num}: {error}") from None
        return
    for number, line in enumerate(lines, 1):
        if line := _COMMENT.sub("", line).strip().strip(",;\t"):
            word, *sound = _FIRST_FIELD.split(line, maxsplit=1)
            yield number, word, "".join(sound)
