"""Examples as one sparse matrix of n-gram counts, made once and shared by every fold."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sylbus.progress import track
from sylbus.topics.documents import Document
from sylbus.topics.features import Floats, Grams, Keys, locate, utterance_keys
from sylbus.topics.weights import Weights, above_floor, lateness

Matrix = Any  # a SciPy CSR array of float32
Indexes = NDArray[np.intp]

_MOST_COUNTED = 1.5  # times, of one n-gram in one document


class Corpus:
    def __init__(
        self, documents: Sequence[Document], topics: int, grams: Grams, repeats: float = 1
    ) -> None:
        self.documents = documents
        self.topics = topics
        self.grams = grams
        self._discounts = repeats < 1
        self.labels = np.array([document.label for document in documents])
        self.sources = np.array([document.source for document in documents])
        self.copies = np.array([document.copy for document in documents])
        self.starts = _offsets(len(document.utterances) for document in documents)
        self.syllables = np.array([len(u) for d in documents for u in d.utterances], np.float32)
        keys = [
            utterance_keys(utterance, grams)
            for document in track(documents, "Counting n-grams")
            for utterance in document.utterances
        ]
        bounds = _offsets(map(len, keys)).astype(np.int32)
        self.keys, columns, previous = _number(np.concatenate(keys))
        worth = np.ones(len(columns), np.float32)
        if repeats < 1:
            openings = bounds[self.starts]
            worth[previous >= openings[:-1].repeat(np.diff(openings))] = repeats
            worth[previous >= bounds[:-1].repeat(np.diff(bounds))] = 0  # in the same utterance
        #: A row for each utterance, with an entry for each of its n-grams, repeats included.
        self.counts: Matrix = sparse.csr_array(
            (worth, columns, bounds), (len(keys), len(self.keys))
        )

    @cached_property
    def _worth(self) -> Floats:
        """Of each utterance, by its place in its document."""
        before = self.syllables.cumsum(dtype=np.float64) - self.syllables
        before -= before[self.starts[:-1]].repeat(np.diff(self.starts))
        worth: Floats = lateness(before).astype(np.float32)
        return worth

    @cached_property
    def totals(self) -> Matrix:
        """The counts with a row for each document."""
        places = np.arange(len(self._worth), dtype=np.int32), self.starts.astype(np.int32)
        totals = sparse.csr_array((self._worth, *places)) @ self.counts
        np.minimum(totals.data, _MOST_COUNTED, out=totals.data)
        return totals

    def lookup(self, keys: Keys) -> Matrix:
        """A matrix that takes the corpus's n-grams to their rows among sorted `keys`."""
        rows, found = locate(keys, self.keys)
        entries = np.ones(found.sum(), np.float32), rows[found].astype(np.int32)
        bounds = np.concatenate(([0], found.cumsum())).astype(np.int32)
        return sparse.csr_array((*entries, bounds), (len(self.keys), len(keys)))

    def evidence(self, weights: Weights, floor: float, documents: Indexes) -> list[Floats]:
        """For each document, what each utterance adds to a `Belief`, as a row."""
        rows = [np.arange(self.starts[at], self.starts[at + 1]) for at in documents]
        counts = self.counts[np.concatenate(rows)]
        sums = counts @ self.lookup(weights.keys) @ weights.values()
        if self._discounts:
            sums *= self._worth[np.concatenate(rows), None]
        keys = np.diff(counts.indptr).astype(np.float32)[:, None]
        syllables = self.syllables[np.concatenate(rows)]
        values = np.column_stack((above_floor(sums, keys, floor), syllables))
        return np.split(values, _offsets(map(len, rows))[1:-1])


def _offsets(sizes: Iterable[int]) -> Indexes:
    return np.cumsum([0, *sizes])


def _number(keys: Keys) -> tuple[Keys, NDArray[np.int32], NDArray[np.int32]]:
    """The distinct keys; and for each key, its place among them and where it last stood, or -1."""
    # NumPy's plain sort is vectorized, and several times faster than an argsort.
    packed = keys.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    ordered, places = (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.int32)
    del packed
    new = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    numbers, previous = np.empty_like(places), np.empty_like(places)
    numbers[places] = new.cumsum(dtype=np.int32) - 1
    previous[places] = np.where(new, -1, np.roll(places, 1))
    return ordered[new], numbers, previous
