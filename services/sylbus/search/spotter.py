"""Finds every occurrence of many phrases in one utterance."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from sylbus.search.columns import COLUMN, TICKS, Columns, to_columns
from sylbus.search.costs import UNIT, Costs, load_costs
from sylbus.search.matcher import Pattern, match_each, to_cost, to_pattern, to_score, to_times
from sylbus.search.query import Query
from sylbus.transcript import Transcript

Spotted = tuple[float, float, int, float]  # start, end, phrase, score
LOOSEST, _STRICTEST = 0.64, 0.9  # the range of default thresholds, as scores
_TAIL = 40  # columns of an utterance that a phrase in the next may start in


def allowed_cost(phones: int, costs: Costs) -> int:
    """The default threshold. A short phrase sounds like much else, so it must be heard well."""
    w = costs.weights
    cost = int(UNIT * w["watch_slope"] * (phones - w["watch_from"]))
    return min(max(cost, to_cost(_STRICTEST, phones)), to_cost(LOOSEST, phones))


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
            allowed_cost(len(pattern), self._costs)
            if score is None
            else to_cost(score, len(pattern))
            for pattern, score in zip(patterns, min_scores, strict=True)
        ]

    def follow(
        self, transcript: Transcript, tail: bytes, since: Mapping[int, float]
    ) -> tuple[list[Spotted], bytes, float]:
        """The matches that end after the `tail`, then the next tail and the time of its start."""
        columns = np.frombuffer(bytearray(tail + to_columns(transcript).tobytes()), COLUMN)
        spotted = self.spot(columns, len(tail) // COLUMN.itemsize, since)
        kept = columns[-_TAIL:]
        times = kept["start"][kept["code"] > 0]
        return spotted, kept.tobytes(), int(times.min()) / TICKS if len(times) else np.inf

    def spot(self, columns: Columns, old: int, since: Mapping[int, float]) -> list[Spotted]:
        """The matches that end after the `old` columns, and start after their phrase's `since`."""
        jobs, phrases = self._jobs.copy(), np.arange(len(self._jobs))
        jobs[:, 2], jobs[:, 3] = np.maximum(old - self._lengths - 2, 0), len(columns)
        for phrase, time in since.items():
            used = np.flatnonzero(columns["start"][:old] < round(time * TICKS))
            jobs[phrase, 2] = max(jobs[phrase, 2], used[-1] + 1 if len(used) else 0)

        spotted = []
        table, edges = self._costs.table, self._costs.edges
        while len(found := match_each(columns, jobs, self._patterns, table, edges)):
            jobs, phrases = jobs[found[:, 0]], phrases[found[:, 0]]
            for phrase, (_, cost, start, end) in zip(phrases.tolist(), found.tolist(), strict=True):
                if end > old:
                    score = to_score(cost, int(self._lengths[phrase]))
                    spotted.append((*to_times(columns, start, end), phrase, score))
            # The phrase may occur again on either side.
            before, after = jobs.copy(), jobs.copy()
            before[:, 3], after[:, 2] = found[:, 2], found[:, 3]
            jobs, phrases = np.concatenate([before, after]), np.tile(phrases, 2)
        return spotted
