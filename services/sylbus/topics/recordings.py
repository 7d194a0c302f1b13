"""Examples that are recordings, heard exactly as a live call would be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from sylbus.audio import Clip, cut_file, read_file
from sylbus.errors import InputError
from sylbus.pipeline import decode_clips
from sylbus.progress import track
from sylbus.recognizers.base import Recognizer
from sylbus.topics.examples import Example
from sylbus.transcript import Transcript


def decode_examples(examples: Sequence[Example], recognizer: Recognizer) -> list[Example]:
    """The same examples, with `transcripts` for each that has audio and lacks them."""
    waiting = {at: e.audio for at, e in enumerate(examples) if e.audio and e.transcripts is None}
    channels = cache(_channels)
    for at, path in waiting.items():  # before an hour is spent on the others
        name, channel = examples[at].id, examples[at].channel
        if not path.is_file():
            raise InputError(f"example {name}: no recording at {path}")
        if channel and channel >= channels(path):
            raise InputError(f"example {name}: {path} has no channel {channel}; they count from 0")
    heard: dict[int, list[Transcript]] = {at: [] for at in waiting}
    for at, clip, transcript in decode_clips(recognizer, _clips(examples, waiting)):
        if isinstance(transcript, Exception):
            raise InputError(f"{waiting[at]}, at {clip.start:.1f} s: {transcript}") from transcript
        heard[at].append(transcript.shifted(clip.start))
    return [
        replace(e, transcripts=heard[at]) if at in heard else e for at, e in enumerate(examples)
    ]


def _channels(path: Path) -> int:
    return next((len(block.samples) for block in read_file(path)), 0)


def _clips(examples: Sequence[Example], waiting: dict[int, Path]) -> Iterator[tuple[int, Clip]]:
    cut = lru_cache(1)(lambda path: list(cut_file(path)))  # many examples may share a recording
    for at in track(sorted(waiting, key=waiting.__getitem__), "Listening"):
        example = examples[at]
        for clip in cut(waiting[at]):
            start, end = max(clip.start, example.start or 0), min(clip.end, example.end or clip.end)
            if example.channel in (None, clip.channel) and end - start > 0.1:
                first, last = (
                    round((time - clip.start) * clip.sample_rate) for time in (start, end)
                )
                yield at, replace(clip, start=start, end=end, samples=clip.samples[first:last])
