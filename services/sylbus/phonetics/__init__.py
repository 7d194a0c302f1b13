"""From written text to spoken words, phones and syllables."""

from sylbus.phonetics.lexicon import Lexicon, load_lexicon, spoken_spans, spoken_words
from sylbus.phonetics.normalize import Spoken
from sylbus.phonetics.syllabifier import PHONES, VOWELS, syllabify
from sylbus.phonetics.transcripts import transcript_from_text, transcript_from_words

__all__ = [
    "PHONES",
    "VOWELS",
    "Lexicon",
    "Spoken",
    "load_lexicon",
    "spoken_spans",
    "spoken_words",
    "syllabify",
    "transcript_from_text",
    "transcript_from_words",
]
