"""A recognizer whose behaviour is chosen by the length of each clip."""

import ctypes
import os
import signal
from pathlib import Path

import numpy as np

from sylbus.errors import UnavailableError
from sylbus.phonetics import transcript_from_text
from sylbus.recognizers.base import Recognizer

CRASH, HANG, RAISE, SKIP, AWAY, NAN, FINE = range(1001, 1008)


def clip(length):
    return np.full(length, 0.25, np.float32)


class Fickle(Recognizer):
    sample_rate = 8000
    batch_size = 4

    def __init__(self, needs=None, *, threads, language):
        self.made_with = (needs, threads, language)
        if needs:
            Path(needs).read_bytes()

    def recognize(self, clips):
        print("chatter", flush=True)
        return [self._one(samples) for samples in clips if len(samples) != SKIP]

    def _one(self, samples):
        if len(samples) == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        if len(samples) == HANG:
            print("hanging", flush=True)
            ctypes.PyDLL(None).sleep(200)  # with the interpreter's lock held
        if len(samples) == RAISE:
            raise ValueError("no such sound")
        if len(samples) == AWAY:
            raise UnavailableError("the cloud is away")
        confidence = np.float32("nan" if len(samples) == NAN else samples.mean())
        return transcript_from_text(f"Clip {len(samples)}", 0, 0.1, confidence=confidence)


class Needy(Recognizer):
    def __init__(self, argument):
        self.argument = argument

    def recognize(self, clips):
        return []
