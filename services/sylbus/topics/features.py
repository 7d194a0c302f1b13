"""An utterance's syllable and phone n-grams, as 32-bit hashes."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint32]
Floats = NDArray[np.float32]
Sounds = tuple[str, ...]  # an utterance's syllables, as ("K AA R", "D IY")

# The token streams of an utterance. `marked` is its phones with a mark between syllables.
STREAMS = ("syllables", "phones", "marked")
Grams = tuple[tuple[str, int, int], ...]  # (stream, shortest n, longest n)

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def token_code(stream: str, token: str) -> bytes:
    """Eight random-looking bytes. Stored models depend on them, so they can never change."""
    return blake2b(f"{stream} {token}".encode(errors="replace"), digest_size=8).digest()


@lru_cache(1 << 15)
def _syllable_code(syllable: str) -> bytes:
    return token_code("syllables", syllable)


@lru_cache(1 << 15)
def _phone_codes(syllable: str) -> bytes:
    return b"".join(token_code("phones", phone) for phone in syllable.split())


@lru_cache(1 << 15)
def _marked_codes(syllable: str) -> bytes:
    return b"".join(token_code("marked", phone) for phone in (*syllable.split(), "|"))


# For each stream: what stands before the first syllable, each syllable's codes, and what follows.
_CODERS = {
    "syllables": (token_code("syllables", "<s>"), _syllable_code, token_code("syllables", "</s>")),
    "phones": (token_code("phones", "<s>"), _phone_codes, token_code("phones", "</s>")),
    "marked": (token_code("marked", "|"), _marked_codes, b""),
}


def utterance_keys(sounds: Sounds, grams: Grams) -> Keys:
    """A key for every n-gram, repeats included."""
    hashes = []
    for stream, shortest, longest in grams:
        before, coder, after = _CODERS[stream]
        codes = running = np.frombuffer(b"".join((before, *map(coder, sounds), after)), "<u8")
        for n in range(1, longest + 1):
            if n > 1:
                running = running[:-1] * _MIXER + codes[n - 1 :]
            if n >= shortest:
                hashes.append(running)
    return _keys(np.concatenate(hashes))


def ngram_keys(stream: str, vocabulary: Sequence[str], ngrams: NDArray[np.int32]) -> Keys:
    """The keys that `utterance_keys` gives these n-grams: rows of indexes into `vocabulary`."""
    codes = np.frombuffer(b"".join(token_code(stream, token) for token in vocabulary), "<u8")
    running = np.zeros(len(ngrams), np.uint64)
    for column in ngrams.T:
        running = running * _MIXER + codes[column]
    return _keys(running)


def _keys(hashes: NDArray[np.uint64]) -> Keys:
    return (hashes >> np.uint64(32)).astype(np.uint32)


def syllable_shares(sounds: Sounds, grams: Grams, weights: Floats) -> NDArray[np.float64]:
    """Each key's weight, given in halves to the syllables at its two ends."""
    firsts, lasts = zip(*_ends(sounds, grams), strict=True)
    ends = np.concatenate(firsts + lasts)
    return np.bincount(ends, np.concatenate((weights, weights)), len(sounds)) / 2


def _ends(sounds: Sounds, grams: Grams) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    for stream, shortest, longest in grams:
        before, coder, after = _CODERS[stream]
        sizes = [len(code) >> 3 for code in map(coder, sounds)]
        sizes[0] += len(before) >> 3
        sizes[-1] += len(after) >> 3
        owners = np.arange(len(sounds)).repeat(sizes)
        # A mark lies with the syllable before it, but an n-gram that opens with one does not.
        opening = int(stream == "marked")
        for n in range(shortest, longest + 1):
            last = owners[n - 1 :]
            yield owners[min(opening, n - 1) :][: len(last)], last


def locate(table: Keys, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each key is in a sorted table, and whether it is there at all."""
    rows = table[:-1].searchsorted(keys)
    return rows, table.take(rows) == keys
