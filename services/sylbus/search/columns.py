"""A transcript as it is searched and stored: its two phone strings, aligned in columns."""

import unicodedata
import zlib
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.phonetics import PHONES, VOWELS
from sylbus.phonetics.spelling import is_vowel
from sylbus.search.costs import (
    ABSENT,
    CONFIDENCE_STEPS,
    GAP,
    GRADES,
    OPINIONS,
    PHONE_IDS,
    load_costs,
)
from sylbus.search.distance import align
from sylbus.transcript import Syllable, Transcript

# `code` is the symbol (see costs.py) times four, plus the kind of break before the column.
# `start` and `length` are those of its syllable, in ticks.
COLUMN = np.dtype([("code", "<u2"), ("word", "u1"), ("length", "u1"), ("start", "<u4")])
Columns = NDArray[Any]
TICKS = 100  # a second
VERSION = 1
HEADER = bytes([0, 0, VERSION, 0, 0, 0, 0, 0])  # reads as a barrier, so blobs can be joined

_MASKED = -1
# The phones that stand for letters which are not ARPAbet's own.
_LETTERS = {"A": "AA", "E": "EH", "I": "IY", "O": "OW", "U": "UW"}
_LETTERS |= {"C": "CH", "H": "HH", "J": "JH", "Q": "ZH", "X": "SH"}
_DROPPED_WORD = 3  # so many phones that only the second opinion heard are not a mere slip


def encode(transcript: Transcript) -> bytes:
    """What the index needs of a masked transcript, at eight bytes a phone."""
    return HEADER + to_columns(transcript).tobytes()


def to_columns(transcript: Transcript) -> Columns:
    words = [word_hash(word.text) for word in transcript.words]
    first = _phones(transcript.syllables or transcript.alternative, words)
    second = _phones(transcript.alternative if words and transcript.syllables else (), ())
    if _MASKED in first[:, 0] or _MASKED in second[:, 0]:
        second = second[:0]
    pairs = align(load_costs().sounds, first[:, 0].copy(), second[:, 0].copy())
    columns = np.zeros(len(pairs), COLUMN)
    _merge(first, second, pairs, bool(words), columns)
    return columns


def word_hash(word: str) -> int:
    """From 1 to 254. It only has to tell a word from those that sound the same."""
    return 1 + zlib.crc32(word.encode(errors="replace")) % 254


@lru_cache(1 << 14)
def phone_ids(syllable: str) -> tuple[int, ...]:
    return tuple(map(_phone_id, syllable.split()))


def _phone_id(phone: str) -> int:
    """A phone of another language borrows an English one: by its letter, or else by its hash."""
    if phone == "#":
        return _MASKED
    name = phone if phone in PHONE_IDS else unicodedata.normalize("NFD", phone)[0].upper()
    name = _LETTERS.get(name, name)
    if name not in PHONE_IDS:
        alike = [other for other in PHONES if (other in VOWELS) == is_vowel(phone)]
        name = alike[word_hash(phone) % len(alike)]
    return PHONE_IDS[name]


def _phones(syllables: Sequence[Syllable], words: Sequence[int]) -> NDArray[np.int64]:
    """A row for each phone: id, grade of confidence, break before it, word, start and length."""
    rows: list[int] = []
    previous = None
    for syllable in syllables:
        index = syllable.word if words else None
        word = 0 if index is None else words[index]
        edge, inner = (0, 1) if index is None else (int(index == previous), 2)
        grade = bisect(CONFIDENCE_STEPS, syllable.confidence)
        start = max(round(syllable.start * TICKS), 0)
        length = min(max(round(syllable.end * TICKS) - start, 0), 255)
        for phone in phone_ids(syllable.phones):
            rows += (phone, grade, edge, word, start, length)
            edge = inner
        previous = index
    return np.array(rows, np.int64).reshape(-1, 6)


@njit(cache=True, nogil=True)
def _merge(
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    pairs: NDArray[np.int64],
    has_words: bool,
    columns: Columns,
) -> None:
    """A phone that only `second` has takes its confidence, break and word from the next phone."""
    following = len(first)
    for n in range(len(pairs) - 1, -1, -1):
        i, j = pairs[n]
        if i >= 0:
            following = i
        phone, grade, edge, word, start, length = first[min(following, len(first) - 1)]
        if phone == _MASKED:
            continue
        other = second[j, 0] if j >= 0 else GAP if len(second) else ABSENT
        if not has_words:
            phone, other = ABSENT, phone
        if i < 0:
            phone, start, length = GAP, second[j, 4], second[j, 5]
            edge = edge if following < len(first) else 0
            low, high = n, n
            while low > max(n - _DROPPED_WORD, 0) and pairs[low - 1, 0] < 0:
                low -= 1
            while high < min(n + _DROPPED_WORD, len(pairs) - 1) and pairs[high + 1, 0] < 0:
                high += 1
            if high - low + 1 >= _DROPPED_WORD:
                grade = word = 0
        column = columns[n]
        column.code = (1 + (phone * OPINIONS + other) * GRADES + grade) * 4 + edge
        column.word, column.start, column.length = word, start, length
