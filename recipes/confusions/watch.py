"""Fits the weights that tell a misheard watch phrase from another phrase."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.search_speech import Decoded, is_content
from benchmarks.search_watch import near_misses, phrases_in, says
from sylbus.phonetics import load_lexicon
from sylbus.search import parse_query
from sylbus.search.columns import to_columns
from sylbus.search.costs import Costs
from sylbus.search.matcher import match_each, to_cost, to_pattern
from sylbus.search.spotter import LOOSEST
from sylbus.search.verdict import accepted, differences
from sylbus.transcript import Transcript

WATCH = {"watch_slope": 0.9, "watch_from": 2.0, "watch_word": 0.9, "watch_word_extra": 1.0}
WATCH |= {"watch_unsure": 0.5, "watch_wordless": 0.5}
# What each is worth: the share of phrases found, the false alarms for a phrase in 10 hours, and the
# share of phrases a word away from what was said that fire.
WORTH = {"found": 1, "false": -0.08, "short found": 0.2, "short false": -0.006, "near": -0.3}
WORTH |= {"names found": 0.1}
MOST_FALSE = 0.7  # past it, false alarms cost far more
WORDLESS_SHARE = (
    0.25  # of each worth, for the second opinion alone, as a syllable recognizer gives it
)


class Trials:
    """Every match that is put to the verdict, and what it adds to each measure if it passes."""

    def __init__(self, costs: Costs, real: Sequence[Decoded], names: Sequence[Decoded]) -> None:
        self._costs = costs
        self._found: list[np.ndarray] = []
        self._measures: list[str] = []
        self._totals: Counter[str] = Counter()
        words = {word for document in real for word in document.said if is_content(word)}
        short = sorted(word for word in words if len(load_lexicon().syllables(word)) == 2)
        self._watch("", phrases_in(real), real)
        self._watch("short ", short, real)
        self._watch("names ", phrases_in(names, longest=1), names)
        for document, phrases in zip(real, near_misses(real), strict=True):
            self._totals["near"] += len(phrases)
            self._measures += ["near" for _ in self._matches(phrases, [document])]
        self._differences = np.concatenate(self._found)
        self._kinds = {name: np.array(self._measures) == name for name in WORTH}

    def measure(self, weights: dict[str, float]) -> dict[str, float]:
        passed = accepted(self._differences, weights)
        return {name: passed[kind].sum() / self._totals[name] for name, kind in self._kinds.items()}

    def _watch(self, prefix: str, phrases: Sequence[str], documents: Sequence[Decoded]) -> None:
        self._totals[f"{prefix}found"] = sum(says(d.said, p) for d in documents for p in phrases)
        self._totals[f"{prefix}false"] = len(phrases) * sum(d.seconds for d in documents) / 36_000
        self._measures += [
            prefix + ("found" if said else "false") for said in self._matches(phrases, documents)
        ]

    def _matches(self, phrases: Sequence[str], documents: Sequence[Decoded]) -> Iterator[bool]:
        """For each phrase's best match in each document, whether the phrase was said there."""
        costs = self._costs
        patterns = [to_pattern(parse_query(phrase), costs) for phrase in phrases]
        if not patterns:
            return
        joined, ends = np.concatenate(patterns), np.cumsum([len(p) for p in patterns])
        jobs = np.zeros((len(patterns), 5), np.int64)
        jobs[1:, 0], jobs[:, 1] = ends[:-1], ends
        jobs[:, 4] = [to_cost(LOOSEST, len(pattern)) for pattern in patterns]
        for document in documents:
            columns = to_columns(document.heard)
            jobs[:, 3] = len(columns)
            if len(found := match_each(columns, jobs, joined, costs.table, costs.edges)):
                spans = np.column_stack((jobs[found[:, 0], :2], found[:, 2:]))
                rows = differences(columns, joined, spans, costs)
                rows[:, 0] += self._found[-1][-1, 0] + 1 if self._found else 0
                self._found.append(rows)
                yield from (says(document.said, phrases[n]) for n in found[:, 0])


def wordless(documents: Sequence[Decoded]) -> list[Decoded]:
    return [replace(d, heard=Transcript(syllables=d.heard.alternative)) for d in documents]


def fit_verdict(costs: Costs, real: Sequence[Decoded], names: Sequence[Decoded]) -> Costs:
    """A random search, as the measures are counts."""
    both, alone = Trials(costs, real, names), Trials(costs, wordless(real), wordless(names))

    def worth(weights: dict[str, float]) -> float:
        total = 0.0
        for trials, share in ((both, 1), (alone, WORDLESS_SHARE)):
            measures = trials.measure(weights)
            total += share * sum(WORTH[name] * value for name, value in measures.items())
            total -= max(measures["false"] - MOST_FALSE, 0)
        return total

    dice = random.Random(0)
    weights, best = WATCH, worth(WATCH)
    for _ in range(3000):
        moved = {k: weights[k] * dice.lognormvariate(0, 0.2) for k in dice.sample([*WATCH], 3)}
        if (value := worth(weights | moved)) > best:
            weights, best = weights | moved, value
    print(", ".join(f"{name} {value:.3f}" for name, value in both.measure(weights).items()))
    return replace(costs, weights=costs.weights | weights)
