"""Whisper's tokens, and the choice of the next one.

The output layer outweighs the rest of base's decoder, and reading it is what takes the time. So
for English a low-rank copy of it names a few hundred candidates, and only those are scored in full.
"""

import re

import numpy as np

from sylbus.errors import InputError
from sylbus.phonetics.lexicon import is_english
from sylbus.recognizers.whisper import kernels
from sylbus.recognizers.whisper.kernels import Floats, Integers
from sylbus.recognizers.whisper.model import Model

CANDIDATES = 192
_PUNCTUATION = 32  # the first tokens, which are always candidates
_MULTILINGUAL = 51865  # the smallest vocabulary that has the language tokens


class Vocabulary:
    def __init__(self, model: Model, language: str) -> None:
        special = model.facts["special"]
        language = "en" if is_english(language) else re.split("[-_]", language.lower())[0]
        task = [language, "transcribe"] if model.facts["vocab_size"] >= _MULTILINGUAL else []
        if language != "en" and not (task and language in special and len(language) <= 3):
            raise InputError(f"this Whisper checkpoint has no language {language!r}")
        self.english = language == "en"
        self.prompt = [special[name] for name in ("startoftranscript", *task, "notimestamps")]
        self.end: int = special["endoftext"]
        self._no_speech = special.get("nospeech") or special["nocaptions"]
        self._text, self._offsets = model["text"].tobytes(), model["text.offsets"]
        self._rows, self._scales = model["output.rows"], model["output.scales"]
        self._norm, self._marks = model["decoder.norm"], model["output.marks"]
        self._reduce, self._guess = model.linear("output.reduce"), model.linear("output.guess")
        self._latin = model["output.latin"]
        self._always = np.array([*range(_PUNCTUATION), self.end])
        self._special = np.arange(self.end, len(self._rows))

    def spell(self, token: int) -> bytes:
        return self._text[self._offsets[token] : self._offsets[token + 1]]

    def no_speech(self, states: Floats) -> list[float]:
        """Whisper's own estimate. After the first token only special ones are likely."""
        logits = (self._logits(x, self._special) for x in kernels.normalize(states, self._norm))
        return [float(_softmax(row)[self._no_speech - self.end]) for row in logits]

    def choose(self, states: Floats) -> list[tuple[int, float, float]]:
        """For each state: the likeliest token that is speech, its probability, and that of all
        the tokens that describe a sound instead, as in "[Music]"."""
        states, choices = kernels.normalize(states, self._norm), []
        for state, tokens in zip(states, self._candidates(states), strict=True):
            odds, marks = _softmax(self._logits(state, tokens)), self._marks[tokens]
            best = np.where(marks, -1, odds).argmax()
            choices.append((int(tokens[best]), float(odds[best]), float(odds[marks].sum())))
        return choices

    def _candidates(self, states: Floats) -> list[Integers]:
        if not self.english:
            return [np.arange(self.end + 1)] * len(states)
        guesses = self._guess(self._reduce(states))[:, : len(self._latin)]
        least = np.partition(guesses, -CANDIDATES, axis=1)[:, -CANDIDATES]
        likely = (self._latin[np.flatnonzero(row)] for row in guesses >= least[:, None])
        return [np.union1d(tokens, self._always) for tokens in likely]

    def _logits(self, state: Floats, tokens: Integers) -> Floats:
        return kernels.score_rows(state, self._rows, self._scales, tokens)


def _softmax(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits - logits.max())
    odds /= odds.sum()
    return odds
