"""What it costs to take the phones that were heard for the phones of a query.

A column of a transcript holds two opinions on one sound: the phone of the recognized word, and the
phone decoded straight from the audio. Its cost for a query phone is minus the logarithm of the
chance that this phone was said, given both and the recognizer's confidence.
"""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.phonetics import PHONES

SHIPPED = Path(__file__).parent / "data" / "confusions.json"
VERSION = 1

PHONE_IDS = {phone: i for i, phone in enumerate(PHONES)}
GAP = len(PHONES)  # this recognizer heard nothing here
ABSENT = GAP + 1  # this recognizer gave no opinion on the utterance
OPINIONS = ABSENT + 1
CONFIDENCE_STEPS = (0.45, 0.65, 0.8)
GRADES = len(CONFIDENCE_STEPS) + 1
SYMBOLS = 1 + OPINIONS * OPINIONS * GRADES  # symbol 0 is a barrier, which nothing matches

UNIT = 16  # costs are whole sixteenths of a nat
BLOCKED = 30_000
COST_PER_PHONE = 5 * UNIT  # the mean cost at which the score is 0


@dataclass(frozen=True)
class Costs:
    """`words` and `sounds` are -ln P(heard | said), as [said, heard], with GAP last.

    Their last row is what gets inserted, and `prior` is -ln P(said).
    """

    words: NDArray[np.float64]
    sounds: NDArray[np.float64]
    prior: NDArray[np.float64]
    weights: dict[str, float]

    @cached_property
    def table(self) -> NDArray[np.int16]:
        """Costs as [symbol, whether the column belongs to the query's very word, query phone].

        The phone GAP is the cost of skipping the column.
        """
        w = self.weights
        words, sounds = (np.vstack([c.T, np.zeros(GAP + 1)]) for c in (self.words, self.sounds))
        trust = np.array([w[f"words_{grade}"] for grade in range(GRADES)])
        # Axes: the word's phone, the sound's phone, the grade of confidence, the phone said.
        by_words = words[:, None, None, :] * trust[:, None]
        cost = by_words + w["sounds"] * sounds[None, :, None, :]
        cost[:, ABSENT] = by_words[:, 0] * w["words_alone"]
        alone = w["sounds_alone"] + w["sounds_grade"] * np.arange(GRADES)
        cost[ABSENT] = sounds[:, None, :] * alone[:, None]
        cost += w["prior"] * self.prior
        cost += np.log(np.exp(-cost).sum(axis=-1, keepdims=True))
        cost *= w["scale"]
        cost[..., GAP] *= w["skip"]
        cost[..., :GAP] += w["other_word"]
        table = np.stack([np.ceil(cost * UNIT)] * 2, axis=-2).astype(np.int16)
        own = np.arange(GAP + 1)
        table[own, :, :, 1, own] = 0
        barrier = np.full((1, 2, GAP + 1), BLOCKED, np.int16)
        return np.concatenate([barrier, table.reshape(-1, 2, GAP + 1)])

    @cached_property
    def deletions(self) -> NDArray[np.int64]:
        """For each query phone, the cost of no column holding it."""
        cost = self.weights["delete"] + self.weights["delete_phone"] * self.sounds[:GAP, GAP]
        whole: NDArray[np.int64] = np.ceil(cost * UNIT).astype(np.int64)
        return whole

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """The cost of starting, then of ending, between words, between syllables and elsewhere."""
        w = self.weights
        costs = [0, w["start_syllable"], w["start_phone"], 0, w["end_syllable"], w["end_phone"]]
        return np.array([math.ceil(cost * UNIT) for cost in costs], np.int64)


@cache
def load_costs(path: Path = SHIPPED) -> Costs:
    stored = json.loads(path.read_text())
    if stored["version"] > VERSION:
        raise InputError(f"{path} was written by a newer Sylbus")
    words, sounds, prior = (np.array(stored[key]) for key in ("words", "sounds", "prior"))
    return Costs(words, sounds, prior, stored["weights"])
