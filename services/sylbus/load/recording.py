"""A recording made ready to play without end."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sylbus.audio import RawFormat, cut_file, read_file
from sylbus.audio.cutter import LEAD_SECONDS, TAIL_SECONDS
from sylbus.errors import InputError

FRAME_SECONDS = 0.1
MOST_SECONDS = 600  # of each recording are used


@dataclass(frozen=True)
class Recording:
    form: RawFormat
    frames: list[bytes]
    talking: list[bool]  # for each frame: whether anyone speaks

    @classmethod
    def read(cls, path: Path) -> "Recording":
        blocks, length = [], 0
        for block in read_file(path):
            blocks.append(block.samples)
            if (length := length + block.samples.shape[1]) > MOST_SECONDS * block.sample_rate:
                break
        samples, step = np.concatenate(blocks, axis=1), round(FRAME_SECONDS * block.sample_rate)
        frames = [samples[:, at : at + step].T.tobytes() for at in range(0, length - step, step)]
        talking = np.zeros(len(frames), bool)
        for clip in cut_file(path):
            if clip.start > MOST_SECONDS:
                break
            start, end = clip.start + LEAD_SECONDS, clip.end - TAIL_SECONDS
            talking[round(start / FRAME_SECONDS) : round(end / FRAME_SECONDS)] = True
        if not talking.any():
            raise InputError(f"{path} has no speech, so it would load nothing")
        return cls(RawFormat("s16le", block.sample_rate, len(samples)), frames, talking.tolist())
