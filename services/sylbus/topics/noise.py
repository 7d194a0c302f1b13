"""Simulated recognition errors, so that what is learnt from text holds for misheard speech."""

from functools import cache
from random import Random

from sylbus.phonetics import PHONES, VOWELS, syllabify
from sylbus.topics.features import Sounds

# Phones that are easily taken for one another, above all on a telephone line.
_ALIKE = (
    "P T K, B D G, P B, T D, K G, F TH S, S Z SH, V DH Z B, CH JH SH ZH, T CH, D DH, M N NG, "
    "L R W, W V, Y JH, HH F K, IY IH EY, IH EH AH, EH AE AY, AA AO AH AW, AO OW OY, UH UW OW, "
    "ER AH UH"
)
_SUBSTITUTED, _DELETED = 0.6, 0.3  # shares of the errors; the rest are insertions
_NEAR = 0.7  # the share of substitutions that stay within a group above


@cache
def _mistakes(phone: str) -> tuple[list[str], list[str]]:
    """The phones that sound like it, and all those of its kind."""
    groups = [group.split() for group in _ALIKE.split(",")]
    near = [other for group in groups if phone in group for other in group if other != phone]
    kind = [other for other in PHONES if other != phone and (other in VOWELS) == (phone in VOWELS)]
    return near or kind, kind


def garble(sounds: Sounds, error_rate: float, random: Random) -> Sounds:
    """The syllables with that share of their phones substituted, deleted or added to."""
    heard: list[str] = []
    for syllable in sounds:
        phones = []
        for phone in syllable.split():
            draw = random.random()
            if draw >= error_rate:
                phones.append(phone)
            elif draw < error_rate * _SUBSTITUTED:
                phones.append(random.choice(_mistakes(phone)[random.random() > _NEAR]))
            elif draw >= error_rate * (_SUBSTITUTED + _DELETED):
                phones += phone, random.choice(PHONES)
        if " ".join(phones) == syllable:
            heard.append(syllable)
        elif not VOWELS.isdisjoint(phones):
            heard += syllabify(phones)
        elif phones and heard:  # consonants that lost their vowel join the syllable before
            heard[-1] = " ".join((heard[-1], *phones))
        elif phones:
            heard.append(" ".join(phones))
    return tuple(heard)
