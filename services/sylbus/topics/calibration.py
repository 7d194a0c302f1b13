"""From summed evidence to probabilities that hold at any length of call."""

from dataclasses import dataclass
from functools import cached_property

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

    def probabilities(self, sums: Doubles) -> Doubles:
        """For one call's sums, or a row for each call's: each topic's share, and then none's."""
        scores, terms = summarize(sums, self.unit, self.longest)
        sharpness, known = np.exp(np.minimum(terms @ self._coefficients, 30)).T
        odds = np.ones(sums.T.shape)
        shares = np.exp(scores.T * sharpness, out=odds[:-1])
        shares *= known / shares.sum(axis=0)
        odds /= 1 + known
        return odds.T

    @cached_property
    def _coefficients(self) -> Doubles:
        return np.column_stack((self.sharpness, self.known))


def summarize(sums: Doubles, unit: float, longest: float) -> tuple[Doubles, Doubles]:
    """Each topic's evidence less the leader's, and the terms of the two regressions.

    The last of a call's sums is its syllables. Topics run down the first axis here, so that for a
    single call all the rest is arithmetic on scalars.
    """
    syllables = sums.T[-1]
    trusted = np.minimum(syllables, longest)
    scores = sums.T[:-1] * ((trusted / syllables) ** 0.5 / unit)
    top = scores.max(axis=0)
    scores -= top
    length = np.log(trusted / 50 + 0.1)
    strength = np.log(np.maximum(top, 0) + 0.05)
    lead = np.log(0.05 - scores.sum(axis=0) / len(scores))
    terms = length**0, length, strength, lead, length * length, length * strength
    return scores.T, np.array(terms).T
