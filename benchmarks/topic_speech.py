"""Topic accuracy on speech: real drink orders, and the paper's four-row table remade twice.

python -m benchmarks.topic_speech --data DIR [--cache DIR] [orders] [simulated] [synthetic]

Neither remake is Switchboard audio: one is its text with simulated errors, and the other is
synthetic speech. Delete the cache when a recognizer changes.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from random import Random

import numpy as np
import soundfile

from benchmarks import speech
from benchmarks.search_speech import synthesize
from benchmarks.topics import read
from sylbus.phonetics import load_lexicon
from sylbus.recognizers.registry import load_recognizer
from sylbus.topics import Example, Options, decode_examples, read_examples, starter_model
from sylbus.topics.features import Sounds
from sylbus.topics.noise import garble
from sylbus.topics.training import Trainer, assign_folds
from sylbus.transcript import Syllable, Transcript

RECOGNIZERS = ("whisper", "syllable")
ERROR_RATES = (0.2, 0.595)  # the last gives just under the paper's phone accuracy, 43.6%
OPENING_WORDS = 30


def with_sounds(example: Example, utterances: Sequence[Sounds]) -> Example:
    heard = [Transcript(syllables=tuple(Syllable(s, 0, 0) for s in said)) for said in utterances]
    return replace(example, transcripts=heard)


def decoded(examples: list[Example], recognizer: str, cache: Path) -> list[Example]:
    path = cache.with_name(f"{cache.name}-{recognizer}.json")
    if not path.exists():
        with load_recognizer(recognizer) as engine:
            heard = decode_examples(examples, engine)
        sounds = [[[s.phones for s in t.syllables] for t in e.utterances()] for e in heard]
        path.write_text(json.dumps(sounds))
    return [with_sounds(*pair) for pair in zip(examples, json.loads(path.read_text()), strict=True)]


def phone_accuracy(examples: Sequence[Example]) -> float:
    speak = load_lexicon().text_syllables
    said = [" ".join(speak(example.text)).split() for example in examples]
    heard = [[s.phones for t in e.transcripts for s in t.syllables] for e in examples]
    return speech.accuracy(said, [" ".join(sounds).split() for sounds in heard])


def accuracy(examples: Sequence[Example], scorer: str, **options: str) -> str:
    """As `evaluate` gives it in ten folds. Calibration never reorders topics, so any will do."""
    trainer = Trainer(examples, Options(scorer, **options))
    assigned, right = assign_folds(trainer.labels, trainer.groups, 10), 0
    for fold in range(10):
        model = trainer.fit(np.flatnonzero(assigned != fold), starter_model().header.calibration)
        for example in compress(examples, assigned == fold):
            posteriors = model.identify(example.utterances())
            right += max(model.topics[:-1], key=posteriors.get) == example.topic
    return f"{right / len(examples):.1%}"


def perfect(title: str, examples: Sequence[Example]) -> None:
    ngram, linear = accuracy(examples, "ngram"), accuracy(examples, "linear")
    print(f"{title}, perfect transcripts: syllable bigrams {ngram}, default {linear}", flush=True)


def recognized(title: str, examples: Sequence[Example]) -> None:
    print(f"{title}, phone accuracy {phone_accuracy(examples):.1%}")
    for name, scorer, options in (
        ("supervised syllable bigrams", "ngram", {"source": "text"}),
        ("unsupervised syllable bigrams", "ngram", {"source": "audio"}),
        ("unsupervised phone 4-grams", "ngram", {"source": "audio", "unit": "phones"}),
        ("default scorer, text and audio", "linear", {}),
    ):
        print(f"  {name}: {accuracy(examples, scorer, **options)}", flush=True)


def orders(arguments: argparse.Namespace) -> None:
    examples = read_examples(arguments.data / "speech" / "dev" / "orders.jsonl")
    for recognizer in arguments.recognizer or RECOGNIZERS:
        heard = decoded(examples, recognizer, arguments.cache / "orders")
        ngram, linear = accuracy(heard, "ngram"), accuracy(heard, "linear")
        print(f"Drink orders, {recognizer}: syllable bigrams {ngram}, default {linear}", flush=True)


def simulated(arguments: argparse.Namespace) -> None:
    examples, speak = read(arguments.data, "switchboard-10"), load_lexicon().text_syllables
    for rate in arguments.error_rate or ERROR_RATES:
        random = Random(0)
        heard = [
            with_sounds(e, [garble(tuple(speak(u)), rate, random) for u in e.text.splitlines()])
            for e in examples
        ]
        recognized("Whole sides with simulated errors", heard)


def synthetic(arguments: argparse.Namespace) -> None:
    openings = [
        replace(side, text=" ".join(side.text.split()[:OPENING_WORDS]))
        for side in read(arguments.data, "switchboard-10")
    ]
    title = f"Synthetic speech of the first {OPENING_WORDS} words of {len(openings)} sides"
    perfect(title, openings)
    spoken = [replace(e, audio=arguments.cache / f"{e.id}.flac") for e in openings]
    if not all(example.audio.exists() for example in spoken):
        for example, clip in zip(spoken, synthesize(e.text for e in spoken), strict=True):
            soundfile.write(example.audio, clip.samples, speech.RATE)
    for recognizer in arguments.recognizer or RECOGNIZERS:
        recognized(f"{title}, {recognizer}", decoded(spoken, recognizer, arguments.cache / "sides"))


def main() -> None:
    tests = {test.__name__: test for test in (orders, simulated, synthetic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="keeps synthetic speech and what was heard")
    parser.add_argument("--recognizer", action="append")
    parser.add_argument("--error-rate", action="append", type=float)
    parser.add_argument("tests", nargs="*", metavar="TEST", help=f"any of: {', '.join(tests)}")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = arguments.cache or Path(scratch)
        arguments.cache.mkdir(parents=True, exist_ok=True)
        for name in arguments.tests or tests:
            tests[name](arguments)


if __name__ == "__main__":
    main()
