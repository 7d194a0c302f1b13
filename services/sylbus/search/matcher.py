"""The inner loop of search and of watch phrases: where a query fits a run of columns best."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sylbus.search.columns import TICKS, Columns, phone_ids, word_hash
from sylbus.search.costs import COST_PER_PHONE, GAP, Costs
from sylbus.search.query import Query

# A row for each phone of a query: its id, its word's hash, the next phone's (a skipped column
# counts as part of the word that follows it), and the cost of deleting it.
Pattern = NDArray[np.int64]
NO_WORD = 255
# A cell holds its cost above the column where its path began, so that one comparison serves both.
_SHIFT = 32
_START = (1 << _SHIFT) - 1
_FAR = 1 << 60
_FETCHED = 64


def to_pattern(query: Query, costs: Costs) -> Pattern:
    phones: list[int] = []
    words: list[int] = []
    for syllable, word in zip(query.syllables, query.words, strict=True):
        phones += phone_ids(syllable)
        words += [word_hash(word) if word else NO_WORD] * len(phone_ids(syllable))
    return np.array([phones, words, [*words[1:], NO_WORD], costs.deletions[phones]]).T.copy()


def to_score(cost: int, phones: int) -> float:
    return 1 - cost / (phones * COST_PER_PHONE)


def to_cost(score: float, phones: int) -> int:
    """The highest cost that still has this score."""
    return int((1 - score) * phones * COST_PER_PHONE + 1e-6)


def to_times(columns: Columns, start: int, end: int) -> tuple[float, float]:
    matched = columns[start:end].tolist()
    return min(c[3] for c in matched) / TICKS, max(c[3] + c[2] for c in matched) / TICKS


@njit(cache=True, nogil=True, inline="always")
def best_match(
    columns: Columns,
    low: int,
    high: int,
    pattern: Pattern,
    table: NDArray[np.int16],
    edges: NDArray[np.int64],
    bound: int,
    cells: NDArray[np.int64],
) -> tuple[int, int, int]:
    """(cost, start, end) of the first cheapest match in columns[low:high]; over `bound` if none.

    Rows whose cost is past the bound can never come back under it, and are not computed.
    """
    # Unsigned indexes spare the compiler a check for negative ones.
    phones, one = np.uint64(len(pattern)), np.uint64(1)
    limit = (bound + 1) << _SHIFT
    best, best_end = limit, low
    active = np.uint64(0)  # cells[:active] hold the paths that end before this column
    for j in range(low, high):
        column = columns[np.uint64(j)]
        symbol, word = np.uint64(column.code >> 2), column.word
        opening = (edges[np.uint64(column.code & 3)] << _SHIFT) + j
        diagonal, cell = opening, _FAR
        i = reached = np.uint64(0)
        while i < phones and (i < active or min(diagonal, cell) < limit):
            own, following = np.uint64(word == pattern[i, 1]), np.uint64(word == pattern[i, 2])
            replace = int(table[symbol, own, np.uint64(pattern[i, 0])]) << _SHIFT
            skip = int(table[symbol, following, GAP]) << _SHIFT
            deletion = pattern[i, 3] << _SHIFT
            before = cells[i] if i < active else _FAR
            cell = min(min(diagonal + replace, before + skip), cell + deletion)
            cells[i] = cell
            opening += deletion
            diagonal = min(before, opening)
            i += one
            reached = i if cell < limit else reached
        active = reached
        if reached == phones:
            edge = columns[j + 1].code & 3 if j + 1 < len(columns) else 0
            total = cell + (edges[3 + edge] << _SHIFT)
            if total >> _SHIFT < best >> _SHIFT:
                best, best_end = total, j + 1
    return best >> _SHIFT, best & _START, best_end


@njit(cache=True, nogil=True)
def match_each(
    columns: Columns,
    jobs: NDArray[np.int64],
    patterns: Pattern,
    table: NDArray[np.int16],
    edges: NDArray[np.int64],
) -> NDArray[np.int64]:
    """From rows (pattern's start, its end, low, high, bound) to rows (job, cost, start, end)."""
    cells = np.empty(len(patterns), np.int64)
    found = np.empty((len(jobs), 4), np.int64)
    count = 0
    for job in range(len(jobs)):
        first, last, low, high, bound = jobs[job]
        cost, start, end = best_match(
            columns, low, high, patterns[first:last], table, edges, bound, cells
        )
        if cost <= bound:
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = (
                job,
                cost,
                start,
                end,
            )
            count += 1
    return found[:count]


@njit(cache=True, nogil=True)
def check_groups(
    columns: Columns,
    bounds: NDArray[np.int32],
    group_ends: NDArray[np.int32],
    groups: NDArray[np.int64],
    back: int,
    ahead: int,
    pattern: Pattern,
    table: NDArray[np.int16],
    edges: NDArray[np.int64],
    bound: int,
) -> NDArray[np.bool_]:
    """For each utterance, whether it touches a group of columns that has a match around it."""
    chosen = np.zeros(len(bounds) - 1, np.bool_)
    cells = np.empty(len(pattern), np.int64)
    windows = np.empty((_FETCHED, 2), np.int64)
    for batch in range(0, len(groups), _FETCHED):
        # A first look at many windows lets their cache misses overlap.
        count = 0
        for group in groups[batch : batch + _FETCHED]:
            low = max((group_ends[group - 1] if group else 0) - back, 0)
            high = min(group_ends[group] + ahead, bounds[-1])
            codes = 0
            for j in range(low, high):
                codes |= columns[np.uint64(j)].code
            windows[count, 0], windows[count, 1] = low, high
            count += codes > 0
        for n in range(count):
            low, high = windows[n, 0], windows[n, 1]
            if best_match(columns, low, high, pattern, table, edges, bound, cells)[0] <= bound:
                utterance = max(np.searchsorted(bounds, low, "right") - 1, 0)
                while utterance < len(chosen) and bounds[utterance] < high:
                    chosen[utterance] = True
                    utterance += 1
    return chosen
