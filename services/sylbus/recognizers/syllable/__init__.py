"""Syllables straight from the sound: a phone head on Whisper's encoder, and a syllable trigram."""

from sylbus.recognizers.syllable.recognizer import SyllableRecognizer

__all__ = ["SyllableRecognizer"]
