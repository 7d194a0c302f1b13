"""Accuracy, speed and memory of any recognizers, as ratios to the first one named.

    python -m benchmarks.recognizers --data DIR faster-whisper:base whisper syllable

Each runs on one thread in a process of its own. Speed is seconds of speech per CPU second.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from sylbus.recognizers.base import Recognizer


def load(name: str) -> Recognizer:
    kind, _, checkpoint = name.partition(":")
    if kind == "faster-whisper":
        from benchmarks.peer import FasterWhisper

        return FasterWhisper(checkpoint or "base")
    from sylbus.recognizers.registry import load_recognizer

    return load_recognizer(name)


def measure(name: str, data: Path, sets: list[str], every: int, started: float) -> dict[str, Any]:
    recognizer = load(name)
    figures: dict[str, Any] = {"name": name, "ready": time.time() - started}
    import soxr

    from benchmarks import speech

    for title in sets:
        clips = sorted(speech.load(data, title), key=lambda clip: len(clip.samples))
        clips = clips[every // 2 :: every]
        audio = [soxr.resample(clip.samples, speech.RATE, recognizer.sample_rate) for clip in clips]
        recognizer.recognize(audio[:1])
        speeds = {}
        for size in dict.fromkeys([1, recognizer.batch_size]):
            began = time.process_time()
            batches = (audio[first : first + size] for first in range(0, len(audio), size))
            transcripts = [each for batch in batches for each in recognizer.recognize(batch)]
            speeds[size] = speech.seconds(clips) / (time.process_time() - began)
        figures[title] = {
            "phones": speech.phone_accuracy(clips, transcripts),
            "syllables": speech.syllable_accuracy(clips, transcripts),
            "singly": speeds[1],
            "batched": speeds[recognizer.batch_size],
        }
    return figures | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def compare(names: list[str], data: Path, sets: list[str], every: int) -> None:
    print("| Recognizer | Set | Phones | Syllables | Singly | Batched | Peak memory | Ready |")
    print("|---" * 8 + "|")
    results: list[dict[str, Any]] = []
    for name in names:
        command = [sys.executable, "-m", "benchmarks.recognizers", name, f"--data={data}"]
        command += [f"--sets={','.join(sets)}", f"--every={every}", f"--started={time.time()}"]
        output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
        results.append(figures := json.loads(output.splitlines()[-1]))
        for title in sets:
            own, first = figures[title], results[0][title]["singly"]
            speeds = (f"{own[way]:.1f} ({own[way] / first:.1f}x)" for way in ("singly", "batched"))
            print(
                f"| {name} | {title} | {own['phones']:.1%} | {own['syllables']:.1%} "
                f"| {' | '.join(speeds)} | {figures['memory']:.0f} MB | {figures['ready']:.1f} s |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", default="calls,librispeech")
    parser.add_argument("--every", type=int, default=1, help="use every Nth clip")
    parser.add_argument("--started", type=float, help=argparse.SUPPRESS)  # marks a child
    args = parser.parse_args()
    options = args.data, args.sets.split(","), args.every
    if args.started:
        print(json.dumps(measure(args.names[0], *options, args.started)))
    else:
        compare(args.names, *options)


if __name__ == "__main__":
    main()
