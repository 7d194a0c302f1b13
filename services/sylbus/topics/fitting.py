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
_MOST_LOST = 0.05  # the share of long calls on known topics that may come out as `other`
_FAINT = 0.3  # about how strongly an unknown topic's call scores, beside a known one's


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
    scores, terms = summarize(sums, unit, longest)

    # Each example is behind many of these calls, and must not pass for more than one.
    _, kinds, counts = np.unique(np.minimum(labels, 0), return_inverse=True, return_counts=True)
    weights = examples / counts[kinds]
    doubt = 1 / (examples + 2)  # the rule of succession: a clean record is not certainty
    sharpness = _fit_sharpness(scores[known], labels[known], terms[known], weights[known], doubt)

    # Where `other` leads, the answer is the same whether or not the call is on a known topic.
    weights[scores.argmax(axis=1) == other] = 0
    weights[labels == NO_TOPIC] *= 0.5 if phrases else 0.005
    on_topic = known & (labels != other)
    wanted = np.where(on_topic, 1 - doubt, doubt)

    def logistic_loss(odds: Doubles) -> tuple[Doubles, Doubles]:
        return np.logaddexp(0, odds) - wanted * odds, special.expit(odds) - wanted

    long = sums[on_topic & (weights > 0) & (sums[:, -1] > longest / 3)]
    for prior in _unseen_priors(phrases, scores.shape[1], sums[:, -1]):
        weighted = np.where(labels == UNSEEN, prior, 1) * weights
        odds = _regress(logistic_loss, terms, weighted, (2, -0.5, 2, 0, 0, 0))
        calibration = Calibration(unit, longest, sharpness, odds)
        leaders = calibration.probabilities(long).argmax(axis=1)
        if (leaders == scores.shape[1]).sum() <= _MOST_LOST * len(long):
            break
    return calibration


def _unseen_priors(phrases: bool, topics: int, syllables: Doubles) -> list[Doubles]:
    """How common unknown topics may be taken to be beside the known ones, the boldest first."""
    if phrases:  # many topics leave less ground uncovered
        return [np.full_like(syllables, min(0.2, 3 / topics))]
    # An opening that says little is no sign of an unknown topic, but five such minutes are.
    return [0.03 * np.clip(syllables / 50, 1, most) ** 1.5 for most in (14, 10, 7, 5, 3.5, 2.5)]


def _fit_sharpness(
    scores: Doubles, labels: Indexes, terms: Doubles, weights: Doubles, doubt: float
) -> tuple[float, ...]:
    right = scores[np.arange(len(scores)), labels]
    expected = (1 - doubt) * right + doubt * scores.mean(axis=1)

    def softmax_loss(logs: Doubles) -> tuple[Doubles, Doubles]:
        sharpness = np.exp(np.minimum(logs, 20))
        shares = np.exp(scores * sharpness[:, None])
        total = shares.sum(axis=1)
        mean = (shares * scores).sum(axis=1) / total
        return np.log(total) - sharpness * expected, sharpness * (mean - expected)

    return _regress(softmax_loss, terms, weights, (1, 0, 0, -0.5, 0, 0))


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
    none_hidden = UNSEEN not in fold.labels  # as with two topics, where none can be spared
    for rows, label in zip(fold.evidence, fold.labels, strict=True):
        ends = np.unique(np.geomspace(1, len(rows), 10).round().astype(int))
        for total in rows.cumsum(axis=0)[ends - 1]:
            yield total, label
            if none_hidden and label >= 0:
                yield np.append(total[:-1] * _FAINT, total[-1]), UNSEEN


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
