"""How alike phones are before any error is counted, from how they are articulated."""

import numpy as np
from numpy.typing import NDArray

from sylbus.phonetics import PHONES, VOWELS

# Height, backness and rounding or glide of vowels; place, manner and voice of consonants.
_FEATURES = """
    IY 0 0 0, IH .6 .4 0, EY .9 0 .5, EH 1.3 .4 0, AE 2 .4 0, AH 1.2 1 0, ER 1.1 1.1 .8, AA 2 1.5 0,
    AO 1.6 2 .3, OW 1.1 2 .6, UH .6 1.6 .3, UW 0 1.8 .6, AY 2 1 .8, AW 2 1.4 .8, OY 1.2 1.8 1.3,
    P 0 0 0, B 0 0 1, T .7 0 0, D .7 0 1, K 1.4 0 0, G 1.4 0 1, CH 1 .5 0, JH 1 .5 1, F .1 1 0,
    V .1 .8 1, TH .4 1 0, DH .4 .7 1, S .7 1.2 0, Z .7 1.2 .7, SH 1.1 1.2 0, ZH 1.1 1.2 1,
    HH 1.4 .9 .2, M 0 1.5 1.7, N .6 1.5 1.7, NG 1.1 1.5 1.7, L .6 2.3 1.5, R .9 2.5 1.5,
    W 0 2.5 1.5, Y 1.3 2.3 1.5
"""


def error_shares() -> NDArray[np.float64]:
    """[said, heard], with nothing last: how each phone's errors are expected to be shared."""
    features = {name: np.array(f, float) for name, *f in map(str.split, _FEATURES.split(","))}
    points = np.array([[*features[phone], 3.0 * (phone in VOWELS)] for phone in PHONES])
    near = np.exp(-1.5 * np.linalg.norm(points[:, None] - points, axis=-1)) + 0.005
    np.fill_diagonal(near, 0)
    shares = np.full((len(PHONES) + 1,) * 2, 1 / len(PHONES))
    shares[:-1, :-1] = 0.7 * near / near.sum(axis=1, keepdims=True)
    shares[:-1, -1], shares[-1, -1] = 0.3, 0
    return shares
