"""A child process that does not outlive its parent."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import IO

# Waits in the child's process group on a pipe that closes however the parent ends.
_LIFELINE = ("sh", "-c", "read -r line; kill -TERM 0")


def sylbus_command(*arguments: str) -> list[str]:
    """This installation's `sylbus`, under that name in `ps` where it has a script."""
    script = os.path.join(os.path.dirname(sys.executable), "sylbus")
    return [
        sys.executable,
        "-P",
        *([script] if os.path.isfile(script) else ["-m", "sylbus"]),
        *arguments,
    ]


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output: IO[bytes] | None = None,
    ) -> None:
        self.name = name
        self._command, self._env, self._output = command, env, output
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self._command,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            process_group=0,  # Ctrl-C reaches the parent alone, which stops its children in order
        )
        self._lifeline = subprocess.Popen(
            _LIFELINE, stdin=subprocess.PIPE, process_group=self.process.pid
        )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """Ends the child, and whatever it started."""
        if self._lifeline.returncode is None:  # until it is reaped, the group's number is ours
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self._lifeline.communicate()
        self.process.wait()


def stop(children: Iterable[Child], seconds: float = 25) -> None:
    """Asks them all to drain, and kills what is left at the deadline."""
    children = list(children)
    for child in children:
        child.process.terminate()
        child.process.send_signal(signal.SIGCONT)  # a frozen one must hear it too
    deadline = time.monotonic() + seconds
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(deadline - time.monotonic(), 0))
        child.kill()
