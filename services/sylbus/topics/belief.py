"""What is believed of one call: a fold over its utterances' evidence."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.topics.calibration import Doubles
from sylbus.topics.features import Floats
from sylbus.topics.storage import Header
from sylbus.topics.weights import Weights, lateness

# "Now" forgets a channel's past by a factor of e for this much new evidence, in typical on-topic
# utterances, and again for this many syllables about nothing in particular.
_MEMORY_EVIDENCE = 2.0
_MEMORY_SYLLABLES = 300
_OVERLAP_SECONDS = 2.0  # evidence on two channels this close in time counts as simultaneous

_FORMAT = b"\x01"
_CHANNEL, _STRENGTH, _TIME, _SUMS = range(4)  # a channel's numbers; sums are whole, then recent
_SLOTS = 1 << 15  # bits with which a channel remembers the n-grams that it has said


@dataclass(frozen=True, slots=True)
class Phrase:
    first: int  # an inclusive span of the transcript's syllables
    last: int
    topic: str
    weight: float  # 1 is as much as a typical on-topic utterance


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    # A sum for each trained topic, the number of syllables, and then, for a model that discounts
    # repeats, the rows of the n-grams that were found.
    values: Floats
    phrases: tuple[Phrase, ...] = ()


class Belief:
    """Channels are folded apart and joined in a fixed order, so interleaving changes no bit."""

    def __init__(
        self, topics: tuple[str, ...], header: Header, weights: Weights, state: bytes = b""
    ) -> None:
        self._topics, self._weights = topics, weights
        self._calibration, self._repeats = header.calibration, header.repeats
        self._width = len(header.columns) + 1
        self._whole = slice(_SUMS, _SUMS + self._width)
        self._recent = slice(_SUMS + self._width, _SUMS + 2 * self._width)
        self._slots = _SLOTS if header.repeats < 1 else 0
        size = 8 * self._recent.stop + self._slots // 8
        if state and (state[:1] != _FORMAT or (len(state) - 1) % size):
            raise InputError("this call's state comes from another topic model or a newer Sylbus")
        self._channels: dict[int, Doubles] = {}
        self._said: dict[int, NDArray[np.uint8]] = {}
        for at in range(1, len(state), size):
            row = np.frombuffer(state, "<f8", self._recent.stop, at).copy()
            bits = np.frombuffer(state, np.uint8, self._slots // 8, at + row.nbytes)
            self._channels[int(row[_CHANNEL])] = row
            self._said[int(row[_CHANNEL])] = np.unpackbits(bits)

    def add(self, channel: int, start: float, end: float, evidence: Evidence) -> None:
        values, found = evidence.values[: self._width], evidence.values[self._width :]
        if len(values) < self._width or (len(found) and not self._slots):
            raise InputError("this evidence comes from another topic model")
        if not (syllables := float(values[-1])):
            return
        if (row := self._channels.get(channel)) is None:
            row = self._channels[channel] = np.zeros(self._recent.stop, "<f8")
            row[_CHANNEL] = channel
            self._said[channel] = np.zeros(self._slots, np.uint8)
        whole, recent = row[self._whole], row[self._recent]
        sums = values[:-1]
        if len(found):  # one word said ten times is far less than ten telling words
            rows, said = found.astype(np.intp), self._said[channel]
            slots = rows & (_SLOTS - 1)
            sums = sums - self._weights.sums(rows[said[slots].view(bool)]) * (1 - self._repeats)
            sums *= lateness(float(whole[-1]))
            said[slots] = 1
        whole[:-1] += sums
        whole[-1] += syllables
        strength = max(float(values[:-1].max()), 0) / self._calibration.unit
        kept = math.exp(-strength / _MEMORY_EVIDENCE - syllables / _MEMORY_SYLLABLES)
        recent *= kept
        recent += values
        row[_STRENGTH] = total = row[_STRENGTH] * kept + strength
        if total:  # when, on average, the recent evidence was heard
            row[_TIME] += ((start + end) / 2 - row[_TIME]) * strength / total

    def to_bytes(self) -> bytes:
        return _FORMAT + b"".join(
            self._channels[channel].tobytes() + np.packbits(self._said[channel]).tobytes()
            for channel in sorted(self._channels)
        )

    def posteriors(self) -> dict[str, float]:
        """What the call so far is about."""
        return self._probabilities([row[self._whole] for row in self._rows()])

    def now(self) -> dict[str, float]:
        """What is being discussed at present."""
        rows = self._rows()
        sums = []
        for row in rows:
            # A quiet channel's past fades by the evidence that the others have given since.
            since = sum(
                other[_STRENGTH] * math.tanh(max(other[_TIME] - row[_TIME], 0) / _OVERLAP_SECONDS)
                for other in rows
            )
            sums.append(row[self._recent] * math.exp(-since / _MEMORY_EVIDENCE))
        return self._probabilities(sums)

    def _rows(self) -> list[Doubles]:
        return [self._channels[channel] for channel in sorted(self._channels)]

    def _probabilities(self, sums: list[Doubles]) -> dict[str, float]:
        if not sums:  # nothing heard: `other`, which is last, leads
            share = 0.5 / len(self._topics)
            return {**dict.fromkeys(self._topics, share), self._topics[-1]: 0.5 + share}
        shares = self._calibration.probabilities(sum(sums[1:], sums[0])).tolist()
        if len(shares) > len(self._topics):  # `other` had examples, so it has a column too
            shares[-2:] = [shares[-2] + shares[-1]]
        return dict(zip(self._topics, shares, strict=True))
