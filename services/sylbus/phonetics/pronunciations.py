"""Reads a user's pronunciation file: a word and its phones on each line."""

import re
from pathlib import Path

from sylbus.errors import InputError
from sylbus.phonetics.spelling import is_vowel
from sylbus.phonetics.syllabifier import PHONES, Syllabifier, english_syllabifier

_HEADER = re.compile(r"\W*(word|term|spelling)s?\W+(phon|pronunc|arpabet|ipa)\w\w+\W*$", re.I)
_COMMENT = re.compile(r"^\s*(;;;|#).*|\s#\s.*")
_FIRST_FIELD = re.compile(r"\s*[\t,;|]\s*| +")
_WEIGHT = re.compile(r"[01]\.\d+")  # in Kaldi's lexiconp.txt
_BREAKS = {".", "-", "|"}
_ARPABET = frozenset(PHONES) | _BREAKS


def read_pronunciations(path: Path, english: bool) -> dict[str, list[tuple[str, ...]]]:
    """Each word as written, with its pronunciations as syllables."""
    entries = _entries(path)
    bare = [[phone.upper().rstrip("012") for phone in phones] for _, _, phones in entries]
    if english and 2 * sum(map(_ARPABET.issuperset, bare)) >= len(entries):
        for (line, _, phones), arpabet in zip(entries, bare, strict=True):
            for phone, normal in zip(phones, arpabet, strict=True):
                if normal not in _ARPABET:
                    raise InputError(f"{path}, line {line}: {phone!r} is not an ARPAbet phone")
        sounds, syllabify = bare, english_syllabifier()
    else:
        sounds = [phones for _, _, phones in entries]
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
    # A spreadsheet may have a header, and a title above that.
    first = next((i + 1 for i, line in enumerate(lines[:10]) if _HEADER.match(line)), 0)
    entries = []
    for number, line in enumerate(lines[first:], first + 1):
        if not (line := _COMMENT.sub("", line).strip().strip(",;\t")):
            continue
        word, *rest = _FIRST_FIELD.split(line, maxsplit=1)
        fields = re.split(r"[\s,;]+", "".join(rest))
        phones = [p for field in fields if (p := field.strip('"')) and not _WEIGHT.fullmatch(p)]
        if _BREAKS.issuperset(phones):
            raise InputError(f"{path}, line {number}: expected a word and then its phones")
        entries.append((number, re.sub(r"\(\d+\)$", "", word.strip('"')), phones))
    if not entries:
        raise InputError(f"{path} holds no pronunciations")
    return entries
