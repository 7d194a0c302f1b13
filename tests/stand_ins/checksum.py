"""A recognizer that costs next to nothing, and whose words depend on every sample."""

import os
import time
import zlib

from sylbus.phonetics import transcript_from_text
from sylbus.recognizers.base import Recognizer

LINES = (
    "I think I left my card at the restaurant last night",
    "could you tell me how much is in my savings",
    "the parcel was supposed to come on Tuesday",
    "okay yes that sounds fine to me thank you",
    "I would like to move my appointment to the morning",
    "the app closes whenever I try to sign in",
    "let me just have a look at that for you",
)
POISON_SAMPLES = 777  # a clip of just this length crashes it


class Checksum(Recognizer):
    sample_rate = 8000
    batch_size = 16

    def __init__(self, seconds_a_batch="0"):
        self._seconds = float(seconds_a_batch)
        self._transcripts = [transcript_from_text(line) for line in LINES]

    def recognize(self, clips):
        if any(len(clip) == POISON_SAMPLES for clip in clips):
            os._exit(3)
        time.sleep(self._seconds)
        return [self._transcripts[zlib.crc32(clip.tobytes()) % len(LINES)] for clip in clips]
