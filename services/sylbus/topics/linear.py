"""The default scorer: a weight for each n-gram and topic, trained to tell the topics apart."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sylbus.topics.corpus import Corpus, Indexes, Matrix
from sylbus.topics.documents import NO_TOPIC
from sylbus.topics.features import Floats, Keys, locate
from sylbus.topics.meaning import word_vectors
from sylbus.topics.solver import solve
from sylbus.topics.weights import Weights

_PHRASE_COST, _CALL_COST = 3.0, 20.0  # of an example's error, against the size of the weights
_COPY_SHARE = 0.1  # of that cost, for a misheard copy
_MEANING = 2.5  # the length of a typical word's vector, where an n-gram counts as 1
_SURPLUS_SHARE = 0.5
_EPOCHS = 10
_MOST_WEIGHTS = 30_000_000  # n-grams times topics; past it the rarest n-grams are left out
_SLIGHT = 0.05  # an n-gram is dropped if it weighs less than this share of a telling one


def fit_linear(
    corpus: Corpus, documents: Indexes, phrases: bool, base: Weights | None = None
) -> Weights:
    """`phrases` says that the examples are sentences, not calls. `base` is what to add to."""
    labels, copies = corpus.labels[documents], corpus.copies[documents]
    counts = corpus.totals[documents]
    # What only one call holds is more likely its caller's name than its topic.
    columns = _common_columns(counts, copies, 1 if phrases or base else 2, corpus.topics)
    rows = counts[:, columns]
    surplus = None if phrases or base else _surplus(rows, labels, corpus.topics)
    scales = _importance(rows, labels, corpus.topics, phrases)
    rows.data *= scales[rows.indices]
    if phrases:
        words, vectors = word_vectors()
        meanings = counts @ corpus.lookup(words) @ vectors * np.float32(_MEANING)
        rows = sparse.hstack((rows, sparse.csr_array(meanings)), format="csr")
    lengths = np.sqrt((rows * rows).sum(axis=1)) + np.float32(1e-6)
    rows.data /= lengths.repeat(np.diff(rows.indptr))
    start = np.zeros((len(documents), corpus.topics), np.float32)
    if base:
        start += counts @ corpus.lookup(base.keys) @ base.values() / lengths[:, None]
    costs = np.full(len(documents), _PHRASE_COST if phrases else _CALL_COST, np.float32)
    costs[copies] *= _COPY_SHARE
    solved = solve(rows, labels, costs, start, _EPOCHS)

    learnt = solved[: len(columns)] * scales[:, None]
    if surplus is not None:  # it errs on other calls than the machine does, so the sum is better
        seen = np.bincount(rows.indices, minlength=len(columns))
        sizes = [seen @ weights.var(axis=1) + 1e-9 for weights in (learnt, surplus)]
        learnt += surplus * np.float32(_SURPLUS_SHARE * (sizes[0] / sizes[1]) ** 0.5)
    parts = [(corpus.keys[columns], learnt)]
    slight = _SLIGHT * np.quantile(np.abs(learnt).max(axis=1), 0.99)
    if phrases:
        parts.append((words, vectors @ (solved[len(columns) :] * np.float32(_MEANING))))
    parts = [_heavier_than(slight, *part) for part in parts]
    return _added([*parts, (base.keys, base.values())] if base else parts)


def _common_columns(counts: Matrix, copies: NDArray[np.bool_], least: int, topics: int) -> Indexes:
    worth = np.where(copies, 0.5, 1).repeat(np.diff(counts.indptr))  # one mishearing is chance
    seen = np.bincount(counts.indices, worth, counts.shape[1])
    count = np.count_nonzero(seen >= least) or np.count_nonzero(seen)
    return np.sort(np.argsort(-seen, kind="stable")[: min(count, _MOST_WEIGHTS // topics)])


def _importance(rows: Matrix, labels: Indexes, topics: int, phrases: bool) -> Floats:
    """More for an n-gram that is rare and, among calls, for one that keeps to few topics."""
    seen = np.bincount(rows.indices, minlength=rows.shape[1])
    scales = (1 + np.log((1 + len(labels)) / (1 + seen))) ** (0.75 if phrases else 0.5)
    if not phrases:
        shares = np.full((topics, rows.shape[1]), 2 / topics, np.float32)
        taught = np.unique(labels[labels != NO_TOPIC])
        for label in taught:
            own = np.bincount(rows[labels == label].indices, minlength=rows.shape[1])
            shares[label] += own * (seen.sum() / len(taught) / max(own.sum(), 1))
        shares /= shares.sum(axis=0)
        focus = 1 + (shares * np.log(shares)).sum(axis=0) / np.log(topics)
        scales *= np.maximum(focus, 1e-4) ** 0.45
    normal: Floats = (scales / np.sqrt(np.average(scales**2, weights=seen))).astype(np.float32)
    return normal


def _surplus(rows: Matrix, labels: Indexes, topics: int) -> Floats:
    """How much more often than by chance each topic says each n-gram: the log ratio, squared."""
    members = sparse.csr_array(labels == np.arange(topics)[:, None], dtype=np.float32)
    counts = (members @ rows).toarray().T
    expected = counts.sum(axis=1, keepdims=True) * (counts.sum(axis=0) / (counts.sum() + 1))
    ratios: Floats = np.log(np.maximum((counts + 0.5) / (expected + 0.5), 1)) ** 2
    return ratios


def _heavier_than(least: float, keys: Keys, values: Floats) -> tuple[Keys, Floats]:
    kept = np.abs(values).max(axis=1) >= least
    return keys[kept], values[kept]


def _added(parts: list[tuple[Keys, Floats]]) -> Weights:
    keys = np.unique(np.concatenate([own for own, _ in parts]))
    values = np.zeros((len(keys), parts[0][1].shape[1]), np.float32)
    for own, weights in parts:
        values[locate(keys, own)[0]] += weights
    return Weights.pack(keys, values)
