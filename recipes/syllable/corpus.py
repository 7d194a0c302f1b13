"""The labelled speech that prepare.py lists, held in one tensor and served in batches."""

import json
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import Tensor

RATE = 16_000
BUCKET_SECONDS = (1, 2, 3, 4, 5.5, 7.5, 10, 13, 17.5)  # few shapes, so that kernels are reused
MARGIN = 0.3  # seconds that a clip may gain on either side


@dataclass(frozen=True)
class Batch:
    samples: Tensor  # (clips, samples), padded with zeros
    lengths: Tensor
    phones: list[list[int]]


def decode(work: Path, rows: list[dict]) -> tuple[np.ndarray, np.ndarray]:
    """All the audio end to end, and where each row starts and stops. Decoded once."""
    if not (work / "spans.npy").exists():
        files = sorted({row["audio"] for row in rows})
        with ThreadPoolExecutor() as pool:
            clips = list(pool.map(lambda f: soundfile.read(work / f, dtype="int16")[0], files))
        sizes = np.array([len(clip) for clip in clips])
        places = dict(zip(files, zip(sizes.cumsum() - sizes, sizes, strict=True), strict=True))
        spans = []
        for row in rows:
            offset, size = places[row["audio"]]
            spans.append(offset + np.minimum(row.get("span", (0, size)), size))
        np.save(work / "samples.npy", np.concatenate(clips))
        np.save(work / "spans.npy", spans)
    return np.load(work / "samples.npy"), np.load(work / "spans.npy")


def no_speech(rng: np.random.Generator, size: int) -> np.ndarray:
    """Beeps, keys, tunes, knocks or nothing: what the head must not hear as phones."""
    step = int(RATE * 0.08 * 40 ** rng.random())
    note, age = np.divmod(np.arange(size), step)
    pitches = 100 * 20 ** rng.random((rng.integers(1, 4), note[-1] + 1))
    phases = (2 * np.pi / RATE * pitches[:, note].cumsum(axis=1)).astype(np.float32)
    tones = sum(np.sin(n * phases).mean(axis=0) / n for n in range(1, rng.choice([2, 2, 4, 9])))
    sound = (tones, tones, rng.normal(size=size), np.zeros(size))[rng.integers(4)]
    return (
        0.3
        * sound
        * np.exp(-age / step * rng.choice([0, 4, 40]))
        * (age < step * rng.uniform(0.3, 1.5))
    )


class Corpus:
    def __init__(self, work: Path, device: torch.device) -> None:
        self.rows = json.loads((work / "corpus.json").read_bytes())
        samples, spans = decode(work, self.rows)
        self.samples = torch.from_numpy(samples).to(device)
        self.starts, self.lengths = spans[:, 0], spans[:, 1] - spans[:, 0]
        self.buckets = np.searchsorted(BUCKET_SECONDS, self.lengths / RATE)
        self.usable = self.buckets < len(BUCKET_SECONDS)
        self.held_out = np.array([row["held_out"] for row in self.rows])
        self.sources = np.array([row["source"] for row in self.rows])

    def batch(self, chosen: np.ndarray, margins: np.ndarray) -> Batch:
        """The chosen rows, with (clips, 2) seconds of silence around them."""
        size = int((BUCKET_SECONDS[self.buckets[chosen].max()] + 2 * MARGIN) * RATE)
        columns = [self.starts[chosen], self.lengths[chosen], *(margins.T * RATE).astype(int)]
        start, length, before, after = torch.tensor(np.array(columns), device=self.samples.device)
        position = torch.arange(size, device=start.device) - before[:, None]
        samples = self.samples[(start[:, None] + position).clamp(0, len(self.samples) - 1)] / 32768
        samples *= (position >= 0) & (position < length[:, None])
        return Batch(samples, before + length + after, [self.rows[i]["phones"] for i in chosen])

    def training(self, shares: dict[str, float], seconds: float) -> Iterator[Batch]:
        """Endless batches, in which each source has its share of the time."""
        rng = np.random.default_rng(0)
        allowed = self.usable & ~self.held_out
        totals: Counter[str] = Counter()
        for source, length in zip(self.sources[allowed], self.lengths[allowed], strict=True):
            totals[source] += length
        weights = allowed * np.array([shares[source] / totals[source] for source in self.sources])
        time = np.bincount(self.buckets, weights * self.lengths)
        members = [np.flatnonzero(self.buckets == bucket) for bucket in range(len(time))]
        while True:
            bucket = rng.choice(len(time), p=time / time.sum())
            rows, count = members[bucket], max(1, round(seconds / BUCKET_SECONDS[bucket]))
            chosen = rng.choice(rows, count, p=weights[rows] / weights[rows].sum())
            batch = self.batch(chosen, rng.uniform(-0.5, 1, (count, 2)).clip(0) * MARGIN)
            for i in np.flatnonzero(rng.random(count - 1) < 0.025):
                batch.samples[i] = torch.from_numpy(no_speech(rng, batch.samples.shape[1]))
                batch.phones[i] = []
            yield batch

    def validation(self, source: str) -> Iterator[Batch]:
        rows = np.flatnonzero(self.usable & self.held_out & (self.sources == source))
        for chosen in np.array_split(rows, 1 + len(rows) // 40):
            yield self.batch(chosen, np.zeros((len(chosen), 2)))
