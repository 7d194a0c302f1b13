"""The path of a call in one process, for files: no server and no Redis."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sylbus.audio import Clip, RawFormat, cut_file, prepare
from sylbus.errors import InputError, SylbusError
from sylbus.recognizers.base import Recognizer, recognize_each
from sylbus.recognizers.registry import load_recognizer
from sylbus.settings import Settings
from sylbus.transcript import Transcript, Utterance

if TYPE_CHECKING:
    from sylbus.topics import Example, TopicModel

Key = TypeVar("Key")
File = str | os.PathLike[str]
OnError = Callable[[SylbusError], None]

_BATCHES_SORTED_TOGETHER = 4


@dataclass(frozen=True, slots=True)
class Identification:
    call: str
    topic: str
    posteriors: dict[str, float]  # the likeliest first
    utterances: int


def transcribe(
    files: File | Iterable[File],
    recognizer: str | Recognizer | None = None,
    *,
    raw: RawFormat | None = None,
    on_error: OnError | None = None,
) -> Iterator[Utterance]:
    """Each file's utterances, as they are decoded.

    A bad file or utterance raises, unless `on_error` is given to be told while the rest go on.
    """
    paths = _paths(files)
    calls = _distinct(path.stem if str(path) != "-" else "stdin" for path in paths)
    sources = [cut_file(path, raw) for path in paths]
    for _, utterance in _hear(calls, sources, recognizer, _Failures(on_error)):
        yield utterance


def identify(
    inputs: File | Iterable[File],
    topics: "File | TopicModel | None" = None,
    recognizer: str | Recognizer | None = None,
    *,
    raw: RawFormat | None = None,
    on_error: OnError | None = None,
) -> Iterator[Identification]:
    """The topic of each recording, text file, or row of a manifest, in order."""
    from sylbus.topics import Example, TopicModel, read_examples, span, starter_model

    topics = topics or Settings.load().topics or starter_model()
    model = topics if isinstance(topics, TopicModel) else TopicModel.load(Path(topics))
    failures = _Failures(on_error)
    examples: list[Example] = []
    for path in _paths(inputs):
        try:
            is_audio = raw or str(path) == "-"
            examples += [Example(path.stem, audio=path)] if is_audio else read_examples(path)
        except SylbusError as error:
            failures.report(error)

    calls = _distinct(example.id for example in examples)
    sources = [_example_clips(example, raw) for example in examples]
    heard = _hear(calls, sources, recognizer, failures)
    ahead = next(heard, None)
    for at, (call, example) in enumerate(zip(calls, examples, strict=True)):
        belief, count = model.belief(), 0
        for transcript in () if example.audio else example.utterances():
            belief.add(0, *span(transcript), model.score(transcript))
            count += 1
        while ahead and ahead[0] == at:
            u = ahead[1]
            belief.add(u.channel, u.start, u.end, model.score(u.transcript))
            count += 1
            ahead = next(heard, None)
        if at not in failures.sources:
            ranked = dict(sorted(belief.posteriors().items(), key=lambda item: -item[1]))
            yield Identification(call, next(iter(ranked)), ranked, count)


def open_recognizer(settings: Settings) -> Recognizer:
    """The configured recognizer, in a process of its own, where a crash loses nothing else."""
    return load_recognizer(
        settings.recognizer,
        threads=settings.threads,
        language=settings.language,
        lexicon=settings.lexicon,
        isolated=True,
    )


def decode_clips(
    recognizer: Recognizer, clips: Iterable[tuple[Key, Clip]]
) -> Iterator[tuple[Key, Clip, Transcript | SylbusError]]:
    """Results in the order given and in clip time. Clips of like length share a batch."""
    source, size = iter(clips), recognizer.batch_size
    while window := list(islice(source, size * _BATCHES_SORTED_TOGETHER)):
        audio = [prepare(c.samples, c.sample_rate, recognizer.sample_rate) for _, c in window]
        order = sorted(range(len(window)), key=lambda at: len(audio[at]))
        results: dict[int, Transcript | SylbusError] = {}
        for first in range(0, len(order), size):
            batch = order[first : first + size]
            decoded = recognize_each(recognizer, [audio[at] for at in batch])
            results.update(zip(batch, decoded, strict=True))
        for at, (key, clip) in enumerate(window):
            yield key, clip, results[at]


def excerpt(clips: Iterable[Clip], example: "Example") -> Iterator[Clip]:
    """The parts of a recording's clips that lie on an example's channel and within its times."""
    for clip in clips:
        start, end = max(clip.start, example.start or 0), min(clip.end, example.end or clip.end)
        if example.channel in (None, clip.channel) and end - start > 0.1:
            first, last = (round((time - clip.start) * clip.sample_rate) for time in (start, end))
            yield replace(clip, start=start, end=end, samples=clip.samples[first:last])


class _Failures:
    def __init__(self, on_error: OnError | None) -> None:
        self._on_error = on_error
        self.sources: set[int] = set()  # those that could not be read to the end

    def report(self, error: SylbusError) -> None:
        if self._on_error is None:
            raise error
        self._on_error(error)


def _hear(
    calls: Sequence[str],
    sources: Sequence[Iterable[Clip]],
    recognizer: str | Recognizer | None,
    failures: _Failures,
) -> Iterator[tuple[int, Utterance]]:
    def clips() -> Iterator[tuple[int, Clip]]:
        for at, source in enumerate(sources):
            try:
                yield from ((at, clip) for clip in source)
            except SylbusError as error:
                failures.sources.add(at)
                failures.report(error)

    # Text, silence and bad files need no recognizer, and should not wait for one.
    rest = clips()
    if not (first := list(islice(rest, 1))):
        return
    with ExitStack() as stack:
        if not isinstance(recognizer, Recognizer):
            recognizer = stack.enter_context(open_recognizer(Settings.load(recognizer=recognizer)))
        for at, clip, result in decode_clips(recognizer, chain(first, rest)):
            if isinstance(result, SylbusError):
                failures.report(InputError(f"{calls[at]}, at {clip.start:.1f} s: {result}"))
                continue
            place = (clip.channel, clip.sequence, clip.start, clip.end)
            yield at, Utterance(calls[at], *place, result.shifted(clip.start))


def _example_clips(example: "Example", raw: RawFormat | None) -> Iterator[Clip]:
    if example.audio:
        yield from excerpt(cut_file(example.audio, raw), example)


def _paths(files: File | Iterable[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]


def _distinct(names: Iterable[str]) -> list[str]:
    """Two files of one name, in different folders, are still two calls."""
    names = list(names)
    taken, repeats, calls = set(names), Counter[str](), []
    for name in names:
        repeats[name] += 1
        call = name
        while repeats[name] > 1 and call in taken:
            call = f"{name}-{repeats[name]}"
            repeats[name] += call in taken
        taken.add(call)
        calls.append(call)
    return calls
