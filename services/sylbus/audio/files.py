"""Reads any recording through FFmpeg's libraries, in constant memory."""

import itertools
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from sylbus.audio.cutter import Clip, Cutter, advance, take, together
from sylbus.audio.pcm import Pcm, RawFormat
from sylbus.audio.resample import samples_of, working_rate
from sylbus.errors import InputError

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

Source = str | os.PathLike[str] | IO[bytes]

_HINT = "for audio without a header, state the format, as in --raw mulaw:8000:1"
_BLOCK_SECONDS = 0.5
_BATCH_SECONDS = 8  # the voice detector is fastest on about this much at a time
_LONGEST_GAP = 3600  # a longer jump in a file's timestamps is a fault, not a silence
# Asterisk's headerless recordings state their format in their names.
_SUFFIXES = {".ulaw": "mulaw", ".alaw": "alaw", ".sln16": "s16le:16000"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    samples: Pcm  # (channels, samples)
    sample_rate: int  # 8000 or 16000


def read_file(source: Source, raw: RawFormat | None = None) -> Iterator[Block]:
    """A recording's sound, piece by piece. `source` is a path, `-` or an open binary file."""
    import av

    with ExitStack() as stack:
        name, file, head = _open(source, stack)
        if raw is None and (stated := _SUFFIXES.get(Path(name).suffix.lower())):
            raw = RawFormat.parse(stated)
        # FFmpeg gets an open file and no protocols: neither a name nor a playlist can send it
        # to another file or to the network.
        options = {"protocol_whitelist": "none"}
        if file.seekable():
            options["max_size"] = "65536"  # fewer, larger packets from WAV files
        if raw:
            options |= {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels}c"}
        try:
            container = av.open(
                file, "r", raw.encoding if raw else None, options, metadata_errors="ignore"
            )
        except (av.FFmpegError, OSError):
            raise InputError(f"{name}: not a recording in a known format; {_HINT}") from None
        stack.enter_context(container)
        try:
            yield from _blocks(_frames(container, name, head))
        except (av.FFmpegError, InputError, OSError) as error:
            raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from None


def load(source: Source, raw: RawFormat | None = None) -> Block:
    """A whole recording at once."""
    blocks = list(read_file(source, raw))
    return Block(np.concatenate([b.samples for b in blocks], axis=1), blocks[0].sample_rate)


def cut_file(source: Source, raw: RawFormat | None = None) -> Iterator[Clip]:
    """A recording's utterances, cut exactly as a live call's would be; each channel's in order."""
    cutters: list[Cutter] = []
    waiting = 0
    for block in read_file(source, raw):
        channels, length = block.samples.shape
        cutters = cutters or together([Cutter(i, block.sample_rate) for i in range(channels)])
        for cutter, samples in zip(cutters, block.samples, strict=True):
            cutter.write(samples)
        waiting += length
        if waiting >= _BATCH_SECONDS * block.sample_rate:
            waiting = 0
            advance(cutters)
            yield from take(cutters)
    advance(cutters)
    yield from take(cutters, last=True)


def _open(source: Source, stack: ExitStack) -> tuple[str, IO[bytes], bytes]:
    """The source's name, its file, and its first bytes."""
    file: IO[bytes]
    if source == "-":
        name, file = "standard input", sys.stdin.buffer
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            file = stack.enter_context(open(name, "rb"))  # noqa: SIM115 (the stack closes it)
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
    else:
        name, file = str(getattr(source, "name", "the recording")), source
    if isinstance(file, BufferedReader):
        head = file.peek(32)
    else:
        head = file.read(32)
        file.seek(0)
    if not head:
        raise InputError(f"{name}: it is empty")
    if head[4:8] == b"ftyp" and not file.seekable():  # MP4 may keep its index at the end
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        file = copy
    return name, file, head


def _frames(container: "InputContainer", name: str, head: bytes) -> Iterator["AudioFrame"]:
    import av

    if not container.streams.audio:
        raise InputError(f"it has no sound track; {_HINT}")
    stream = container.streams.audio[0]
    decoder = stream.codec_context
    if decoder is None:
        raise InputError("its sound is in an unknown encoding")
    if (codec := _true_codec(decoder.name, head)) != decoder.name:
        decoder = cast("av.AudioCodecContext", av.CodecContext.create(codec, "r"))
        decoder.sample_rate, decoder.layout = stream.sample_rate, stream.layout
    good = bad = 0
    for packet in container.demux(stream):
        try:
            frames = decoder.decode(packet)
        except (av.InvalidDataError, av.error.PatchWelcomeError):
            bad += not _is_pause(decoder.name, packet.size)
            continue
        good += len(frames)
        yield from frames
    if not good:
        raise InputError("its sound is damaged" if bad else "it holds no sound")
    if bad:
        log.warning("%s: %d damaged packets were left out", name, bad)


def _is_pause(codec: str, size: int) -> bool:
    """AMR marks silence with tiny packets that FFmpeg refuses; their time is filled like a gap."""
    return codec.startswith("amr") and size <= 6


def _true_codec(codec: str, head: bytes) -> str:
    """FFmpeg reads two kinds of WAV file as noise: big-endian, and 24 bits held in 32."""
    if head.startswith(b"RIFX") and codec.endswith("le"):
        return codec[:-2] + "be"
    if codec == "pcm_f24le" and head[20:22] == b"\xfe\xff":
        return "pcm_s32le"
    return codec


def _blocks(frames: Iterator["AudioFrame"]) -> Iterator[Block]:
    """Decoded frames at the working rate, in the first frame's channels, placed by their times."""
    import av

    first = next(frames)
    channels, rate = first.layout.nb_channels, working_rate(first.sample_rate)
    RawFormat("s16le", first.sample_rate, channels)  # the same limits as for a live call

    def convert(last: bool = False) -> Iterator[Block]:
        converted = resampler.resample(waiting.read()) if waiting.samples else []
        for out in converted + (resampler.resample(None) if last else []):
            yield Block(samples_of(out).reshape(-1, channels).T, rate)

    # Codecs give a few milliseconds at a time, and each step below has a cost for every call.
    waiting, resampler = av.AudioFifo(), av.AudioResampler("s16", first.layout, rate)
    clock, timed = first.time or 0, True
    yield Block(np.zeros((channels, 0), np.int16), rate)  # a few samples may resample to none
    for frame in itertools.chain([first], frames):
        time, frame.pts = frame.time, None
        if timed and time is not None and abs(gap := time - clock) > 0.03:
            clock += gap
            yield from convert()
            for left in range(round(gap * rate) if gap < _LONGEST_GAP else 0, 0, -rate):
                yield Block(np.zeros((channels, min(left, rate)), np.int16), rate)
        clock += frame.samples / frame.sample_rate
        try:
            waiting.write(frame)
        except ValueError:  # another rate or layout: files were joined end to end
            yield from convert(last=True)
            waiting, resampler = av.AudioFifo(), av.AudioResampler("s16", first.layout, rate)
            waiting.write(frame)
            timed = False  # the container still counts time at the old rate
        if waiting.samples > frame.sample_rate * _BLOCK_SECONDS:
            yield from convert()
    yield from convert(last=True)
