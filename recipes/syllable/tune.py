"""Step 6: choose the search's weights on the speakers that training held out."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.speech import RATE, Clip, phone_accuracy, telephone
from recipes.syllable.text import HELD_OUT, records
from sylbus.ngram import NgramModel, load_model
from sylbus.recognizers.syllable import SyllableRecognizer
from sylbus.recognizers.syllable.beam import Beam
from sylbus.recognizers.syllable.head import Floats
from sylbus.recognizers.syllable.language import SHIPPED_MODEL
from sylbus.recognizers.syllable.search import SyllableSearch
from sylbus.transcript import Transcript

STEPS = {"weight": 0.1, "phone_bonus": 0.5, "syllable_bonus": 0.5}


def held_out(data: Path) -> list[Clip]:
    """Every third clip, through a telephone line with noise 15 to 35 dB under the speech."""
    folder, rng, clips = data / "speech" / "train", np.random.default_rng(0), []
    rows = [row for row in records(folder / "manifest.jsonl") if row["speaker"] in HELD_OUT]
    for row in rows[::3]:
        samples = soundfile.read(folder / row["audio"], dtype="float32")[0]
        samples += rng.normal(0, samples.std() * 10 ** (-rng.uniform(15, 35) / 20), len(samples))
        clips.append(Clip(telephone(samples), row["text"], row))
    return clips


def decode(
    search: SyllableSearch, clips: Sequence[Clip], frames: Sequence[Floats]
) -> list[Transcript]:
    return [
        Transcript(syllables=search.decode(log_probs, len(clip.samples) / RATE))
        for clip, log_probs in zip(clips, frames, strict=True)
    ]


def climb(model: NgramModel, clips: Sequence[Clip], frames: Sequence[Floats]) -> Beam:
    """From the shipped weights, takes the best step until none helps."""
    beam, tried = Beam(), {}
    while True:
        moves = [
            beam._replace(**{name: round(getattr(beam, name) + sign * step, 2)})
            for name, step in STEPS.items()
            for sign in (1, -1)
        ]
        for move in (move for move in [beam, *moves] if move not in tried):
            tried[move] = phone_accuracy(clips, decode(SyllableSearch(model, move), clips, frames))
        print(f"{tried[beam]:.2%} {beam}")
        if (best := max(tried, key=tried.__getitem__)) == beam:
            return beam
        beam = best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    clips, recognizer = held_out(parser.parse_args().data), SyllableRecognizer()
    climb(load_model(SHIPPED_MODEL), clips, [recognizer.log_probs(c.samples) for c in clips])


if __name__ == "__main__":
    main()
