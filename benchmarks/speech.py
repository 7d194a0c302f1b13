"""The speech sets, and the accuracy of a transcript, for every benchmark."""

import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from rapidfuzz.distance import Levenshtein

from sylbus.phonetics import load_lexicon
from sylbus.recognizers.base import Samples
from sylbus.transcript import Transcript

RATE = 16_000


@dataclass(frozen=True)
class Clip:
    samples: Samples  # at RATE
    text: str  # empty for the drink orders
    entry: dict[str, Any]  # its line of the manifest


def load(data: Path, name: str) -> list[Clip]:
    """A development set: `calls`, `librispeech` or `orders`."""
    folder = Path(data) / "speech" / "dev"
    return [_clip(folder, entry) for entry in _entries(folder / f"{name}.jsonl")]


def held_out(data: Path, count: int, longest: float = 12) -> list[Clip]:
    """Training speech through a telephone line: what settings of `whisper` are chosen on."""
    folder = Path(data) / "speech" / "train"
    entries = _entries(folder / "manifest.jsonl")
    random.Random(0).shuffle(entries)
    clips: list[Clip] = []
    for entry in entries:
        if len(clips) < count and soundfile.info(folder / entry["audio"]).duration <= longest:
            clip = _clip(folder, entry)
            clips.append(Clip(telephone(clip.samples), clip.text, entry))
    return clips


def telephone(samples: Samples) -> Samples:
    """250 to 3500 Hz, sampled at 8 kHz in mu-law, and back to RATE."""
    narrow = soxr.resample(samples, RATE, 8000)
    hertz = np.fft.rfftfreq(len(narrow), 1 / 8000)
    band = 1 / np.sqrt((1 + (250 / (hertz + 1)) ** 8) * (1 + (hertz / 3500) ** 32))
    narrow = np.fft.irfft(np.fft.rfft(narrow) * band, len(narrow)).clip(-1, 1)
    code = np.rint(127 * np.log1p(255 * np.abs(narrow)) / np.log(256))
    narrow = np.sign(narrow) * (256 ** (code / 127) - 1) / 255
    return np.asarray(soxr.resample(narrow, 8000, RATE), np.float32)


def seconds(clips: Iterable[Clip]) -> float:
    return sum(len(clip.samples) for clip in clips) / RATE


def accuracy(references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]) -> float:
    """(correct - inserted) / reference length, over all the pairs."""
    errors = sum(Levenshtein.distance(*pair) for pair in zip(references, hypotheses, strict=True))
    return 1 - errors / sum(map(len, references))


def phone_accuracy(clips: Sequence[Clip], transcripts: Sequence[Transcript]) -> float:
    """Every word counts; one that the dictionary lacks is pronounced by letter-to-sound."""
    return _accuracy(clips, transcripts, lambda syllables: " ".join(syllables).split())


def syllable_accuracy(clips: Sequence[Clip], transcripts: Sequence[Transcript]) -> float:
    return _accuracy(clips, transcripts, list)


def _accuracy(
    clips: Sequence[Clip],
    transcripts: Sequence[Transcript],
    units: Callable[[list[str]], list[str]],
) -> float:
    references = [units(load_lexicon().text_syllables(clip.text)) for clip in clips]
    return accuracy(references, [units([s.phones for s in t.syllables]) for t in transcripts])


def _entries(manifest: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in manifest.read_text().splitlines()]


def _clip(folder: Path, entry: dict[str, Any]) -> Clip:
    samples = _channel(folder / entry["audio"], entry.get("channel", 0))
    if "start" in entry:
        samples = samples[int(entry["start"] * RATE) : int(entry["end"] * RATE)]
    return Clip(samples, entry.get("text", ""), entry)


@lru_cache(4)
def _channel(path: Path, channel: int) -> Samples:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.asarray(soxr.resample(samples[:, channel], rate, RATE), np.float32)
