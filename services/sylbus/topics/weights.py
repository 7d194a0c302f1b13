"""A table of n-gram weights: the one form that both scorers take."""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sylbus.topics.features import Floats, Keys

# The share of an utterance's weight that counts below the noise floor. It only ranks the topics
# of an utterance in which nothing stood out.
_LEAK = 0.05
_OPENING = 150  # syllables

Number = TypeVar("Number", float, NDArray[np.float64])


@dataclass(frozen=True, eq=False)
class Weights:
    keys: Keys  # sorted
    steps: NDArray[np.int8]  # a row for each key and a column for each topic
    scales: Floats  # the size of a step in each row

    @classmethod
    def pack(cls, keys: Keys, values: Floats) -> Self:
        scales = np.abs(values).max(axis=1) / np.float32(127)
        used = scales > 1e-9
        used[0] = True  # a table is never empty
        steps = np.rint(values[used] / np.maximum(scales[used, None], 1e-9)).astype(np.int8)
        return cls(keys[used], steps, scales[used].astype(np.float32))

    def sums(self, rows: NDArray[np.intp]) -> Floats:
        return self.scales.take(rows) @ self.steps.take(rows, axis=0).astype(np.float32)

    def values(self) -> Floats:
        return self.steps * self.scales[:, None]


def lateness(heard: Number) -> Number:
    """What speech counts for after so many syllables: calls open on their topic, and then drift."""
    worth: Number = (1 + heard / _OPENING) ** -0.5
    return worth


def above_floor(sums: Floats, keys: Floats | int, floor: float) -> Floats:
    """What stands out of an utterance's chance matches, which grow as the root of its `keys`.

    A model trained on short phrases has never seen the rest of a call. Without a floor, minutes of
    faint resemblance would outweigh the one sentence that says why the person is calling.
    """
    if not floor:
        return sums
    clear: Floats = np.maximum(sums - floor * keys**0.5, 0) + _LEAK * sums
    return clear
