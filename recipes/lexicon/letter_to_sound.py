"""Remakes the letter-to-sound model from the shipped CMUdict.

    python -m recipes.lexicon.letter_to_sound

One word in 20 is never trained on. The guesser is only asked about words that the dictionary
lacks, so little is lost, and benchmarks.phonetics can measure the shipped model itself.
"""

import re
import zlib
from collections import defaultdict

import numpy as np

from sylbus.ngram import Level, NgramModel, train
from sylbus.phonetics import PHONES
from sylbus.phonetics.dictionary import cmudict
from sylbus.phonetics.guesser import MODEL

ORDER, MIN_COUNT = 6, 2
RAREST_PAIR = 8  # rarer pairs of letter and phones come from abbreviations and mistakes
ROUNDS = 6
SOUNDS = ["", *PHONES, *(f"{a} {b}" for a in PHONES for b in PHONES)]

Entry = tuple[str, list[str]]


def held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % 20 == 0


def plain_words() -> list[str]:
    return [word for word in cmudict() if re.fullmatch("[a-z]*[aeiouy][a-z]*", word)]


class Lattice:
    """Every way to give each letter none, one or two phones, for words of one shape at once."""

    def __init__(self, entries: list[Entry]) -> None:
        letters = np.array([[ord(c) - ord("a") for c in word] for word, _ in entries])
        phones = np.array([[PHONES.index(p) for p in phones] for _, phones in entries])
        self.length, self.width = letters.shape[1], phones.shape[1] + 1
        pairs = (1 + phones[:, :-1]) * len(PHONES) + 1 + phones[:, 1:]
        sounds = (np.zeros((len(entries), self.width), int), 1 + phones, pairs)
        # arcs[n][i, word, j] is the pair in which letter i takes n phones, from phone j on.
        self.arcs = [letters.T[:, :, None] * len(SOUNDS) + sound for sound in sounds]

    def _forward(self, p: np.ndarray, combine: np.ufunc) -> np.ndarray:
        forward = np.zeros((self.length + 1, *self.arcs[0].shape[1:]))
        forward[0, :, 0] = 1
        for i in range(self.length):
            for n, arcs in enumerate(self.arcs):
                into = forward[i + 1, :, n:]
                combine(into, forward[i, :, : self.width - n] * p[arcs[i]], out=into)
        return forward

    def expected_counts(self, p: np.ndarray) -> np.ndarray:
        forward, counts = self._forward(p, np.add), np.zeros_like(p)
        backward = np.zeros_like(forward[0])
        backward[:, -1] = 1 / forward[-1, :, -1]
        for i in reversed(range(self.length)):
            after, backward = backward, np.zeros_like(backward)
            for n, arcs in enumerate(self.arcs):
                onward = p[arcs[i]] * after[:, n:]
                backward[:, : self.width - n] += onward
                through = forward[i, :, : self.width - n] * onward
                counts += np.bincount(arcs[i].ravel(), through.ravel(), len(p))
        return counts

    def best_paths(self, p: np.ndarray) -> np.ndarray:
        """Each word's pairs, from its last letter to its first."""
        forward = self._forward(p, np.maximum)
        words = np.arange(forward.shape[1])
        end, path = np.full(len(words), self.width - 1), []
        for i in reversed(range(self.length)):
            pairs, scores = np.zeros((3, len(words)), int), np.zeros((3, len(words)))
            for n, arcs in enumerate(self.arcs):
                fit = words[end >= n]
                pairs[n, fit] = arcs[i, fit, end[fit] - n]
                # The nudge settles ties, as in "ll", the same way in every word.
                scores[n, fit] = forward[i, fit, end[fit] - n] * p[pairs[n, fit]] * (1 - n * 1e-9)
            taken = scores.argmax(axis=0)
            path.append(pairs[taken, words])
            end -= taken
        return np.transpose(path)


def align(entries: list[Entry]) -> list[list[str]]:
    """Learns which letters make which sounds, by expectation maximization."""
    shapes = defaultdict(list)
    for word, phones in entries:
        if len(phones) <= 2 * len(word):
            shapes[len(word), len(phones)].append((word, phones))
    lattices = [Lattice(group) for group in shapes.values()]
    p = np.tile([0.1 if " " in sound else 1.0 for sound in SOUNDS], 26)
    for _ in range(ROUNDS):
        counts = sum(lattice.expected_counts(p) for lattice in lattices)
        p = counts / counts.sum() + 1e-12
    paths = [path for lattice in lattices for path in lattice.best_paths(p).tolist()]
    common = (np.bincount(np.concatenate(paths)) >= RAREST_PAIR).tolist()
    names = [f"{chr(ord('a') + i)} {sound}".strip() for i in range(26) for sound in SOUNDS]
    return [[names[i] for i in path] for path in paths if all(common[i] for i in path)]


def rounded(model: NgramModel) -> NgramModel:
    """Coarser numbers make the same guesses from half the file."""
    levels = (
        Level(level.keys, np.round(level.logp * 32) / 32, np.round(level.backoff * 32) / 32)
        for level in model.levels
    )
    return NgramModel(model.vocabulary, tuple(levels))


def main() -> None:
    words = [word for word in plain_words() if not held_out(word)]
    aligned = align([(word, sound.split()) for word in words for sound in cmudict().get(word)])
    rounded(train(aligned, ORDER, min_count=MIN_COUNT)).save(MODEL)
    print(f"{len(aligned)} pronunciations, {MODEL.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
