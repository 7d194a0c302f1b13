"""`syllable` beside `whisper` and faster-whisper, on clips and through `sylbus transcribe`.

python -m benchmarks.syllable --data DIR [--peer FOLDER]
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.recognizers import compare

SETS = ["calls", "librispeech"]


def transcribe_speed(data: Path) -> tuple[float, float]:
    """Seconds of speech in all the development files, and CPU seconds with start-up and all."""
    folder = data / "speech" / "dev"
    lines = (line for path in folder.glob("*.jsonl") for line in path.read_text().splitlines())
    files = sorted({folder / json.loads(line)["audio"] for line in lines})
    command = [sys.executable, "-m", "sylbus", "transcribe", "--json", "--recognizer", "syllable"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    utterances = map(json.loads, subprocess.check_output([*command, *files]).splitlines())
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return sum(utterance["end"] - utterance["start"] for utterance in utterances), spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer", default="base", help="faster-whisper's model, by name or folder")
    args = parser.parse_args()
    names = [f"faster-whisper:{args.peer}", "whisper", "syllable"]
    peer, words, syllables = compare(names, args.data, SETS)
    for name in SETS:
        own = syllables[name]["batched"]
        print(
            f"{name}: {own / words[name]['batched']:.2f}x whisper in batches, "
            f"{own / words[name]['singly']:.2f}x whisper singly, "
            f"{own / peer[name]['singly']:.0f}x faster-whisper"
        )
    speech, spent = transcribe_speed(args.data)
    ratios = (f"{speech / spent / peer[name]['singly']:.0f}x its speed on {name}" for name in SETS)
    print(f"transcribe: {speech:.0f} s in {spent:.1f} s; beside faster-whisper,", ", ".join(ratios))


if __name__ == "__main__":
    main()
