"""Silero's voice detector, run on the waiting frames of many streams at once."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

FRAME_SECONDS = 0.032
_SILENT = 8  # A-law has no zero: its idle code is this far from it
_IDLE = 32  # 60 dB under full scale: a quiet line. Speech this faint never scores an onset
_SETTLE = 12  # frames of an idle line that the detector hears; it is spared the rest
_BATCH_FRAMES = 1000  # keeps a run's tensors in the processor's cache


class State(NamedTuple):
    """What the detector remembers of a stream."""

    memory: NDArray[np.float32] = np.zeros((2, 128), np.float32)
    silent: int = _SETTLE  # frames since the last sound


class Frames(NamedTuple):
    """A stream's next frames."""

    audio: bytes | bytearray  # 16-bit: an eighth of a frame of context, then whole frames
    state: State


def frame_size(sample_rate: int) -> int:
    return round(sample_rate * FRAME_SECONDS)


@cache
def model(sample_rate: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    graph = Path(__file__).with_name(f"silero-{sample_rate // 1000}k.onnx")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def score(streams: Sequence[Frames], sample_rate: int) -> list[tuple[list[float], State]]:
    """For each stream, the chance of speech in each frame and the state to go on from.

    Neither depends on how a stream's frames are divided between runs, nor on the other streams.
    """
    size = frame_size(sample_rate)
    context = size // 8
    counts = np.array([len(stream.audio) // (2 * size) for stream in streams])
    ends = counts.cumsum()
    owner = np.repeat(np.arange(len(streams)), counts)
    index = np.arange(ends[-1])
    audio = np.frombuffer(b"".join(stream.audio for stream in streams), np.int16)
    frames = sliding_window_view(audio, context + size)[index * size + owner * context]
    peaks = np.maximum(frames.max(axis=1), -frames.min(axis=1).astype(np.int32))

    # Spaced apart like this, one stream's last sound is too long ago to count for the next.
    clock = index + owner * (_SETTLE + 2)
    earlier = clock[ends - counts] - 1 - [stream.state.silent for stream in streams]
    silent = clock - np.maximum.accumulate(np.where(peaks > _IDLE, clock, earlier[owner]))
    wanted = np.flatnonzero(silent <= _SETTLE)
    lengths = np.bincount(owner[wanted], minlength=len(streams))
    firsts = lengths.cumsum() - lengths

    speech = np.zeros(len(frames), np.float32)
    memory = np.array([stream.state.memory for stream in streams])
    for length in set(lengths.tolist()) - {0}:
        alike = np.flatnonzero(lengths == length)
        most = max(1, _BATCH_FRAMES // length)
        for batch in (alike[i : i + most] for i in range(0, len(alike), most)):
            rows = wanted[firsts[batch] + np.arange(length)[:, None]]
            inputs = {"frames": frames[rows], "state": memory[batch].transpose(1, 0, 2).copy()}
            speech[rows], after = model(sample_rate).run(None, inputs)
            memory[batch] = after.transpose(1, 0, 2)
    scores, bounds = (speech * (peaks > _SILENT)).tolist(), [0, *ends.tolist()]
    states = map(State, memory, np.minimum(silent[ends - 1], _SETTLE).tolist())
    return [(scores[bounds[i] : bounds[i + 1]], state) for i, state in enumerate(states)]
