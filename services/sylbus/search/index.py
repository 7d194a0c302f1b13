"""The default search: every stored utterance, in memory, ranked by how well it fits a query."""

import heapq
import threading
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError, LimitError
from sylbus.phonetics import transcript_from_text
from sylbus.search import sieve
from sylbus.search.columns import COLUMN, HEADER, VERSION, encode
from sylbus.search.costs import SYMBOLS, UNIT, Costs, load_costs
from sylbus.search.matcher import Pattern, to_cost, to_pattern, to_score, to_times
from sylbus.search.query import DEFAULT_MIN_SCORE, MAX_HITS, Query, check_score, parse_query
from sylbus.search.segment import CAPACITY, ERASED, Segment

_BATCH = 8192  # utterances loaded together
_SCAN_CELLS = 10_000_000  # columns times query phones, below which a full scan is quick
_CHECK_CELLS = 5_000_000  # the work spent on candidates for a list of ordinary length
_CHEAPEST_MISS = 2 * UNIT


@dataclass(frozen=True, slots=True)
class Hit:
    id: int
    start: float
    end: float
    score: float


class Index:
    """Searches may run in many threads, beside additions and erasures."""

    def __init__(self, costs: Costs | None = None) -> None:
        self._costs = costs or load_costs()
        self._plausible = sieve.plausible_phones(self._costs)
        self._segments: list[Segment] = []  # replaced whole, never changed
        self._calls: dict[Hashable, int] = {}
        self._keys = count(ERASED + 1)
        self._length = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._length

    def add(self, id: int, call: Hashable, blob: bytes) -> None:
        """Adds an utterance that `encode` wrote. Add each id once."""
        self.extend([(id, call, blob)])

    def extend(self, rows: Iterable[tuple[int, Hashable, bytes]]) -> None:
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH)):
            ids, calls, blobs = zip(*batch, strict=True)
            columns, ends = _read(blobs)
            with self._lock:
                for call in set(calls).difference(self._calls):
                    self._calls[call] = next(self._keys)
                keys = [self._calls[call] for call in calls]
                done = used = 0
                while done < len(ids):
                    room = self._segments[-1].room if self._segments else 0
                    fit = int(np.searchsorted(ends, used + room, "right"))
                    if fit == done:
                        self._segments = [*self._segments, Segment(self._plausible)]
                        continue
                    part, end = slice(done, fit), int(ends[fit - 1])
                    self._segments[-1].append(
                        ids[part], keys[part], columns[used:end], ends[part] - used
                    )
                    done, used = fit, end
                self._length += len(ids)

    def erase(self, call: Hashable) -> None:
        with self._lock:
            if key := self._calls.pop(call, None):
                self._length -= sum(segment.erase(key) for segment in self._segments)
                self._segments = [s for s in self._segments if s.calls[: s.count].any()]

    def search(
        self,
        query: str | Query,
        limit: int = 20,
        min_score: float | None = None,
        calls: Iterable[Hashable] | None = None,
        *,
        exact: bool = False,
    ) -> list[Hit]:
        """The best match in each utterance, best first and then newest first.

        `exact` scores every utterance, where the index would pass over unlikely ones.
        """
        if limit < 1:
            raise InputError(f"the number of hits must be at least 1, not {limit}")
        if limit > MAX_HITS:
            raise LimitError(f"a search gives at most {MAX_HITS:,} hits, not {limit:,}")
        pattern = to_pattern(parse_query(query) if isinstance(query, str) else query, self._costs)
        lowest = DEFAULT_MIN_SCORE if min_score is None else check_score(min_score)
        ranking = _Ranking(pattern, self._costs, limit, to_cost(lowest, len(pattern)))

        keys = None if calls is None else [self._calls.get(call, -1) for call in calls]
        parts = []
        for segment in reversed(self._segments):
            owners = segment.calls[: segment.count]
            parts.append((segment, owners != ERASED if keys is None else np.isin(owners, keys)))
        parts = [(segment, wanted) for segment, wanted in parts if wanted.any()]
        size = sum(int(s.bounds[len(wanted)]) * np.mean(wanted) for s, wanted in parts)
        if exact or size * len(pattern) <= _SCAN_CELLS:
            for age, (segment, wanted) in enumerate(parts):
                ranking.offer(age, segment, np.flatnonzero(wanted))
        else:
            self._sift(parts, ranking, filtered=keys is not None)
        return ranking.hits([segment for segment, _ in parts])

    def _sift(
        self,
        parts: Sequence[tuple[Segment, NDArray[np.bool_]]],
        ranking: "_Ranking",
        filtered: bool,
    ) -> None:
        """Scores places in order of their misses, while a better is likely and work is left."""
        pattern = ranking.pattern
        phones = pattern[: sieve.LONGEST, 0].copy()
        levels = (2 * len(phones) + 2) // 3
        cells = (len(pattern) + sieve.GROUP) * len(pattern)
        budget = _CHECK_CELLS // cells + 50 * ranking.limit
        found = {}
        # The budget is not spent on calls that were not asked for.
        asked = [sieve.groups_of(s.positions, wanted) for s, wanted in parts if filtered]
        for level in range(levels):
            for age, (segment, wanted) in enumerate(parts):
                if level * _CHEAPEST_MISS > ranking.bound or (level and budget < 0):
                    return
                if ranking.full and ranking.bound == 0:
                    return
                if not level:
                    found[age] = sieve.sift(segment.bitmaps, phones, levels)
                groups = sieve.groups_at(found[age], level)
                groups = groups[asked[age][groups]] if filtered else groups
                budget -= len(groups)
                utterances = segment.candidates(groups, pattern, self._costs, ranking.bound)
                utterances = utterances[utterances < len(wanted)]
                utterances = utterances[wanted[utterances]]
                ranking.offer(age, segment, utterances)


class _Ranking:
    """The best hits so far, and the cost that another must not exceed to join them."""

    def __init__(self, pattern: Pattern, costs: Costs, limit: int, bound: int) -> None:
        self.pattern, self.limit, self.bound = pattern, limit, bound
        self._costs = costs
        self._best: list[tuple[int, int, int, int, int]] = []  # cost, age, -utterance, start, end

    @property
    def full(self) -> bool:
        return len(self._best) == self.limit

    def offer(self, age: int, segment: Segment, utterances: NDArray[np.int64]) -> None:
        if not len(utterances):
            return
        found = segment.match(utterances, self.pattern, self._costs, self.bound)
        found = found[np.lexsort((-found[:, 0], found[:, 1]))[: self.limit]]
        new = {(cost, age, -n, start, end) for n, cost, start, end in found.tolist()}
        self._best = heapq.nsmallest(self.limit, new.union(self._best))
        if self.full:
            self.bound = self._best[-1][0]

    def hits(self, segments: Sequence[Segment]) -> list[Hit]:
        return [
            Hit(
                int(segments[age].ids[-n]),
                *to_times(segments[age].columns, start, end),
                to_score(cost, len(self.pattern)),
            )
            for cost, age, n, start, end in self._best
        ]


def _read(blobs: Sequence[bytes]) -> tuple[NDArray[np.void], NDArray[np.int64]]:
    """The joined columns and where each blob ends. Kernels trust them, so they are checked here."""
    sizes = np.fromiter(map(len, blobs), np.int64)
    damaged = InputError("a stored search record is damaged")
    if (sizes % COLUMN.itemsize).any() or not sizes.all():
        raise damaged
    sizes //= COLUMN.itemsize
    columns, ends = np.frombuffer(b"".join(blobs), COLUMN), np.cumsum(sizes)
    headers = columns[ends - sizes]
    if (headers["word"][headers["code"] == 0] > VERSION).any():
        raise InputError("a stored search record was written by a newer Sylbus")
    codes = columns["code"].copy()
    if headers.tobytes() != HEADER * len(blobs) or codes.max() >= SYMBOLS * 4:
        raise damaged
    if (codes & 3).max() == 3:
        raise damaged
    if sizes.max() > CAPACITY:
        raise LimitError(f"an utterance has more than {CAPACITY:,} phones")
    return columns, ends


def warm_up() -> None:
    """Compiles or loads every kernel, so that the first real query is as quick as the rest."""
    index = Index()
    index.add(0, 0, encode(transcript_from_text("hello")))
    pattern = to_pattern(parse_query("hello"), index._costs)
    parts = [(index._segments[0], np.ones(1, bool))]
    index._sift(parts, _Ranking(pattern, index._costs, 1, 0), filtered=True)
