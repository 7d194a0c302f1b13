"""Text as tokens, and tokens as ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.phonetics import PHONES, Lexicon, load_lexicon

UNITS = ("words", "syllables", "phones")
SPECIALS = ("<unk>", "<s>", "</s>")
UNK, BOS, EOS = range(3)

Ids = NDArray[np.int32]
Sentences = Iterable[Sequence[str]]


def tokenize(text: str, unit: str = "syllables", lexicon: Lexicon | None = None) -> list[str]:
    if unit not in UNITS:
        raise InputError(f"the unit must be one of {', '.join(UNITS)}, not {unit!r}")
    lexicon = lexicon or load_lexicon()
    if unit == "words":
        return lexicon.spoken_words(text)
    syllables = lexicon.text_syllables(text)
    return syllables if unit == "syllables" else " ".join(syllables).split()


def unit_of(vocabulary: Sequence[str]) -> str:
    """What a model's tokens appear to be. Phones other than ARPAbet pass for words."""
    tokens = vocabulary[len(SPECIALS) :]
    if 2 * sum(" " in token for token in tokens) > len(tokens):
        return "syllables"
    return "phones" if set(PHONES).issuperset(tokens) else "words"


def build_vocabulary(
    sentences: Sentences, size: int | None = None, min_count: int = 1
) -> tuple[str, ...]:
    """The three special tokens, then the `size` most frequent others."""
    counts = Counter(chain.from_iterable(sentences))
    kept = sorted(t for t, count in counts.items() if count >= min_count and t not in SPECIALS)
    kept.sort(key=counts.__getitem__, reverse=True)
    return (*SPECIALS, *kept[:size])


class Index(dict[str, int]):
    """Token to id. A sentence cannot hold <s> or </s>: there they are unknown tokens."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        if tuple(vocabulary[:3]) != SPECIALS:
            raise InputError(f"a vocabulary must start with {', '.join(SPECIALS)}")
        super().__init__(zip(vocabulary[3:], range(3, len(vocabulary)), strict=True))

    def __missing__(self, token: str) -> int:
        return self.get(token.replace("_", " "), UNK)  # ARPA files cannot tell the two apart

    def encode(self, sentences: Sentences) -> Ids:
        sentences = list(sentences)
        lengths = np.fromiter(map(len, sentences), np.int64, len(sentences)) + 2
        ends = np.cumsum(lengths)
        ids = np.zeros(lengths.sum(), np.int32)
        ids[ends - lengths], ids[ends - 1] = BOS, EOS
        ids[ids == 0] = np.fromiter(map(self.__getitem__, chain.from_iterable(sentences)), np.int32)
        return ids


def encode(sentences: Sentences, vocabulary: Sequence[str]) -> Ids:
    """One flat array, with BOS and EOS around each sentence."""
    return Index(vocabulary).encode(sentences)
