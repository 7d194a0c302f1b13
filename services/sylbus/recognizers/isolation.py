"""Runs a recognizer in a child process, so that a crash or a hang costs only the clips in hand."""

import math
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sylbus import errors
from sylbus.recognizers.base import Deadline, Recognizer, RecognizerError, Samples
from sylbus.recognizers.channel import receive, send, unpack
from sylbus.transcript import Transcript

_RESTART_SECONDS = 300  # the first start has no limit, as it may download a model
_EXIT_SECONDS = 2


class _Child:
    def __init__(self, threads: int) -> None:
        path = os.pathsep.join(map(str, sys.path))
        self._channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sylbus.recognizers.child", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,  # the child ends when this closes
                stdout=2,  # an engine's chatter must not mix with JSON Lines
                process_group=0,  # Ctrl-C is for the parent, which may want to finish its batch
                env={"OPENBLAS_NUM_THREADS": str(threads), **os.environ, "PYTHONPATH": path},
            )
        self.stop = weakref.finalize(self, self._stop, self.process, self._channel)

    def ask(self, message: dict[str, Any], payload: bytes, seconds: float) -> dict[str, Any]:
        try:
            self._channel.settimeout(min(seconds, _RESTART_SECONDS))
            send(self._channel, message, payload)
            self._wait(seconds)
            return receive(self._channel)[0]
        except BaseException as error:
            # Whatever it answered now would be taken for the next clips' transcripts.
            lost = isinstance(error, EOFError | ConnectionError)
            self._stop(self.process, self._channel, _EXIT_SECONDS if lost else 0)
            self.stop.detach()
            if isinstance(error, TimeoutError):
                raise RecognizerError(f"the recognizer hung for {seconds:.0f} s") from None
            if lost:
                code = self.process.returncode
                cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                raise RecognizerError(f"the recognizer crashed ({cause})") from None
            raise

    def _wait(self, seconds: float) -> None:
        """Counts in short steps, so that time spent suspended is not taken for a hang."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._channel, selectors.EVENT_READ)
            while not selector.select(min(seconds, 1)):
                if self.process.poll() is not None:  # its own children may hold the socket open
                    raise EOFError
                if (seconds := seconds - 1) <= 0:
                    raise TimeoutError

    @staticmethod
    def _stop(
        process: "subprocess.Popen[bytes]", channel: socket.socket, grace: float = _EXIT_SECONDS
    ) -> None:
        with suppress(OSError):
            channel.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        channel.close()


class IsolatedRecognizer(Recognizer):
    """The parent's side. It imports no model library, and may be called from any thread."""

    def __init__(self, spec: str, *, threads: int, language: str, lexicon: Path | None) -> None:
        self._deadline = Deadline()
        self._lock = threading.Lock()
        self._closed = False
        self._threads = threads
        path = lexicon and str(lexicon)
        self._settings = {"spec": spec, "threads": threads, "language": language, "lexicon": path}
        self._start(math.inf)

    def _start(self, seconds: float) -> None:
        self._child = _Child(self._threads)
        reply = self._child.ask(self._settings, b"", seconds)
        if "error" in reply:
            self._child.stop()
            raise getattr(errors, reply["kind"], errors.InputError)(reply["error"])
        self.sample_rate = reply["sample_rate"]
        self.batch_size = reply["batch_size"]
        self.live_batch_size = reply["live_batch_size"]
        self.gives_words = reply["gives_words"]

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        if not clips:
            return []
        samples = b"".join(np.ascontiguousarray(clip, np.float32).data for clip in clips)
        seconds = self._deadline.seconds(clips, self.sample_rate)
        with self._lock:
            self._check_open()
            if self._child.process.poll() is not None:
                self._restart()
            try:
                reply = self._child.ask({"lengths": list(map(len, clips))}, samples, seconds)
            except RecognizerError:
                self._check_open()  # closing it from another thread is no fault of the clips
                raise
        if "error" in reply:
            unavailable = reply["kind"] == errors.UnavailableError.__name__
            raise (errors.UnavailableError if unavailable else RecognizerError)(reply["error"])
        return [unpack(fields) for fields in reply["transcripts"]]

    def _check_open(self) -> None:
        if self._closed:
            raise errors.UnavailableError("the recognizer is closed")

    def _restart(self) -> None:
        self._child.stop()
        try:
            self._start(_RESTART_SECONDS)
        except (errors.SylbusError, OSError) as error:  # no fault of the clips: keep them
            raise errors.UnavailableError(f"the recognizer did not restart: {error}") from None

    def close(self) -> None:
        self._closed = True
        self._child.stop()
