"""A trained topic model: immutable, and safe to share between threads."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from sylbus.errors import InputError, SylbusError
from sylbus.topics import storage
from sylbus.topics.belief import Belief, Evidence, Phrase
from sylbus.topics.examples import OTHER, span, text_transcripts
from sylbus.topics.features import locate, syllable_shares, utterance_keys
from sylbus.topics.neutral import SmallTalk
from sylbus.topics.storage import Header
from sylbus.topics.weights import Weights, above_floor
from sylbus.transcript import Syllable, Transcript

STARTER_PATH = Path(__file__).with_name("starter.sylbus")

_NOTABLE = 0.15  # evidence, in typical on-topic utterances, below which no phrase is named
_MOST_PHRASES = 3


@dataclass(frozen=True, eq=False, repr=False)
class TopicModel:
    header: Header
    weights: Weights

    @classmethod
    def from_bytes(cls, content: bytes) -> "TopicModel":
        model = cls(*storage.unpack(content))
        model.__dict__["_content"] = content
        return model

    @classmethod
    def load(cls, path: str | Path) -> "TopicModel":
        try:
            with open(path, "rb") as file:
                return cls.from_bytes(file.read(storage.MAX_MODEL_BYTES + 1))
        except OSError as error:
            raise InputError(f"cannot read the topic model {path}: {error.strerror}") from error
        except SylbusError as error:
            raise type(error)(f"{path}: {error}") from error

    def to_bytes(self) -> bytes:
        return self._content

    def save(self, path: str | Path) -> None:
        """A model that is already at `path` stays whole until the new one is."""
        path = Path(path)
        draft = path.with_name(f".{uuid4().hex}.part")
        try:
            draft.write_bytes(self._content)
            os.replace(draft, path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise InputError(f"cannot write {path}: {error.strerror}") from error

    @cached_property
    def _content(self) -> bytes:
        return storage.pack(self.header, self.weights)

    @cached_property
    def version(self) -> str:
        return sha256(self._content).hexdigest()[:16]

    @cached_property
    def topics(self) -> tuple[str, ...]:
        """`other` is always there, and last."""
        return (*(topic for topic in self.header.columns if topic != OTHER), OTHER)

    @property
    def about(self) -> dict[str, Any]:
        header = self.header
        examples = dict(zip(header.columns, header.examples, strict=True))
        return {"scorer": header.scorer, "examples": examples, "ngrams": len(self.weights.keys)}

    @cached_property
    def _small_talk(self) -> SmallTalk:
        return SmallTalk(self.header.small_talk)

    def __repr__(self) -> str:
        return f"<TopicModel {self.version}: {', '.join(self.topics)}>"

    def score(self, transcript: Transcript) -> Evidence:
        """What one utterance says about every topic."""
        header, weights = self.header, self.weights
        values = np.zeros(len(header.columns) + 1, np.float32)
        sounds = tuple([syllable.phones for syllable in transcript.syllables])
        if self._small_talk.covers(sounds):
            return Evidence(values)
        keys = utterance_keys(sounds, header.grams)
        rows, found = locate(weights.keys, keys)
        known = rows[found]
        if header.repeats < 1:
            known = np.array(sorted(set(known.tolist())), np.intp)
        values[:-1] = above_floor(weights.sums(known), len(keys), header.floor)
        best = int(values[:-1].argmax())
        values[-1] = len(sounds)
        strength = float(values[best]) / header.calibration.unit
        if header.repeats < 1:  # only the fold knows which of them are new
            values = np.concatenate((values, known), dtype=np.float32)
        if strength < _NOTABLE:
            return Evidence(values)
        each = weights.scales.take(rows) * weights.steps[rows, best] * found
        shares = syllable_shares(sounds, header.grams, each).tolist()
        phrases = _phrases(transcript.syllables, shares, header.columns[best], strength)
        return Evidence(values, phrases)

    def belief(self, state: bytes = b"") -> Belief:
        """A new call's belief, or the one that `Belief.to_bytes` saved."""
        return Belief(self.topics, self.header, self.weights, state)

    def identify(self, speech: str | Iterable[Transcript]) -> dict[str, float]:
        """The posteriors of a whole call, given as text or as its utterances."""
        belief = self.belief()
        for transcript in text_transcripts(speech) if isinstance(speech, str) else speech:
            belief.add(0, *span(transcript), self.score(transcript))
        return belief.posteriors()


@cache
def starter_model() -> TopicModel:
    return TopicModel.load(STARTER_PATH)


def _phrases(
    syllables: tuple[Syllable, ...], shares: list[float], topic: str, strength: float
) -> tuple[Phrase, ...]:
    """The heaviest runs of syllables, widened to whole words, and joined across one light one."""
    heavy = 0.35 * max(shares)
    runs: list[list[int]] = []
    for at, share in enumerate(shares):
        if share <= heavy:
            continue
        first = last = at
        if (word := syllables[at].word) is not None:
            while first and syllables[first - 1].word == word:
                first -= 1
            while last + 1 < len(shares) and syllables[last + 1].word == word:
                last += 1
        if runs and first <= runs[-1][1] + 2:
            runs[-1][1] = last
        else:
            runs.append([first, last])
    sums = [(sum(shares[first : last + 1]), first, last) for first, last in runs]
    sums = sorted((entry for entry in sums if entry[0] > 0), reverse=True)[:_MOST_PHRASES]
    total = sum(entry[0] for entry in sums)
    return tuple(
        Phrase(first, last, topic, strength * share / total) for share, first, last in sums
    )
