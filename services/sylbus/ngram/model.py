"""An immutable back-off model, held as one sorted array of keys for each order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.ngram.vocabulary import BOS, UNK, Ids, Index, Sentences

Integers = NDArray[np.int64]
NEVER = -99.0  # ARPA's log10 probability of <s>
_MANY = 50_000  # look-ups, past which sorting them first pays for itself in cache hits


@dataclass(frozen=True, eq=False)
class Level:
    """The n-grams of one length.

    A key is context * vocabulary size + last token, where context is the position of the
    n-gram's other tokens in the level below (0 for unigrams).
    """

    keys: Integers
    logp: NDArray[np.float32]  # log10
    backoff: NDArray[np.float32]  # log10

    def __post_init__(self) -> None:
        for array in (self.keys, self.logp, self.backoff):
            array.flags.writeable = False

    def find(self, keys: Integers) -> Integers:
        """The position of each key, or -1. Any negative key is absent."""
        if not len(self.keys):
            return np.full(keys.shape, -1)
        if keys.ndim > 1 or len(keys) < _MANY:
            at = self.keys.searchsorted(keys)
        else:
            at = np.empty_like(keys)
            order = sort_order(np.maximum(keys, 0))
            at[order] = self.keys.searchsorted(keys[order])
        return np.where(self.keys.take(at, mode="clip") == keys, at, -1)


def sort_order(keys: Integers) -> Integers:
    """Argsort of keys that are not negative; several times faster if a key and its position fit
    in one integer, since NumPy's plain sort is vectorized."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return keys.argsort(kind="stable")
    packed = keys << bits | np.arange(len(keys))
    packed.sort()
    return packed & ((1 << bits) - 1)


class Perplexity(NamedTuple):
    perplexity: float
    tokens: int  # with each sentence's end
    unknown: int  # of those, how many were scored as <unk>


@dataclass(frozen=True, eq=False)
class NgramModel:
    vocabulary: tuple[str, ...]
    levels: tuple[Level, ...]  # levels[k] holds the (k+1)-grams

    @property
    def order(self) -> int:
        return len(self.levels)

    @cached_property
    def index(self) -> Index:
        return Index(self.vocabulary)

    def ngrams(self, k: int) -> Ids:
        """The token ids of levels[k], a row for each n-gram."""
        at = np.arange(len(self.levels[k].keys))
        rows = np.empty((len(at), k + 1), np.int32)
        for column in range(k, -1, -1):
            at, rows[:, column] = np.divmod(self.levels[column].keys[at], len(self.vocabulary))
        return rows

    def score_ids(self, ids: Ids) -> NDArray[np.float64]:
        """The log10 probability at each position of `encode`'s ids; 0 at each BOS."""
        scores = self.levels[0].logp[ids].astype(np.float64)
        starts = ids == BOS
        at = ids.astype(np.int64)  # of the n-gram that ends at each position
        for below, level in zip(self.levels, self.levels[1:], strict=False):
            context = np.roll(at, 1)
            context[:1] = context[starts] = -1
            at = level.find(context * len(self.vocabulary) + ids)
            known, found = context >= 0, at >= 0
            scores[known] += below.backoff[context[known]]
            scores[found] = level.logp[at[found]]
        scores[starts] = 0
        return scores

    def advance(self, states: Integers, tokens: Integers) -> tuple[NDArray[np.float32], Integers]:
        """One step of a search: the log10 probability of each token, and the states after it.

        states[k] is where a history's last k+1 tokens are in levels[k], or -1. It is broadcast
        against `tokens`.
        """
        after = np.full((self.order, *np.broadcast(states[0], tokens).shape), -1)
        after[0] = tokens
        scores = self.levels[0].logp[after[0]]
        for k, context in enumerate(states[:-1]):
            if (known := context >= 0).any():
                level = self.levels[k + 1]
                after[k + 1] = at = level.find(context * len(self.vocabulary) + tokens)
                scores += self.levels[k].backoff[context] * known
                found = at >= 0
                scores[found] = level.logp[at[found]]
        return scores, after

    def score(self, sentence: Sequence[str]) -> float:
        """The log10 probability of a whole sentence, with its end."""
        return float(self.score_ids(self.index.encode([sentence])).sum())

    def perplexity(self, sentences: Sentences) -> Perplexity:
        ids = self.index.encode(sentences)
        if not (tokens := int(np.count_nonzero(ids != BOS))):
            raise InputError("there is no text to score")
        mean = float(self.score_ids(ids).sum()) / tokens
        return Perplexity(10 ** min(-mean, 300), tokens, int(np.count_nonzero(ids == UNK)))

    def save(self, path: Path | str) -> None:
        """In the compact form if the name ends in .npz, else as ARPA, gzipped for .gz."""
        from sylbus.ngram.storage import save_model

        save_model(self, Path(path))
