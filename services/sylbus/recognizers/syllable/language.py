"""A syllable n-gram model and its lexicon, laid out for the search."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.ngram import EOS, NgramModel, load_model
from sylbus.phonetics import VOWELS
from sylbus.recognizers.syllable.head import CLASSES, COLUMNS, DATA, Floats

Indexes = NDArray[np.int32]

SHIPPED_MODEL = DATA / "trigram.npz"


class Grams(NamedTuple):
    """Every n-gram has a number: 0 is the empty one, then come the unigrams, and so on."""

    tokens: Indexes  # each n-gram's last token
    scores: Floats  # weighted natural logarithms, as are the back-offs
    # These are for contexts only, which are all but the longest n-grams.
    backoffs: Floats
    children: Indexes  # context c is continued by the n-grams children[c]:children[c + 1]
    shorter: Indexes  # the context to back off to


class Tree(NamedTuple):
    """The syllables as a tree of phones, whose root is node 0."""

    branches: Indexes  # [node, phone's column], 0 where there is none
    tokens: Indexes  # the syllable that ends at a node, or 0
    outlook: Floats  # the best unigram score of the longer syllables, or minus infinity


def lexicon(model: NgramModel | None = None) -> dict[str, tuple[str, ...]]:
    """The phones of each of a model's syllables, by its spelling in ARPA files, as K_AA_R."""
    vocabulary = (model or load_model(SHIPPED_MODEL)).vocabulary
    return {token.replace(" ", "_"): tuple(token.split()) for token in vocabulary[EOS + 1 :]}


def load_syllable_model(path: Path) -> NgramModel:
    model = load_model(path)
    advice = "make one with: sylbus lm train --unit syllables"
    syllables = lexicon(model)
    for token, phones in syllables.items():
        if not phones or not COLUMNS.keys() >= set(phones):
            raise InputError(f"{path} is not a model of syllables: it has {token!r}; {advice}")
    if not any(len(phones) > 1 and not VOWELS.isdisjoint(phones) for phones in syllables.values()):
        raise InputError(f"{path} has no syllables, or single phones only; {advice}")
    return model


def flatten(model: NgramModel, weight: float) -> Grams:
    size, levels, scale = len(model.vocabulary), model.levels, np.float32(weight * math.log(10))
    firsts = np.cumsum([1, *(len(level.keys) for level in levels)])
    children, shorter = [np.array([1])], [np.array([0])]
    for k, level in enumerate(levels[:-1]):
        contexts = np.arange(len(level.keys))
        children.append(firsts[k + 1] + np.searchsorted(levels[k + 1].keys, contexts * size))
        shorter.append(_longest_suffixes(model, k, firsts))
    return Grams(
        np.concatenate([[0], *(level.keys % size for level in levels)], dtype=np.int32),
        np.concatenate([[0], *(level.logp for level in levels)], dtype=np.float32) * scale,
        np.concatenate([[0], *(level.backoff for level in levels[:-1])], dtype=np.float32) * scale,
        np.concatenate([*children, firsts[-1:]], dtype=np.int32),
        np.concatenate(shorter, dtype=np.int32),
    )


def _longest_suffixes(model: NgramModel, k: int, firsts: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each n-gram of level k. A pruned model may lack the one that is a token shorter."""
    ngrams = model.ngrams(k)
    longest = np.zeros(len(ngrams), np.int64)
    for length in range(1, k + 1):
        index, found = np.zeros_like(longest), np.ones(len(ngrams), bool)
        for level, tokens in zip(model.levels, ngrams.T[-length:], strict=False):
            keys = index * len(model.vocabulary) + tokens
            index = np.searchsorted(level.keys, keys)
            found &= np.append(level.keys, -1)[index] == keys
        longest[found] = firsts[length - 1] + index[found]
    return longest


def grow_tree(vocabulary: tuple[str, ...], unigrams: Floats) -> Tree:
    size = 1 + sum(token.count(" ") + 1 for token in vocabulary)
    branches: dict[tuple[int, int], int] = {}
    tokens, outlook = [0] * size, [-math.inf] * size
    for token, score in enumerate(unigrams[EOS + 1 :].tolist(), EOS + 1):
        node = 0
        for phone in vocabulary[token].split():
            outlook[node] = max(outlook[node], score)
            node = branches.setdefault((node, COLUMNS[phone]), len(branches) + 1)
        tokens[node] = token
    outlook[0] = 0  # between syllables, nothing is owed
    table = np.zeros((len(branches) + 1, CLASSES), np.int32)
    table[tuple(np.array(list(branches)).T)] = list(branches.values())
    return Tree(table, np.array(tokens, np.int32), np.array(outlook, np.float32))
