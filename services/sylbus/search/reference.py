"""The search of Schrumpf, Larson and Eickeler, exact and unindexed, to measure the default by.

The edit distance has two levels. It is taken over syllables, and replacing one syllable by another
costs the edit distance between their phones, weighted by the recognizer's confusions.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sylbus.search.columns import phone_ids
from sylbus.search.costs import GAP, load_costs
from sylbus.search.distance import edit_table


def phone_costs(confusions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scales -ln P(heard | said) so that no error costs 0, and a typical one 1 at most."""
    costs = confusions - np.diag(confusions)[:, None]
    return np.clip(costs / np.median(costs[:GAP, :GAP]), 0, 1)


class ReferenceSearch:
    """Each document is a sequence of syllables, such as "K AA R"."""

    def __init__(
        self, documents: Sequence[Sequence[str]], confusions: NDArray[np.float64] | None = None
    ) -> None:
        self._costs = phone_costs(load_costs().sounds if confusions is None else confusions)
        ids: dict[str, int] = {}
        self._documents = [
            np.array([ids.setdefault(syllable, len(ids)) for syllable in document], np.int64)
            for document in documents
        ]
        self._syllables = [np.array(phone_ids(syllable), np.int64) for syllable in ids]
        self._rows: dict[str, list[float]] = {}

    def scores(self, query: Sequence[str]) -> list[float]:
        """For each document, 1 - the distance of its best stretch / the query's syllables."""
        costs = np.ones((len(query) + 1, len(self._syllables) + 1))
        costs[:-1, :-1] = [self._row(syllable) for syllable in query]
        said = np.arange(len(query))
        distances = (edit_table(costs, said, heard, True)[-1].min() for heard in self._documents)
        return [1 - float(distance) / len(query) for distance in distances]

    def _row(self, syllable: str) -> list[float]:
        """Its distance to every syllable of the documents, over the longer one's length."""
        if syllable not in self._rows:
            said = np.array(phone_ids(syllable), np.int64)
            self._rows[syllable] = [
                edit_table(self._costs, said, heard, False)[-1, -1] / max(len(said), len(heard))
                if (heard >= 0).all()
                else np.inf  # masked
                for heard in self._syllables
            ]
        return self._rows[syllable]
