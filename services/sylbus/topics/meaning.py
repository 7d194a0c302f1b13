"""What common words mean, so that a few example phrases also teach their synonyms.

Only training reads these vectors: what it learns about them is folded into the weights of the
words' syllable n-grams. recipes/meaning makes the file.
"""

from functools import cache
from pathlib import Path

import numpy as np

from sylbus.topics.features import Floats, Keys

VECTORS_PATH = Path(__file__).with_name("meaning.npz")


@cache
def word_vectors() -> tuple[Keys, Floats]:
    """Sorted keys of syllable n-grams, and vectors that add up to the meaning of a word."""
    with np.load(VECTORS_PATH) as file:
        return file["keys"], file["steps"] * file["scales"][:, None]
