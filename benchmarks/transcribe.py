"""One `sylbus transcribe` command beside faster-whisper, on many files and on one long one.

    python -m benchmarks.transcribe --data DIR --peer base whisper syllable

CPU time covers reading, voice detection and every child process. Start-up is left out: it is
the CPU time of the same command on one second of speech.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import speech
from benchmarks.peer import FasterWhisper
from sylbus.audio import cut_file, prepare
from sylbus.phonetics import transcript_from_text

PEER_SAMPLE = 30  # utterances, evenly spaced: the peer would take a quarter of an hour for all


def command(name: str, paths: list[Path]) -> tuple[float, list[dict]]:
    """CPU seconds, and the utterances."""
    arguments = [sys.executable, "-m", "sylbus", "transcribe", "--json", f"--recognizer={name}"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output([*arguments, *paths], env=os.environ | {"SYLBUS_THREADS": "1"})
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return spent, [json.loads(line) for line in output.splitlines()]


def peer_by_utterance(peer: FasterWhisper, paths: list[Path]) -> float:
    clips = [clip for path in paths for clip in cut_file(path)]
    clips.sort(key=lambda clip: clip.end - clip.start)
    step = len(clips) // PEER_SAMPLE
    audio = [prepare(c.samples, c.sample_rate, speech.RATE) for c in clips[step // 2 :: step]]
    peer.recognize(audio[:1])
    began = time.process_time()
    peer.recognize(audio)
    return sum(map(len, audio)) / speech.RATE / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["whisper"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peer", default="base", help="a faster-whisper model name or folder")
    args = parser.parse_args()
    paths = sorted((args.data / "speech" / "dev").glob("*/*.wav"))
    clips = speech.load(args.data, "librispeech")
    whole = speech.Clip(
        np.concatenate([clip.samples for clip in clips]), " ".join(clip.text for clip in clips), {}
    )
    length = speech.seconds([whole])

    with tempfile.TemporaryDirectory() as folder:
        long, short = Path(folder, "long.wav"), Path(folder, "short.wav")
        soundfile.write(long, whole.samples, speech.RATE)
        soundfile.write(short, whole.samples[speech.RATE // 2 :][: speech.RATE], speech.RATE)
        peer = FasterWhisper(args.peer)
        peer_many = peer_by_utterance(peer, paths)
        began = time.process_time()
        text = peer.text(str(long))
        peer_long = length / (time.process_time() - began)
        accuracy = speech.phone_accuracy([whole], [transcript_from_text(text)])
        print(f"| | {len(paths)} files | One of {length:.0f} s | Its phones |\n|---|---|---|---|")
        print(f"| faster-whisper | {peer_many:.1f} | {peer_long:.1f} | {accuracy:.1%} |")
        for name in args.names:
            start_up = min(command(name, [short])[0] for _ in range(2))
            spent, found = command(name, paths)
            many = sum(each["end"] - each["start"] for each in found) / (spent - start_up)
            spent, found = command(name, [long])
            one = length / (spent - start_up)
            heard = " ".join(s["phones"] for each in found for s in each["syllables"]).split()
            said = " ".join(s.phones for s in transcript_from_text(whole.text).syllables).split()
            print(
                f"| {name} | {many:.1f} ({many / peer_many:.1f}x) | {one:.1f} "
                f"({one / peer_long:.1f}x) | {speech.accuracy([said], [heard]):.1%} |"
            )


if __name__ == "__main__":
    main()
