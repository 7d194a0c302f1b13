"""Finds every occurrence of many phrases in one utterance."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from sylbus.search.columns import COLUMN, TICKS, Columns, to_columns
from sylbus.search.costs import load_costs
from sylbus.search.matcher import Pattern, match_each, to_cost, to_pattern, to_score, to_times
from sylbus.search.query import Query
from sylbus.search.verdict import accepted, differences
from sylbus.transcript import Transcript

Spotted = tuple[float, float, int, float]  # start, end, phrase, score
LOOSEST = 0.64  # the lowest score that is put to the verdict
_TAIL = 40  # the fewest columns of an utterance that are kept, for phrases that end in the next


@lru_cache(1 << 13)  # so that a changed rule does not cost the others anything
def _pattern(query: Query) -> Pattern:
    return to_pattern(query, load_costs())


class Spotter:
    def __init__(self, queries: Sequence[Query], min_scores: Sequence[float | None]) -> None:
        self._costs = load_costs()
        patterns = [_pattern(query) for query in queries]
        self._patterns = np.concatenate(patterns)
        self._lengths = np.array([len(pattern) for pattern in patterns])
        self._jobs = np.zeros((len(patterns), 5), np.int64)
        self._jobs[:, 1] = np.cumsum(self._lengths)
        self._jobs[:, 0] = self._jobs[:, 1] - self._lengths
        self._jobs[:, 4] = [
            to_cost(LOOSEST if score is None else score, len(pattern))
            for pattern, score in zip(patterns, min_scores, strict=True)
        ]
        # The second opinion adds columns of its own.
        self._reach = self._lengths + self._lengths // 4 + 2
        self._tail = max(_TAIL, int(self._reach.max()))
        self._by_score = np.array([score is not None for score in min_scores])
        # Compiled now, so that the first match does not hold up its call.
        differences(np.zeros(0, COLUMN), self._patterns, np.zeros((0, 4), np.int64), self._costs)

    def follow(
        self, transcript: Transcript, tail: bytes, since: Mapping[int, float]
    ) -> tuple[list[Spotted], bytes, float]:
        """The matches that end after the `tail`, then the next tail and the time of its start."""
        columns = np.frombuffer(bytearray(tail + to_columns(transcript).tobytes()), COLUMN)
        spotted = self.spot(columns, len(tail) // COLUMN.itemsize, since)
        kept = columns[-self._tail :]
        times = kept["start"][kept["code"] > 0]
        return spotted, kept.tobytes(), int(times.min()) / TICKS if len(times) else np.inf

    def spot(self, columns: Columns, old: int, since: Mapping[int, float]) -> list[Spotted]:
        """The matches that end after the `old` columns, and start after their phrase's `since`."""
        jobs, phrases = self._jobs.copy(), np.arange(len(self._jobs))
        jobs[:, 2], jobs[:, 3] = np.maximum(old - self._reach, 0), len(columns)
        for phrase, time in since.items():
            used = np.flatnonzero(columns["start"][:old] < round(time * TICKS))
            jobs[phrase, 2] = max(jobs[phrase, 2], used[-1] + 1 if len(used) else 0)

        spotted = []
        costs = self._costs
        while len(found := match_each(columns, jobs, self._patterns, costs.table, costs.edges)):
            jobs, phrases = jobs[found[:, 0]], phrases[found[:, 0]]
            spans = np.column_stack((jobs[:, :2], found[:, 2:]))
            fits = accepted(differences(columns, self._patterns, spans, costs), costs.weights)
            fired = (fits | self._by_score[phrases]) & (found[:, 3] > old)
            for n, cost, start, end in np.column_stack((phrases, found[:, 1:]))[fired].tolist():
                score = to_score(cost, int(self._lengths[n]))
                spotted.append((*to_times(columns, start, end), n, score))
            # The phrase may occur again on either side.
            before, after = jobs.copy(), jobs.copy()
            before[:, 3], after[:, 2] = found[:, 2], found[:, 3]
            jobs, phrases = np.concatenate([before, after]), np.tile(phrases, 2)
        return spotted
