"""Vosk: Kaldi models in many languages."""

from sylbus.recognizers.vosk.recognizer import VoskRecognizer

__all__ = ["VoskRecognizer"]
