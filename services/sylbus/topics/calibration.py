"""From summed evidence to probabilities that hold at any length of call."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
TERMS = 6


@dataclass(frozen=True)
class Calibration:
    """Two small regressions on how much was heard and how strong the best topic's evidence is.

    One gives the sharpness of a softmax among the topics; the other, the odds that the call is
    about any of them.
    """

    unit: float  # the evidence in a typical utterance that is on its topic
    longest: float  # in syllables; the regressions are not trusted past what they were fitted on
    sharpness: tuple[float, ...]
    known: tuple[float, ...]

    def probabilities(self, evidence: Doubles, syllables: Doubles) -> Doubles:
        """A row for each call: the columns of `evidence`, and then none of them."""
        scores, terms = summarize(evidence, syllables, self.unit, self.longest)
        sharpness, known = np.exp(
            np.clip(terms @ np.array((self.sharpness, self.known)).T, -30, 30)
        ).T
        shares = np.exp(scores * sharpness[:, None])
        shares *= (known / shares.sum(axis=1))[:, None]
        odds: Doubles = np.column_stack((shares, np.ones(len(shares))))
        odds /= 1 + known[:, None]
        return odds


def summarize(
    evidence: Doubles, syllables: Doubles, unit: float, longest: float
) -> tuple[Doubles, Doubles]:
    """Each topic's evidence less the leader's, and the terms of the two regressions."""
    scores = evidence / (unit * np.sqrt(np.maximum(syllables / longest, 1)))[:, None]
    top = scores.max(axis=1)
    scores -= top[:, None]
    terms = np.ones((len(scores), TERMS))
    terms[:, 1] = length = np.log(np.minimum(syllables, longest) / 50 + 0.1)
    terms[:, 2] = strength = np.log(np.maximum(top, 0) + 0.05)
    terms[:, 3] = np.log(0.05 - scores.sum(axis=1) / scores.shape[1])
    terms[:, 4] = length * length
    terms[:, 5] = length * strength
    return scores, terms
