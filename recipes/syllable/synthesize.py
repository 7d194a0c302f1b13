"""Step 1: synthetic speech from five Piper voices and four of flite's."""

import argparse
import io
import json
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download

from recipes.syllable.text import prompts

RATE = 16_000
SHARD_SECONDS = 300
PIPER = ("bryce", "john", "kristin", "ljspeech", "norman")
FLITE = ("awb", "kal16", "rms", "slt")
VOICES = (*PIPER, *FLITE[:2], *PIPER, *FLITE[2:])  # Piper sounds more like people

Voice = Callable[[str], np.ndarray]


def run(*command: str, text: str = "") -> bytes:
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def piper(name: str, rng: random.Random) -> Voice:
    file = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", file + ".json")).read_bytes())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download("rhasspy/piper-voices", file), options)
    ids = config["phoneme_id_map"]

    def speak(text: str) -> np.ndarray:
        clauses = run("espeak-ng", "-q", "--ipa", "-v", config["espeak"]["voice"], text=text)
        sounds = ", ".join(clauses.decode().strip().splitlines())
        sounds += text[-1] if text[-1] in ".,?!" else ""
        tokens = [i for sound in "^" + sounds if sound in ids for i in ids[sound] + ids["_"]]
        tokens += ids["$"]
        # Noise, length and rhythm. These readers are slower than callers are.
        scales = [rng.uniform(0.5, 0.9), rng.uniform(0.65, 1.0), rng.uniform(0.6, 1.0)]
        inputs = {
            "input": np.array([tokens]),
            "input_lengths": np.array([len(tokens)]),
            "scales": np.array(scales, np.float32),
        }
        samples = session.run(None, inputs)[0].ravel()
        return soxr.resample(samples, config["audio"]["sample_rate"], RATE)

    return speak


def flite(name: str, rng: random.Random) -> Voice:
    def speak(text: str) -> np.ndarray:
        stretch = f"duration_stretch={rng.uniform(0.75, 1.1):.2f}"
        wave = run("flite", "-voice", name, "--setf", stretch, "-t", text, "-o", "/dev/stdout")
        return soundfile.read(io.BytesIO(wave), dtype="float32")[0]

    return speak


def write_shard(number: int, data: Path, folder: Path) -> None:
    name, rng = VOICES[number % len(VOICES)], random.Random(number)
    speak = (piper if name in PIPER else flite)(name, rng)
    audio = folder / f"{number:03}.opus"
    clips, rows, position = [], [], 0
    for text in prompts(data, rng):
        clip = speak(text)
        clips.append(clip * 0.7 / max(np.abs(clip).max(), 1e-3))
        span = [position, position := position + len(clip)]
        rows.append({"audio": audio.name, "span": span, "speaker": name, "text": text})
        if position > SHARD_SECONDS * RATE:
            break
    # About 13 kbit/s, as on a call.
    samples = np.concatenate(clips)
    soundfile.write(audio, samples, RATE, "OPUS", format="OGG", compression_level=0.97)
    audio.with_suffix(".jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--hours", type=float, default=3)
    args = parser.parse_args()
    folder = args.work / "synthetic"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(round(args.hours * 3600 / SHARD_SECONDS)):
        if not (folder / f"{number:03}.jsonl").exists():  # so that a stopped run can go on
            write_shard(number, args.data, folder)


if __name__ == "__main__":
    main()
