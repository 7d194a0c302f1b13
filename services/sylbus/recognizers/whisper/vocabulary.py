"""Whisper's tokens, and the choice of the next one.

The output layer outweighs the rest of base's decoder, and reading it is what takes the time. So
for English a low-rank copy of it names a few hundred candidates, and only those are scored in full.
"""

import re

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.phonetics.lexicon import is_english
from sylbus.recognizers.whisper.kernels import Floats, Integers, compiled, f32, normalize
from sylbus.recognizers.whisper.model import Model

CANDIDATES = 224
_SAMPLED = 7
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
        self._special = np.arange(self.end, len(self._rows))

    def spell(self, token: int) -> bytes:
        return self._text[self._offsets[token] : self._offsets[token + 1]]

    def no_speech(self, states: Floats) -> list[float]:
        """Whisper's own estimate. After the first token only special ones are likely."""
        odds = (self._odds(x, self._special) for x in normalize(states, self._norm))
        return [float(row[self._no_speech - self.end]) for row in odds]

    def choose(self, states: Floats) -> list[tuple[int, float, float]]:
        """For each state: the likeliest token that is speech, its probability, and that of all
        the tokens that describe a sound instead, as in "[Music]"."""
        states = normalize(states, self._norm)
        return [
            _best(tokens, self._odds(state, tokens), self._marks)
            for state, tokens in zip(states, self._candidates(states), strict=True)
        ]

    def _candidates(self, states: Floats) -> list[Integers]:
        if not self.english:
            return [np.arange(self.end + 1)] * len(states)
        guesses = self._guess(self._reduce(states))[:, : len(self._latin)]
        return [_shortlist(row, _cut(row), self._latin, self.end) for row in guesses]

    def _odds(self, state: Floats, tokens: Integers) -> Floats:
        return _softmax(state, self._rows, self._scales, tokens)


def _cut(guesses: Floats) -> float:
    """What about CANDIDATES of the guesses reach. A sample of them is enough to tell."""
    rank = min(CANDIDATES, len(guesses)) // _SAMPLED
    return float(np.partition(guesses[::_SAMPLED], -rank)[-rank])


@compiled
def _shortlist(guesses: Floats, least: float, tokens: Integers, end: int) -> Integers:
    """The punctuation, the end, and the other tokens whose guess is at least `least`."""
    chosen = list(range(_PUNCTUATION))
    for i in range(len(tokens)):
        if guesses[i] >= least and tokens[i] >= _PUNCTUATION:
            chosen.append(tokens[i])
    chosen.append(end)
    return np.array(chosen)


@compiled
def _softmax(state: Floats, rows: NDArray[np.int8], scales: Floats, tokens: Integers) -> Floats:
    """The probabilities of these tokens, if there were no others."""
    odds, top, total = np.empty(len(tokens), f32), f32(-1e30), f32(0)
    for j, token in enumerate(tokens):
        line, logit = rows[token], f32(0)
        for i in range(len(state)):
            logit += state[i] * f32(line[i])
        odds[j] = logit * scales[token]
        top = max(top, odds[j])
    for j in range(len(odds)):
        odds[j] = np.exp(odds[j] - top)
        total += odds[j]
    for j in range(len(odds)):
        odds[j] /= total
    return odds


@compiled
def _best(tokens: Integers, odds: Floats, marks: NDArray[np.bool]) -> tuple[int, float, float]:
    best, most, sound = 0, -1.0, 0.0
    for j, token in enumerate(tokens):
        if marks[token]:
            sound += odds[j]
        elif odds[j] > most:
            best, most = token, odds[j]
    return best, most, sound
