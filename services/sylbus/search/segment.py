"""About fifty hours of the index: columns, their bitmaps, and which utterance is where."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sylbus.search import sieve
from sylbus.search.columns import COLUMN, Columns
from sylbus.search.costs import Costs
from sylbus.search.matcher import Pattern, check_groups, match_each

CAPACITY = sieve.POSITIONS  # columns
ERASED = 0  # the call of an erased utterance


class Segment:
    """Arrays never move and `count` grows last, so searches need no lock.

    Memory that is not yet written is not yet taken from the system.
    """

    def __init__(self, plausible: NDArray[np.int8]) -> None:
        self._plausible = plausible
        self.count = 0
        self.columns = np.zeros(CAPACITY, COLUMN)
        self.bitmaps = sieve.new_bitmaps()
        self.group_ends = np.zeros(CAPACITY // sieve.GROUP, np.int32)
        self.ids = np.zeros(CAPACITY, np.int64)
        self.calls = np.zeros(CAPACITY, np.int32)
        self.bounds = np.zeros(CAPACITY + 1, np.int32)  # in columns
        self.positions = np.zeros(CAPACITY + 1, np.int32)  # in the bitmaps

    @property
    def room(self) -> int:
        return CAPACITY - int(self.bounds[self.count])

    def append(
        self, ids: Sequence[int], calls: Sequence[int], columns: Columns, ends: NDArray[np.int64]
    ) -> None:
        first, last, used = self.count, self.count + len(ids), self.bounds[self.count]
        self.ids[first:last], self.calls[first:last] = ids, calls
        self.columns.view(np.uint64)[used : used + len(columns)] = columns.view(np.uint64)
        self.bounds[first + 1 : last + 1] = used + ends
        self._toggle(first, last)
        self.count = last

    def erase(self, call: int) -> int:
        utterances = np.flatnonzero(self.calls[: self.count] == call).tolist()
        for n in utterances:
            self.calls[n] = ERASED
            self._toggle(n, n + 1)
            self.columns[self.bounds[n] : self.bounds[n + 1]] = 0
        return len(utterances)

    def match(
        self, utterances: NDArray[np.int64], pattern: Pattern, costs: Costs, bound: int
    ) -> NDArray[np.int64]:
        """Rows (utterance, cost, start, end) for those that match within the bound."""
        jobs = np.empty((len(utterances), 5), np.int64)
        jobs[:] = 0, len(pattern), 0, 0, bound
        jobs[:, 2], jobs[:, 3] = self.bounds[utterances] + 1, self.bounds[utterances + 1]
        found: NDArray[np.int64] = match_each(self.columns, jobs, pattern, costs.table, costs.edges)
        found[:, 0] = utterances[found[:, 0]]
        return found

    def candidates(
        self, groups: NDArray[np.int64], pattern: Pattern, costs: Costs, bound: int
    ) -> NDArray[np.int64]:
        """The utterances around those groups of positions where a match is within the bound."""
        sifted = min(len(pattern), sieve.LONGEST)
        margins = sifted + sifted // 3 + 1, 1 + 2 * (len(pattern) - sifted)
        layout = self.bounds[: self.count + 1], self.group_ends
        chosen = check_groups(
            self.columns, *layout, groups, *margins, pattern, costs.table, costs.edges, bound
        )
        return np.flatnonzero(chosen)

    def _toggle(self, first: int, last: int) -> None:
        span = slice(first, last + 1)
        sieve.toggle(
            self.bitmaps,
            self.group_ends,
            self._plausible,
            self.columns,
            self.bounds[span],
            self.positions[span],
        )
