"""Checks what a remote recognizer sent, and adds what it left out."""

import math

from sylbus.phonetics import Lexicon, transcript_from_text, transcript_from_words
from sylbus.recognizers.base import RecognizerError
from sylbus.transcript import Syllable, Transcript, Word
from sylbus.v1 import call_pb2 as pb
from sylbus.wire import transcript_from_proto

_MOST_BYTES_A_SECOND = 10_000  # some twenty times what fast speech needs


def complete(reply: pb.Transcript, seconds: float, lexicon: Lexicon) -> Transcript:
    if reply.ByteSize() > _MOST_BYTES_A_SECOND * (seconds + 1):
        raise RecognizerError(f"the remote recognizer gave too much text for {seconds:.1f} s")
    given = transcript_from_proto(reply)
    syllables = (*given.syllables, *given.alternative)
    timed: tuple[Word | Syllable, ...] = (*given.words, *syllables)
    if not all(0 <= t.start <= t.end < math.inf and 0 <= t.confidence <= 1 for t in timed):
        raise RecognizerError("the remote recognizer gave an impossible time or confidence")
    if any(not s.phones or (s.word is not None and s.word >= len(given.words)) for s in syllables):
        raise RecognizerError("the remote recognizer gave a syllable without phones or its word")
    if given.syllables:
        return given
    if any(word.end for word in given.words):
        return transcript_from_words(given.words, text=given.text or None, lexicon=lexicon)
    text = given.text or " ".join(word.text for word in given.words)
    return transcript_from_text(text, 0.0, seconds, lexicon=lexicon)
