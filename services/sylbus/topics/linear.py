"""The default scorer: a weight for each n-gram and topic, trained to tell the topics apart."""

import os
import numpy as np
from scipy import sparse

from sylbus.topics.corpus import NO_TOPIC, Corpus, Indexes, Matrix
from sylbus.topics.features import Floats, locate
from sylbus.topics.meaning import word_vectors
from sylbus.topics.solver import solve
from sylbus.topics.weights import Weights

P = dict(
    prune=0.15,
    C=3.0,
    Cc=3.0,
    copy=0.3,
    neutral=0.3,
    mean=1.5,
    ip=0.3,
    ipc=0.5,
    ep=0.5,
    epochs=6,
    sm=0.5,
    meanc=0,
    tf=0.5,
)
_MOST_WEIGHTS = 30_000_000  # n-grams times topics; past it the rarest n-grams are left out


def fit_linear(
    corpus: Corpus, documents: Indexes, phrases: bool, base: Weights | None = None
) -> Weights:
    """`phrases` says that the examples are sentences, not calls. `base` is what to add to."""
    counts = corpus.totals[documents]
    labels, copies = corpus.labels[documents], corpus.copies[documents]
    counts.data **= P["tf"]  # a word said ten times is not ten times the evidence
    seen = np.bincount(counts.indices, minlength=counts.shape[1])
    # What only one call holds is more likely its caller's name than its topic.
    columns = np.flatnonzero(seen >= (1 if phrases or base else 2))
    if not len(columns):
        columns = np.flatnonzero(seen)
    if len(columns) > (most := _MOST_WEIGHTS // corpus.topics):
        columns = np.sort(np.argsort(-seen, kind="stable")[:most])
    rows = counts[:, columns]
    scales = _importance(rows, labels, corpus.topics, phrases)
    rows.data *= scales[rows.indices]
    m = P["mean"] if phrases else P["meanc"]
    if m:
        words, vectors = word_vectors()
        vectors = vectors * np.float32(m)
        meanings = sparse.csr_array(counts @ corpus.lookup(words) @ vectors)
        rows = sparse.hstack((rows, meanings), format="csr")
    lengths = np.sqrt((rows * rows).sum(axis=1)) + np.float32(1e-6)
    rows.data /= lengths.repeat(np.diff(rows.indptr))
    start = np.zeros((len(documents), corpus.topics), np.float32)
    if base:
        start += counts @ corpus.lookup(base.keys) @ base.values() / lengths[:, None]
    costs = (
        np.where(labels == NO_TOPIC, P["neutral"], 1)
        * np.where(copies, P["copy"], 1)
        * P["C" if phrases else "Cc"]
    )
    solved = solve(rows, labels, costs.astype(np.float32), start, P["epochs"])

    parts = [(corpus.keys[columns], solved[: len(columns)] * scales[:, None])]
    if m:
        parts.append((words, vectors @ solved[len(columns) :]))
    if base:
        parts.append((base.keys, base.values()))
    keys = np.unique(np.concatenate([keys for keys, _ in parts]))
    values = np.zeros((len(keys), corpus.topics), np.float32)
    for own, weights in parts:
        values[locate(keys, own)[0]] += weights
    heights = np.abs(values).max(axis=1)
    kept = heights >= P["prune"] * np.quantile(heights, 0.99)
    return Weights.pack(keys[kept], values[kept])


def _importance(rows: Matrix, labels: Indexes, topics: int, phrases: bool) -> Floats:
    """More for an n-gram that is rare and, among calls, for one that keeps to few topics."""
    seen = np.bincount(rows.indices, minlength=rows.shape[1])
    rarity = 1 + np.log((1 + len(labels)) / (1 + seen))
    if phrases:
        scales = rarity ** P["ip"]
    else:
        shares = np.full((topics, rows.shape[1]), P["sm"] / topics, np.float32)
        present = np.unique(labels[labels != NO_TOPIC])
        for label in present:
            own = np.bincount(rows[labels == label].indices, minlength=rows.shape[1])
            shares[label] += own * (seen.sum() / len(present) / max(own.sum(), 1))
        shares /= shares.sum(axis=0)
        focus = 1 + (shares * np.log(shares)).sum(axis=0) / np.log(topics)
        scales = rarity ** P["ipc"] * np.maximum(focus, 1e-4) ** P["ep"]
    normal: Floats = (scales / np.sqrt(np.average(scales**2, weights=seen))).astype(np.float32)
    return normal
