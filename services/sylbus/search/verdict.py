"""Whether a match is the watch phrase misheard, or another phrase heard rightly.

A score is a mean, in which the rest of a long phrase hides one wrong word. Here each word must fit
by itself, and a difference counts for more where the recognizer was sure of what it wrote.
"""

from collections.abc import Mapping

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.search.columns import Columns, word_hash
from sylbus.search.costs import GAP, GRADES, OPINIONS, PHONE_IDS, UNIT, Costs
from sylbus.search.matcher import Pattern

# A row for each word of a match, and one of no phones for what stands before it: the match, the
# phones, and the cost of the differences in each kind of column.
Differences = NDArray[np.int64]
_MATCH, _PHONES, _SURE, _UNSURE, _WORDLESS = range(5)
_FILLERS = word_hash("uh"), word_hash("um")
_FILLER_PHONES = PHONE_IDS["AH"], PHONE_IDS["M"]  # as other words share those hashes
# However long a word that the recognizer is sure of, a plural is about all that it may differ by.
_MOST_SURE = 5 * UNIT


def differences(
    columns: Columns, patterns: Pattern, spans: NDArray[np.int64], costs: Costs
) -> Differences:
    """`spans` has a row (pattern's start, its end, match's start, its end) for each match."""
    found: Differences = _differences(columns, patterns, spans, costs.table)
    return found


def accepted(found: Differences, weights: Mapping[str, float]) -> NDArray[np.bool_]:
    """For each match, whether every word fits, and the whole does."""
    w, match, phones = weights, found[:, _MATCH], found[:, _PHONES]
    doubt = found[:, _SURE:] @ (1, w["watch_unsure"], w["watch_wordless"]) / UNIT
    wrong = doubt > w["watch_word"] * (phones + w["watch_word_extra"])
    misfits = np.bincount(match, wrong | (found[:, _SURE] > _MOST_SURE))
    # A short phrase sounds like much else, so it must be heard well.
    allowed = w["watch_slope"] * np.maximum(np.bincount(match, phones) - w["watch_from"], 1)
    fits: NDArray[np.bool_] = (misfits == 0) & (np.bincount(match, doubt) <= allowed)
    return fits


@njit(cache=True, nogil=True)
def _differences(
    columns: Columns,
    patterns: Pattern,
    spans: NDArray[np.int64],
    table: NDArray[np.int16],
) -> Differences:
    found = np.zeros((2 * (spans[:, 1] - spans[:, 0]).sum(), 5), np.int64)
    row = -1
    for match in range(len(spans)):
        first, last, start, end = spans[match]
        # Whole words are compared, or "unavailable" would hold "available".
        while start and columns[start].code & 3:
            start -= 1
        while end < len(columns) and columns[end].code & 3:
            end += 1
        pattern = patterns[first:last]
        heard = _without_fillers(columns[start:end], pattern)
        rows = np.empty(len(pattern), np.int64)
        for i in range(len(pattern)):
            row += 2 * (i == 0 or pattern[i, 1] != pattern[i - 1, 1])
            rows[i] = row
            found[row, _PHONES] += 1
            found[row - 1 : row + 1, _MATCH] = match

        rest = _remaining(heard, pattern, table)
        i = j = 0
        while i < len(pattern) or j < len(heard):
            column = heard[min(j, len(heard) - 1)]
            costs = table[column.code >> 2, int(column.word > 0)]
            phone, other, grade = _opinions(column.code)
            sure = grade + (phone == other) >= GRADES - 1  # agreement is worth a grade
            kind = _WORDLESS if not column.word else _SURE if sure else _UNSURE
            before, at = rest[i, j], rows[min(i, len(pattern) - 1)]
            both = i < len(pattern) and j < len(heard)
            if both and before == rest[i + 1, j + 1] + costs[pattern[i, 0]]:
                i, j = i + 1, j + 1
            elif j < len(heard) and before == rest[i, j + 1] + costs[GAP]:
                if both and i and rows[i - 1] != at:  # between two words
                    if column.word in pattern[i - 1, 1:3]:  # one of them, said twice
                        kind = _UNSURE
                    elif column.word:
                        at -= 1
                j += 1
            else:
                i += 1
            found[at, kind] += before - rest[i, j]
    return found[: row + 1]


@njit(cache=True, nogil=True)
def _opinions(code: int) -> tuple[int, int, int]:
    """A column's phone by the words, its phone by the sound, and its grade of confidence."""
    phones, grade = divmod((code >> 2) - 1, GRADES)
    return phones // OPINIONS, phones % OPINIONS, grade


@njit(cache=True, nogil=True)
def _without_fillers(heard: Columns, pattern: Pattern) -> Columns:
    kept = np.ones(len(heard), np.bool_)
    for j in range(1, len(heard) - 1):
        word, phone = heard[j].word, _opinions(heard[j].code)[0]
        kept[j] = not (word in _FILLERS and phone in _FILLER_PHONES) or word in pattern[:, 1]
    return heard[kept]


@njit(cache=True, nogil=True)
def _remaining(heard: Columns, pattern: Pattern, table: NDArray[np.int16]) -> NDArray[np.int64]:
    """The distance between every two suffixes. Words that sound the same are the same."""
    rest = np.zeros((len(pattern) + 1, len(heard) + 1), np.int64)
    for i in range(len(pattern) - 1, -1, -1):
        rest[i, -1] = rest[i + 1, -1] + pattern[i, 3]
    for j in range(len(heard) - 1, -1, -1):
        costs = table[heard[j].code >> 2, int(heard[j].word > 0)]
        rest[-1, j] = rest[-1, j + 1] + costs[GAP]
        for i in range(len(pattern) - 1, -1, -1):
            rest[i, j] = min(
                rest[i + 1, j + 1] + costs[pattern[i, 0]],
                rest[i, j + 1] + costs[GAP],
                rest[i + 1, j] + pattern[i, 3],
            )
    return rest
