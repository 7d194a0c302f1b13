"""`sylbus bench` against `sylbus up`, for several recognizers in one run.

    python -m benchmarks.load CALL.wav whisper=100 syllable=160 faster-whisper=14 --seconds 300

With `--every S`, it also prints each service's memory that often, to show whether it stays flat.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress

from sylbus.client import Client
from sylbus.launcher.child import sylbus_command
from tests.stack import Stack, up


def memory(stack: Stack) -> dict[str, float]:
    status, sizes = Client(stack.settings).status(), Counter()
    for member in status.members:
        sizes[member.service] += member.memory_bytes
    sizes["redis"] = status.redis_memory_bytes
    return {name: round(size / 1e6, 1) for name, size in sizes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("runs", nargs="+", metavar="RECOGNIZER=CALLS")
    parser.add_argument("--seconds", default="300")
    parser.add_argument("--call-seconds", default="100")
    parser.add_argument("--decoders", default="2")
    parser.add_argument("--every", type=float)
    arguments = parser.parse_args()
    for run in arguments.runs:
        recognizer, _, calls = run.rpartition("=")
        command = sylbus_command("bench", arguments.recording, "--calls", calls, "--json", "--keep")
        command += ["--seconds", arguments.seconds, "--call-seconds", arguments.call_seconds]
        with tempfile.TemporaryDirectory() as folder:
            stack = Stack(folder)
            with up(stack, "--recognizer", recognizer, "--decoders", arguments.decoders):
                bench, report = (
                    subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE),
                    b"",
                )
                while bench.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        report = bench.communicate(timeout=arguments.every)[0]
                    if arguments.every:
                        print(json.dumps(memory(stack)), flush=True)
            print(json.dumps({"recognizer": recognizer, **json.loads(report)}), flush=True)


if __name__ == "__main__":
    main()
