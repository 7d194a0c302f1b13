"""Synthesizes the demo's calls from the model-written scripts beside this file.

    pip install piper-tts huggingface-hub soundfile scipy && python recipes/demo/make.py

The Piper voices john and ljspeech were trained on public-domain LibriVox recordings.
"""

import json
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice
from scipy import signal

HERE = Path(__file__).parent
OUTPUT = HERE.parents[1] / "services" / "sylbus" / "demo"
RATE = 8000
LINE = signal.butter(4, (250, 3500), "bandpass", fs=RATE, output="sos")


def load_voice(name: str) -> PiperVoice:
    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    files = [hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json")]
    return PiperVoice.load(*files)


def speak(voice: PiperVoice, text: str) -> NDArray[np.float64]:
    sound = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    return 0.4 * signal.sosfilt(LINE, signal.resample_poly(sound, RATE, voice.config.sample_rate))


def main() -> None:
    voices, random = [load_voice("john"), load_voice("ljspeech")], np.random.default_rng(0)
    scripts = json.loads((HERE / "scripts.json").read_text())
    for number, (name, lines) in enumerate(scripts.items()):
        pieces = []
        for line in lines:
            role, text = line.split(": ", 1)
            channel = ("caller", "agent").index(role)
            sound = speak(voices[(channel + number) % 2], text)
            piece = np.zeros((int(random.uniform(0.8, 2.4) * RATE) + len(sound), 2))
            piece[-len(sound) :, channel] = sound
            pieces.append(piece)
        call = np.concatenate([*pieces, np.zeros((RATE, 2))])
        call += random.normal(0, 1e-4, call.shape)  # a real line is never perfectly silent
        soundfile.write(OUTPUT / f"{name}.flac", call, RATE, "PCM_16")


if __name__ == "__main__":
    main()
