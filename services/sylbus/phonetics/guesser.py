"""Letter-to-sound: an n-gram model over pairs of a letter and its phones, searched with a beam.

A token is "x K S", or "e" for a silent letter. Words are read from their end, since in English
the ending settles the vowels before it.
"""

from functools import cache

import numpy as np

from sylbus.ngram import BOS, EOS, NgramModel, load_model
from sylbus.phonetics.syllabifier import DATA, VOWELS

MODEL = DATA / "letter-to-sound.npz"
_BEAM = 8
_MARGIN = 3.0  # log10 behind the best, past which a reading is dropped


class Guesser:
    def __init__(self, model: NgramModel) -> None:
        self._model = model
        self._phones = [token.split()[1:] for token in model.vocabulary]
        self._has_vowel = np.array([not VOWELS.isdisjoint(phones) for phones in self._phones])
        letters = np.array([token.split()[0] for token in model.vocabulary])
        self._readings = {str(c): np.flatnonzero(letters == c) for c in set(letters)}

    def __call__(self, letters: str) -> list[str]:
        """The phones of a word of a to z."""
        scores = np.zeros(1)
        states = np.full((self._model.order, 1), -1)
        states[0] = BOS
        paths = np.empty((1, 0), np.int64)
        for tokens in [*(self._readings[letter] for letter in reversed(letters)), np.array([EOS])]:
            steps, states = self._model.advance(states[:, :, None], tokens)
            scores = (scores[:, None] + steps).ravel()
            best = (-scores).argsort()[:_BEAM]
            best = best[scores[best] > scores[best[0]] - _MARGIN]
            parent, choice = np.divmod(best, len(tokens))
            scores, states = scores[best], states[:, parent, choice]
            paths = np.concatenate([paths[parent], tokens[choice, None]], axis=1)
        path = paths[self._has_vowel[paths].any(axis=1).argmax()]
        return [phone for token in path[::-1] for phone in self._phones[token]]


@cache
def guesser() -> Guesser:
    return Guesser(load_model(MODEL))
