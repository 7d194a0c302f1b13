"""Counts n-grams and smooths the counts into a model, one order at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.ngram.model import NEVER, Integers, Level, NgramModel, sort_order
from sylbus.ngram.vocabulary import BOS, Ids, Sentences, build_vocabulary, encode

Floats = NDArray[np.float64]
MAX_ORDER = 100
_RELIABLE = 5  # Katz trusts counts above this
_NOTHING = 1e-9  # probability that is only rounding


class _Counts(NamedTuple):
    keys: Integers
    counts: Integers
    suffix: Integers  # where the n-gram without its first token is, in the level below


def _count(ids: Ids, size: int, order: int) -> list[_Counts]:
    counts = np.bincount(ids, minlength=size)
    counts[BOS] = 0
    levels = [_Counts(np.arange(size), counts, np.zeros(size, np.int64))]
    inside = ids != BOS
    at = ids.astype(np.int64)  # of the n-gram that ends at each position, or -1
    for _ in range(1, order):
        ends = np.flatnonzero(inside[1:] & (at[:-1] >= 0)) + 1
        keys = at[ends - 1] * size + ids[ends]
        by_key = sort_order(keys)
        keys, ends = keys[by_key], ends[by_key]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts = np.diff(firsts, append=len(keys))
        levels.append(_Counts(keys[firsts], counts, at[ends[firsts]]))
        at = np.full(len(ids), -1)
        at[ends] = np.repeat(np.arange(len(firsts)), counts)
    return levels


def _totals(values: Integers | Floats | NDArray[np.bool_], context: Integers) -> Floats:
    """For each n-gram, the sum over all that share its context."""
    return np.bincount(context, values)[context].astype(np.float64, copy=False)


def _kneser_ney(counts: Integers, context: Integers) -> Floats:
    """Chen and Goodman's three discounts, or fixed ones where the text is too small for them."""
    discounts = np.array([0, 0.5, 1, 1.5])
    n = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if n.all():
        r = np.arange(1, 4)
        estimated = r - (r + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
        if (estimated > 0).all():
            discounts[1:] = estimated
    shares: Floats = (counts - discounts[np.minimum(counts, 3)]) / _totals(counts, context)
    return shares


def _witten_bell(counts: Integers, context: Integers) -> Floats:
    return counts / _totals(counts + (counts > 0), context)


def _good_turing(counts: Integers, context: Integers) -> Floats:
    """Katz's discounts. One that the counts of counts cannot support takes off half a count."""
    n = np.bincount(np.minimum(counts, _RELIABLE + 2), minlength=_RELIABLE + 3)
    r = np.arange(1, _RELIABLE + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        common = (_RELIABLE + 1) * n[_RELIABLE + 1] / n[1]
        ratios = ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common)
    ratios = np.where((ratios > 0) & (ratios < 1), ratios, 1 - 0.5 / r)
    kept = counts * np.array([1, *ratios, 1])[np.minimum(counts, _RELIABLE + 1)]
    # A context with only reliable counts would leave nothing for the unseen.
    undiscounted = _totals(kept < counts, context) == 0
    shares: Floats = kept / (_totals(counts, context) + undiscounted)
    return shares


# Each gives every n-gram's discounted share of its context.
_DISCOUNTS: dict[str, Callable[[Integers, Integers], Floats]] = {
    "kneser-ney": _kneser_ney,
    "witten-bell": _witten_bell,
    "good-turing": _good_turing,
}
SMOOTHINGS = tuple(_DISCOUNTS)


def _continuations(level: _Counts, above: _Counts) -> Integers:
    """How many different tokens precede each n-gram; its own count if it starts a sentence."""
    preceded = np.bincount(above.suffix, minlength=len(level.keys))
    return np.where(preceded > 0, preceded, level.counts)


def estimate(
    ids: Ids,
    vocabulary: Sequence[str],
    order: int = 3,
    smoothing: str = "kneser-ney",
    *,
    min_count: int = 1,
) -> NgramModel:
    """From `encode`'s ids. N-grams longer than one token are dropped below `min_count`."""
    if smoothing not in _DISCOUNTS:
        raise InputError(f"smoothing must be one of {', '.join(SMOOTHINGS)}, not {smoothing!r}")
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {order}")
    if not len(ids):
        raise InputError("there is no text to learn from")
    size = len(vocabulary)
    counted = _count(ids, size, order)

    keys, logps, backoffs = [], [], []
    # Below the unigrams lies one empty context, in which all tokens but <s> are equally likely.
    lower, lower_kept = np.array([1 / (size - 1)]), np.array([True])
    for k, level in enumerate(counted):
        context, token = np.divmod(level.keys, size)
        counts = level.counts
        if smoothing == "kneser-ney" and k + 1 < order:
            counts = _continuations(level, counted[k + 1])
        kept = level.counts >= (min_count if k else 0)
        shares = _DISCOUNTS[smoothing](counts, context) * kept
        weight = 1.0 - np.bincount(context, shares, len(lower))  # what each context has left
        inherited = lower[level.suffix] * kept
        if smoothing == "good-turing" and k:
            # Katz gives it all to the unseen tokens, unless there are none.
            unseen = 1.0 - np.bincount(context, inherited, len(lower))
            backs_off = unseen > _NOTHING
            weight[backs_off] /= unseen[backs_off]
            inherited[backs_off[context]] = 0
        lower = shares + weight[context] * inherited
        keys.append((np.cumsum(lower_kept) - 1)[context[kept]] * size + token[kept])
        logps.append(np.log10(lower[kept]).astype(np.float32))
        backoffs.append(np.log10(weight[lower_kept]).astype(np.float32))
        lower_kept = kept
    logps[0][BOS] = NEVER
    backoffs = [*backoffs[1:], np.zeros_like(logps[-1])]
    return NgramModel(tuple(vocabulary), tuple(map(Level, keys, logps, backoffs)))


def train(
    sentences: Sentences,
    order: int = 3,
    smoothing: str = "kneser-ney",
    *,
    vocabulary: Sequence[str] | None = None,
    min_count: int = 1,
) -> NgramModel:
    """Tokens outside `vocabulary`, which `build_vocabulary` makes, are counted as <unk>."""
    sentences = list(sentences)
    vocabulary = vocabulary or build_vocabulary(sentences)
    return estimate(
        encode(sentences, vocabulary), vocabulary, order, smoothing, min_count=min_count
    )
