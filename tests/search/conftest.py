from dataclasses import replace

import pytest

from sylbus.phonetics import transcript_from_text


@pytest.fixture(scope="session")
def heard():
    """Makes the transcript of some words, and of what the second opinion made of them."""

    def make(text, sounds=None, start=0.0, confidence=1.0):
        transcript = transcript_from_text(text, start, confidence=confidence)
        second = transcript_from_text(sounds or text, start).syllables
        return replace(transcript, alternative=tuple(replace(s, word=None) for s in second))

    return make
