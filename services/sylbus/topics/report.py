"""What an evaluation found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sylbus.topics.examples import OTHER

WORDS_HEARD = (5, 10, 20, 50, 100, 200, 500)
BINS = 10
WHOLE = len(WORDS_HEARD)  # the stage after all of those


class Guess(NamedTuple):
    topic: str  # the likeliest besides `other`
    probability: float
    other: float

    def leader(self) -> tuple[str, float]:
        return (OTHER, self.other) if self.other > self.probability else self[:2]


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    topic: str
    guesses: tuple[Guess, ...]  # after each of WORDS_HEARD that it goes past, and at its end

    def at(self, stage: int) -> Guess:
        return self.guesses[min(stage, len(self.guesses) - 1)]


@dataclass(frozen=True)
class Report:
    """Where no example is about `other`, `accuracy` is the choice among the topics, as is usual
    for a classifier. `accuracy_with_other` and `ece` always judge what a user would be shown."""

    outcomes: Sequence[Outcome]
    method: str
    strict: bool = False  # lets `other` be the answer even where no example has that topic

    @property
    def count(self) -> int:
        return len(self.outcomes)

    @property
    def accuracy(self) -> float:
        return self.accuracy_at(WHOLE)

    @property
    def ece(self) -> float:
        return self.ece_at(WHOLE)

    @cached_property
    def _open(self) -> bool:
        return self.strict or any(outcome.topic == OTHER for outcome in self.outcomes)

    def answer(self, outcome: Outcome, stage: int = WHOLE) -> str:
        guess = outcome.at(stage)
        return guess.leader()[0] if self._open else guess.topic

    def accuracy_at(self, stage: int) -> float:
        return sum(self.answer(o, stage) == o.topic for o in self.outcomes) / self.count

    def reliability(self, stage: int = WHOLE) -> list[tuple[float, float, int]]:
        """For each tenth of confidence in use: its mean, the share right, and the count."""
        leaders = [outcome.at(stage).leader() for outcome in self.outcomes]
        sure = np.array([probability for _, probability in leaders])
        right = np.array([t == o.topic for (t, _), o in zip(leaders, self.outcomes, strict=True)])
        bins = np.minimum(sure * BINS, BINS - 1).astype(int)
        masks = (bins == number for number in np.unique(bins))
        return [(float(sure[m].mean()), float(right[m].mean()), int(m.sum())) for m in masks]

    def ece_at(self, stage: int) -> float:
        return sum(abs(sure - right) * n for sure, right, n in self.reliability(stage)) / self.count

    def confusion(self) -> Counter[tuple[str, str]]:
        """Counts by true topic and answer."""
        return Counter((outcome.topic, self.answer(outcome)) for outcome in self.outcomes)

    def summary(self) -> dict[str, Any]:
        """Plain values, fit for JSON. A precision or recall with nothing to count is None."""
        confusion = self.confusion()
        truths = Counter(outcome.topic for outcome in self.outcomes)
        answers = Counter(map(self.answer, self.outcomes))
        shown = [(outcome.at(WHOLE).leader()[0], outcome.topic) for outcome in self.outcomes]
        longest = max(len(outcome.guesses) for outcome in self.outcomes) - 1
        return {
            "accuracy": self.accuracy,
            "ece": self.ece,
            "accuracy_with_other": sum(answer == topic for answer, topic in shown) / self.count,
            "called_other": sum(answer == OTHER for answer, _ in shown) / self.count,
            "examples": self.count,
            "method": self.method,
            "topics": {
                topic: {
                    "precision": _share(confusion[topic, topic], answers[topic]),
                    "recall": _share(confusion[topic, topic], truths[topic]),
                    "examples": truths[topic],
                }
                for topic in sorted(truths | answers, key=lambda topic: (topic == OTHER, topic))
            },
            "heard": [
                {"words": words, "accuracy": self.accuracy_at(stage), "ece": self.ece_at(stage)}
                for stage, words in [*enumerate(WORDS_HEARD[:longest]), (WHOLE, None)]
            ],
        }

    def html(self) -> str:
        """A page that needs no other file."""
        from sylbus.topics.page import render

        return render(self)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
