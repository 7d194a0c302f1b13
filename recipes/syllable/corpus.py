"""Real and synthetic speech with its phones, served in random batches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from recipes.syllable.synthesize import PIPER, RATE
from recipes.syllable.text import HELD_OUT, records
from sylbus.phonetics import load_lexicon
from sylbus.recognizers.syllable.head import COLUMNS

# Of the training time. The real speech is scarce, and so is heard several times over.
SHARES = {"librispeech": 0.25, "kathleen": 0.08, "speechocean": 0.17, "piper": 0.42, "flite": 0.08}
BUCKET_SECONDS = (1, 2, 3, 4, 5.5, 7.5, 10, 13, 17.5)  # a batch holds clips of like length
BATCH_SECONDS = 30
MARGIN = 0.3  # seconds of silence that a clip may gain on either side


@dataclass(frozen=True)
class Example:
    samples: np.ndarray
    phones: list[int]  # columns of the head's output
    source: str


def examples(data: Path, work: Path) -> Iterator[Example]:
    lexicon = load_lexicon()

    def columns(text: str) -> list[int]:
        return [COLUMNS[phone] for phone in " ".join(lexicon.text_syllables(text)).split()]

    folder = data / "speech" / "train"
    for row in records(folder / "manifest.jsonl"):
        if row["speaker"] not in HELD_OUT:
            samples = soundfile.read(folder / row["audio"], dtype="float32")[0]
            yield Example(samples, columns(row["text"]), row["audio"].split("/")[0])
    for manifest in sorted(work.glob("synthetic/*.jsonl")):
        samples = soundfile.read(manifest.with_suffix(".opus"), dtype="float32")[0]
        for row in records(manifest):
            # A voice and the lexicon may guess an unlisted word differently.
            if all(word in lexicon for word in lexicon.spoken_words(row["text"])):
                source = "piper" if row["speaker"] in PIPER else "flite"
                yield Example(samples[slice(*row["span"])], columns(row["text"]), source)


def no_speech(rng: np.random.Generator, size: int) -> Example:
    """Beeps, keys, tunes, knocks or nothing: what the head must not hear as phones."""
    step = int(RATE * 0.08 * 40 ** rng.random())
    note, age = np.divmod(np.arange(size), step)
    pitches = 100 * 20 ** rng.random((rng.integers(1, 4), note[-1] + 1))
    phases = (2 * np.pi / RATE * pitches[:, note].cumsum(axis=1)).astype(np.float32)
    tones = sum(np.sin(n * phases).mean(axis=0) / n for n in range(1, rng.choice([2, 2, 4, 9])))
    sound = (tones, tones, rng.normal(size=size), np.zeros(size))[rng.integers(4)]
    sound *= np.exp(-age / step * rng.choice([0, 4, 40])) * (age < step * rng.uniform(0.3, 1.5))
    return Example(0.3 * sound.astype(np.float32), [], "none")


def batches(corpus: list[Example], rng: np.random.Generator) -> Iterator[list[Example]]:
    """Endless batches, in which each source has its share of the time."""
    corpus = [e for e in corpus if e.phones and len(e.samples) <= BUCKET_SECONDS[-1] * RATE]
    seconds = np.array([len(example.samples) / RATE for example in corpus])
    totals: Counter[str] = Counter()
    for example in corpus:
        totals[example.source] += len(example.samples)
    weights = np.array([SHARES[example.source] / totals[example.source] for example in corpus])
    buckets = np.searchsorted(BUCKET_SECONDS, seconds)
    time = np.bincount(buckets, weights * seconds)
    while True:
        bucket = rng.choice(len(time), p=time / time.sum())
        chances, count = weights * (buckets == bucket), BATCH_SECONDS / BUCKET_SECONDS[bucket]
        batch: list[Example] = []
        for index in rng.choice(len(corpus), round(count), p=chances / chances.sum()):
            example = corpus[index]
            if batch and rng.random() < 0.025:
                example = no_speech(rng, len(example.samples))
            margins = (rng.uniform(-0.5, 1, 2).clip(0) * MARGIN * RATE).astype(int)
            batch.append(Example(np.pad(example.samples, margins), example.phones, example.source))
        yield batch
