"""The paper's scorer: a back-off n-gram model for each topic.

A back-off model's log probability is a sum over the n-grams of the text. Each adds its back-off
weight, since it is the context of what follows, and what it gains over backing off. So all the
topics' models fit in one table of weights, and are scored in one pass.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sylbus import ngram
from sylbus.topics.corpus import Corpus, Indexes
from sylbus.topics.features import Floats, Keys, locate, ngram_keys
from sylbus.topics.weights import Weights


def fit_ngrams(corpus: Corpus, documents: Indexes, phrases: bool) -> Weights:
    ((stream, _, order),) = corpus.grams
    sentences: dict[int, list[Sequence[str]]] = {}
    for at in documents[corpus.labels[documents] >= 0]:
        document = corpus.documents[at]
        sentences.setdefault(document.label, []).extend(
            " ".join(sounds).split() if stream == "phones" else sounds
            for sounds in document.utterances
        )
    vocabulary = ngram.build_vocabulary(s for topic in sentences.values() for s in topic)
    # Among calls, an n-gram that a topic has said only once is better left to the back-off.
    learn = partial(ngram.train, vocabulary=vocabulary, min_count=1 if phrases else 2)
    tables = {
        label: additive_form(learn(text, order, "witten-bell"), stream)
        for label, text in sentences.items()
    }
    keys = np.unique(np.concatenate([keys for keys, _ in tables.values()]))
    values = np.zeros((len(keys), corpus.topics), np.float32)
    for label, (own, weights) in tables.items():
        np.add.at(values[:, label], locate(keys, own)[0], weights)
    # Only differences between topics matter, and they are what eight bits should be spent on.
    values[:, list(tables)] -= values.sum(axis=1, keepdims=True) / len(tables)
    return Weights.pack(keys, values)


def additive_form(model: ngram.NgramModel, stream: str) -> tuple[Keys, Floats]:
    """Weights whose sum over a sentence's n-grams is its natural log probability."""
    size = len(model.vocabulary)
    keys, weights = [], []
    suffixes = np.zeros(0, np.int64)  # where each n-gram, less its first token, is a level down
    for k, level in enumerate(model.levels):
        gain = level.logp.copy()
        if k:
            below = model.levels[k - 1]
            contexts, tokens = np.divmod(level.keys, size)
            suffixes = tokens if k == 1 else below.find(suffixes[contexts] * size + tokens)
            gain -= below.backoff[contexts] + below.logp[suffixes]
        else:
            gain[ngram.BOS] = 0
        keys.append(ngram_keys(stream, model.vocabulary, model.ngrams(k)))
        weights.append((gain + level.backoff) * np.float32(math.log(10)))
    return np.concatenate(keys), np.concatenate(weights)
