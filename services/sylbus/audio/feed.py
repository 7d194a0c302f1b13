"""Live audio on its way to the cutters: bytes in any pieces, gaps, and pauses in monitoring."""

from collections.abc import Sequence

import numpy as np

from sylbus.audio.cutter import Cutter, Mark, together
from sylbus.audio.pcm import Pcm, RawFormat
from sylbus.audio.resample import Resampler, working_rate


class Feed:
    """One stream of interleaved channels. `put` only queues; `pump` does the work, in bulk."""

    def __init__(
        self, form: RawFormat, marks: Sequence[Mark], first_channel: int = 0, start: float = 0
    ) -> None:
        """`start` is the time in the call of the first sample."""
        self.format = form
        self.muted = False  # sound is taken as silence, so that later times stay right
        self.seconds = start  # how far into the call the audio that was put reaches
        self.waiting = 0.0  # the seconds of it that `pump` has yet to handle
        self.latest: Pcm = np.zeros((form.channels, 0), np.int16)  # the last sound it handled
        self._rate = working_rate(form.sample_rate)
        self.cutters = [
            Cutter(first_channel + i, self._rate, mark, round(start * self._rate))
            for i, mark in enumerate(marks)
        ]
        if len(marks) > 1:
            together(self.cutters)
        self._queue: list[tuple[RawFormat, bytearray | int]] = []  # sound, or samples of silence
        self._split = b""  # a message may end in the middle of a sample
        self._source_rate = self._rate
        self._resamplers: list[Resampler] = []

    def put(self, data: bytes) -> None:
        form = self.format
        stride = form.stride
        if self._split or len(data) % stride:
            data = self._split + data
            whole = len(data) - len(data) % stride
            data, self._split = data[:whole], data[whole:]
        if self.muted:
            self.skip(len(data) // stride)
            return
        if self._queue and (last := self._queue[-1])[0] is form and not isinstance(last[1], int):
            last[1].extend(data)
        else:
            self._queue.append((form, bytearray(data)))
        seconds = len(data) / stride / form.sample_rate
        self.seconds += seconds
        self.waiting += seconds

    def skip(self, samples: int) -> None:
        """Put silence."""
        self._queue.append((self.format, samples))
        self.seconds += samples / self.format.sample_rate
        self.waiting += min(1, samples / self.format.sample_rate)

    def pump(self, last: bool = False) -> None:
        for form, piece in self._queue:
            if form.sample_rate != self._source_rate:
                self._drain()
                self._source_rate = form.sample_rate
                if form.sample_rate != self._rate:
                    self._resamplers = [
                        Resampler(form.sample_rate, self._rate) for _ in self.cutters
                    ]
            if isinstance(piece, int):
                # Whole seconds can go round a resampler without moving its phase.
                seconds = max(0, piece // form.sample_rate - 1)
                self._write(np.zeros((form.channels, piece - seconds * form.sample_rate), np.int16))
                for cutter in self.cutters:
                    cutter.skip(seconds * self._rate)
            else:
                self.latest = form.decode(piece)
                self._write(self.latest)
        self._queue.clear()
        self.waiting = 0
        if last:
            self._drain()

    def _write(self, samples: Pcm) -> None:
        for i, cutter in enumerate(self.cutters):
            cutter.write(self._resamplers[i](samples[i]) if self._resamplers else samples[i])

    def _drain(self) -> None:
        for cutter, resampler in zip(self.cutters, self._resamplers, strict=False):
            cutter.write(resampler(np.zeros(0, np.int16), last=True))
        self._resamplers = []
