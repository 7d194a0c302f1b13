"""Fits the calibration on evidence from examples that the scorer had not seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from sylbus.errors import InputError
from sylbus.topics.calibration import TERMS, Calibration, Doubles, summarize
from sylbus.topics.corpus import Indexes
from sylbus.topics.documents import NO_TOPIC
from sylbus.topics.features import Floats

UNSEEN = -2  # the label of an example whose whole topic was kept from the scorer

_CALLS_PER_FOLD = 600  # at least this many are made up from a fold's phrases
_LONGEST_MADE_UP = 80  # utterances


@dataclass(frozen=True)
class HeldOut:
    """One fold's examples as its scorer saw them: a row of evidence for each utterance."""

    evidence: Sequence[Floats]
    labels: Indexes


def fit_calibration(
    folds: Sequence[HeldOut], phrases: bool, other: int | None, examples: int
) -> Calibration:
    """`other` is the column of that topic, if it had examples."""
    random = np.random.default_rng(0)
    calls = [call for fold in folds for call in (_made_up if phrases else _cut)(fold, random)]
    sums = np.array([total for total, _ in calls], np.float64)
    labels = np.array([label for _, label in calls])
    known = labels >= 0
    if not known.any():
        raise InputError("there are too few examples to hold any out; give more, or more folds")
    examples = min(examples, sum(int((fold.labels >= 0).sum()) for fold in folds))
    unit, longest = _unit(folds), float(np.quantile(sums[known, -1], 0.99))
    scores, terms = summarize(sums[:, :-1], sums[:, -1], unit, longest)

    # The made-up calls repeat a few examples, and must not pass for more than those.
    weights = np.full(len(labels), examples / known.sum())
    for label, shares in _priors(phrases, sums[:, -1]).items():
        own = labels == label
        weights[own] = (shares * examples / max(own.sum(), 1))[own]
    doubt = 1 / (examples + 2)  # the rule of succession: a clean record is not certainty

    truth = np.full(scores[known].shape, doubt / scores.shape[1])
    truth[np.arange(len(truth)), labels[known]] += 1 - doubt
    ranked, expected = scores[known], (truth * scores[known]).sum(axis=1)

    def softmax_loss(logs: Doubles) -> tuple[Doubles, Doubles]:
        sharpness = np.exp(np.minimum(logs, 20))
        shares = np.exp(ranked * sharpness[:, None])
        total = shares.sum(axis=1)
        mean = (shares * ranked).sum(axis=1) / total
        return np.log(total) - sharpness * expected, sharpness * (mean - expected)

    # Where `other` leads, the answer is the same whether or not the call is on a known topic.
    matters = scores.argmax(axis=1) != other
    wanted = np.where(known & (labels != other), 1 - doubt, doubt)[matters]

    def logistic_loss(odds: Doubles) -> tuple[Doubles, Doubles]:
        return np.logaddexp(0, odds) - wanted * odds, special.expit(odds) - wanted

    sharpness = _regress(softmax_loss, terms[known], weights[known], (1, 0, 0, -0.5, 0, 0))
    odds = _regress(logistic_loss, terms[matters], weights[matters], (2, -0.5, 2, 0, 0, 0))
    return Calibration(unit, longest, sharpness, odds)


def _priors(phrases: bool, syllables: Doubles) -> dict[int, Doubles]:
    """How common calls on an unknown topic, or on none, are taken to be, beside the known ones."""
    if phrases:
        return {UNSEEN: np.full_like(syllables, 0.2), NO_TOPIC: np.full_like(syllables, 0.5)}
    # An opening that says little is no sign of an unknown topic, but five such minutes are.
    growth = np.clip(syllables / 50, 1, 8) ** 1.5
    return {UNSEEN: 0.03 * growth, NO_TOPIC: np.full_like(syllables, 0.005)}


def _regress(
    loss: Callable[[Doubles], tuple[Doubles, Doubles]],
    terms: Doubles,
    weights: Doubles,
    usual: tuple[float, ...],
) -> tuple[float, ...]:
    """Few examples leave the coefficients near the `usual` ones."""
    stiffness = np.array([0.03, 0.3, 0.3, 1, 3, 3])

    def objective(coefficients: Doubles) -> tuple[float, Doubles]:
        losses, slopes = loss(terms @ coefficients)
        pull = stiffness * (coefficients - usual)
        return (
            (weights @ losses + pull @ (coefficients - usual) / 2) / scale,
            ((weights * slopes) @ terms + pull) / scale,
        )

    scale = 1 + weights.sum()
    best = optimize.minimize(objective, np.zeros(TERMS), jac=True, method="L-BFGS-B")
    return tuple(best.x.tolist())


def _unit(folds: Sequence[HeldOut]) -> float:
    """The strength of the utterances that carry the evidence, in examples of known topics."""
    strengths = np.concatenate(
        [
            np.maximum(rows[:, :-1].max(axis=1), 0)
            for fold in folds
            for rows, label in zip(fold.evidence, fold.labels, strict=True)
            if label >= 0
        ]
    )
    return max(float(strengths @ strengths / (strengths.sum() + 1e-9)), 1e-3)


def _cut(fold: HeldOut, random: np.random.Generator) -> Iterator[tuple[Floats, int]]:
    """Each call as it stood after one utterance, two, three, five, and so on to its end."""
    for rows, label in zip(fold.evidence, fold.labels, strict=True):
        ends = np.unique(np.geomspace(1, len(rows), 10).round().astype(int))
        for total in rows.cumsum(axis=0)[ends - 1]:
            yield total, label


def _made_up(fold: HeldOut, random: np.random.Generator) -> Iterator[tuple[Floats, int]]:
    """Each phrase alone, and in calls of all lengths among small talk and others of its topic."""
    sums = np.array([rows.sum(axis=0) for rows in fold.evidence])
    peers = {label: sums[fold.labels == label] for label in np.unique(fold.labels)}
    for total, label in zip(sums, fold.labels, strict=True):
        rounds = max(_CALLS_PER_FOLD // len(sums), 1) if label != NO_TOPIC else 1
        for _ in range(rounds):
            yield total, label
            length = int(_LONGEST_MADE_UP ** random.random())
            filler = peers[NO_TOPIC][random.integers(len(peers[NO_TOPIC]), size=length)]
            more = min(random.binomial(length, 0.1), len(peers[label]) - 1, 3)
            related = peers[label][random.choice(len(peers[label]), more, replace=False)]
            yield total + filler.sum(axis=0) + related.sum(axis=0), label
