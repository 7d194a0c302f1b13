"""The process that an isolated recognizer runs in."""

import fcntl
import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from sylbus.errors import SylbusError
from sylbus.recognizers.base import Recognizer, RecognizerError
from sylbus.recognizers.channel import pack, receive, send
from sylbus.recognizers.registry import load_recognizer


def _end_with_parent() -> None:
    """Standard input closes when the parent dies, and SIGIO then ends even a stuck engine."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    # A supervisor may signal every process of a service: the parent drains, then closes us.
    signal.signal(signal.SIGTERM, lambda *_: None)


def _report(channel: socket.socket, error: Exception) -> None:
    kind = type(error).__name__
    message = error if isinstance(error, SylbusError) else f"the recognizer failed: {kind}: {error}"
    send(channel, {"kind": kind, "error": str(message)})


def _serve(channel: socket.socket, recognizer: Recognizer) -> None:
    gc.freeze()  # or each full collection would walk the libraries while calls wait
    facts = ("sample_rate", "batch_size", "live_batch_size", "gives_words")
    send(channel, {fact: getattr(recognizer, fact) for fact in facts})
    while True:
        request, payload = receive(channel)
        clips = np.split(np.frombuffer(payload, np.float32), np.cumsum(request["lengths"])[:-1])
        try:
            transcripts = [pack(transcript) for transcript in recognizer.recognize(clips)]
            if len(transcripts) != len(clips):
                raise RecognizerError(f"{len(transcripts)} transcripts came for {len(clips)} clips")
            send(channel, {"transcripts": transcripts})
        except Exception as error:
            _report(channel, error)


def main() -> None:
    _end_with_parent()
    channel = socket.socket(fileno=int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        settings, _ = receive(channel)
        settings["lexicon"] = settings["lexicon"] and Path(settings["lexicon"])
        try:
            recognizer = load_recognizer(**settings)
        except SylbusError as error:
            _report(channel, error)
        else:
            with recognizer:
                _serve(channel, recognizer)
    # Tearing down the model libraries would only keep the parent waiting.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
