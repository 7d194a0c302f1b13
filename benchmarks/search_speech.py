"""Recognized speech for measuring search and masking, decoded once and kept in a cache folder."""

import argparse
import io
import json
import random
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import speech
from sylbus.paths import cache_dir
from sylbus.phonetics import load_lexicon, spoken_words
from sylbus.progress import track
from sylbus.recognizers.registry import load_recognizer
from sylbus.transcript import Syllable, Transcript, Word

VOICES = ("awb", "kal16", "rms", "slt")
FRAMES = (
    "I would like to speak to {} about this.",
    "Yes, my last name is {}.",
    "We have just moved to {} for work.",
    "It was {} who told me that.",
    "Is {} there today?",
)
FUNCTION_WORDS = """a about above after again against all also am an and any are as at be because
been before being below between both but by can could did do does doing down during each few for
from had has have having he her here hers herself him himself his how i if in into is it its itself
just may me might more most much must my myself no nor not now of off oh ok okay on once one only or
other our ours out over own same shall she should so some such than that the their theirs them
themselves then there these they this those though through to too uh um under until up upon us very
was we well were what when where which while who whom whose why will with would yeah yes yet you
your yours yourself ah"""
_FUNCTION_WORDS = frozenset(FUNCTION_WORDS.split())


@dataclass(frozen=True)
class Decoded:
    said: list[str]  # the true words
    heard: Transcript
    seconds: float
    phrases: list[str]  # what the drink orders have instead of words


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=cache_dir() / "search-benchmarks")
    return parser


def is_content(word: str) -> bool:
    return word not in _FUNCTION_WORDS and "'" not in word and len(word) > 2


def decoded(cache: Path, name: str, clips: Callable[[], Sequence[speech.Clip]]) -> list[Decoded]:
    """What `whisper` hears in the clips. Delete the cache when the recognizer changes."""
    path = cache / f"{name}.json"
    if not path.exists():
        rows, todo = [], clips()
        with load_recognizer("whisper") as recognizer:
            for first in track(range(0, len(todo), 8), f"Decoding {name}"):
                batch = todo[first : first + 8]
                heard = recognizer.recognize([clip.samples for clip in batch])
                rows += [
                    (c.text, asdict(t), speech.seconds([c]), c.entry.get("phrases", []))
                    for c, t in zip(batch, heard, strict=True)
                ]
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
    return [
        Decoded(spoken_words(text), _transcript(heard), seconds, phrases)
        for text, heard, seconds, phrases in json.loads(path.read_text())
    ]


def development(args: argparse.Namespace, name: str) -> list[Decoded]:
    """`calls`, `librispeech`, `orders`, or the synthetic `names`."""
    if name == "names":
        return decoded(args.cache, name, lambda: rare_names(100, half=0))
    return decoded(args.cache, name, lambda: speech.load(args.data, name))


def rare_names(count: int, half: int) -> list[speech.Clip]:
    """Synthetic sentences around words drawn from CMUdict, most of which are surnames."""
    lexicon = load_lexicon()
    words = sorted(word for word in lexicon if word.isalpha() and len(word) > 4)
    random.Random(0).shuffle(words)
    inflected = ("s", "ed", "ing", "ly")
    names = (
        w for w in words[half::2] if not w.endswith(inflected) and len(lexicon.syllables(w)) > 1
    )
    return synthesize(FRAMES[n % len(FRAMES)].format(next(names)) for n in range(count))


def synthesize(texts: Iterable[str]) -> list[speech.Clip]:
    """flite's voices, in noise and over a telephone line."""
    clips = []
    for n, text in enumerate(texts):
        command = ["flite", "-voice", VOICES[n % len(VOICES)], "-t", text, "-o", "/dev/stdout"]
        wave = subprocess.run(command, capture_output=True, check=True).stdout
        samples = soundfile.read(io.BytesIO(wave), dtype="float32")[0]
        clips.append(speech.Clip(noisy_line(samples, 20, n), text, {}))
    return clips


def noisy_line(samples: np.ndarray, decibels: float, seed: int) -> np.ndarray:
    """Adds white noise so far below the speech, then the telephone line."""
    noise = np.random.default_rng(seed).normal(0, samples.std(), len(samples))
    return speech.telephone((samples + noise * 10 ** (-decibels / 20)).astype(np.float32))


def _transcript(fields: dict) -> Transcript:
    first, second = (tuple(Syllable(**s) for s in fields[k]) for k in ("syllables", "alternative"))
    return Transcript(fields["text"], tuple(Word(**w) for w in fields["words"]), first, second)
