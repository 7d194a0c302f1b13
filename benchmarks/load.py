"""`sylbus bench` against `sylbus up`, for several recognizers in one run.

    python -m benchmarks.load CALL.wav whisper=100 syllable=160 faster-whisper=14 --seconds 300

With `--soak CALLS MINUTES`, each system then carries on under that many calls, which hang up and
call again every minute, and each service's memory is printed once a minute.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter

from sylbus.client import Client
from sylbus.launcher.child import sylbus_command
from tests.stack import Stack, up


def memory(stack: Stack) -> dict[str, float]:
    status, sizes = Client(stack.settings).status(), Counter()
    for member in status.members:
        sizes[member.service] += member.memory_bytes
    sizes["redis"] = status.redis_memory_bytes
    return {name: round(size / 1e6, 1) for name, size in sizes.items()}


def bench(stack: Stack, recording: str, *options: str) -> subprocess.Popen[bytes]:
    command = sylbus_command("bench", recording, "--json", "--keep", *options)
    return subprocess.Popen(command, env=stack.env)


def soak(stack: Stack, recording: str, calls: int, minutes: int) -> None:
    load = bench(
        stack, recording, f"--calls={calls}", f"--seconds={60 * minutes}", "--call-seconds=60"
    )
    for _ in range(minutes):
        time.sleep(60)
        print(json.dumps(memory(stack)), flush=True)
    load.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("runs", nargs="+", metavar="RECOGNIZER=CALLS")
    parser.add_argument("--seconds", default="300")
    parser.add_argument("--decoders", default="2")
    parser.add_argument("--soak", nargs=2, type=int, metavar=("CALLS", "MINUTES"))
    arguments = parser.parse_args()
    for run in arguments.runs:
        recognizer, _, calls = run.rpartition("=")
        with tempfile.TemporaryDirectory() as folder:
            stack = Stack(folder)
            with up(stack, "--recognizer", recognizer, "--decoders", arguments.decoders):
                print(recognizer, flush=True)
                bench(
                    stack, arguments.recording, "--calls", calls, "--seconds", arguments.seconds
                ).wait()
                if arguments.soak:
                    soak(stack, arguments.recording, *arguments.soak)


if __name__ == "__main__":
    main()
