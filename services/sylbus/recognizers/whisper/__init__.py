"""Whisper made fast for short utterances: cached padding, on integer kernels."""

from sylbus.recognizers.whisper.recognizer import WhisperRecognizer

__all__ = ["WhisperRecognizer"]
