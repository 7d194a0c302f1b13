"""For languages without a dictionary: letters stand in for phones, and vowels are told by sight."""

import unicodedata

from sylbus.phonetics.syllabifier import Syllabifier

# Latin, IPA, SAMPA's signs, Greek and Cyrillic.
_VOWEL_LETTERS = frozenset("aeiouyæøœıɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ@{}29αεηιουωаеиоуыэюяіє")  # noqa: RUF001
_LONGEST_WORD = 100


def is_vowel(phone: str) -> bool:
    first = unicodedata.normalize("NFD", phone.lstrip("ˈˌ'\"").lower())[:1]
    korean = "\u1161" <= first <= "\u1175" or "\u314f" <= first <= "\u3163"
    return korean or first in _VOWEL_LETTERS


def spelled_syllables(word: str) -> tuple[str, ...]:
    word = word[:_LONGEST_WORD].replace("'", "")
    if any(unicodedata.east_asian_width(character) == "W" for character in word):
        # In Chinese, Japanese and Korean writing, a character is about a syllable.
        return tuple(" ".join(unicodedata.normalize("NFD", character)) for character in word)
    letters = frozenset(word)
    return Syllabifier(frozenset(filter(is_vowel, letters)), letters, letters)(word)
