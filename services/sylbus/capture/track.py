"""A feed against the clock: sources that fall silent, and sources that are not what they say."""

import time
from collections.abc import Callable

import numpy as np

from sylbus.audio.feed import Feed
from sylbus.audio.timeline import Timeline

# Time is counted in ticks, so that a pause of this process does not look like one of every source.
TICK_SECONDS = 0.064
_SETTLE_TICKS = 3
_GATHER_SECONDS = 0.19  # well under a pause, so that each is seen before it is complete
_HARSH = 9000  # the mean step between samples: speech never reaches it, misread bytes do
_PACE_SECONDS = 10


class Track:
    def __init__(self, feed: Feed, stall: float | None, warn: Callable[[str], None]) -> None:
        """After `stall` seconds without audio, the source is taken to be leaving silence out."""
        self.feed = feed
        self.timeline = Timeline(feed)
        self.quiet = 0  # ticks since audio last came
        self.started = False
        self._stall = round(stall / TICK_SECONDS) if stall else None
        self._warn = warn
        self._opened = time.monotonic() - feed.seconds
        self._reach = self._checked = feed.seconds
        self._pace_unchecked = stall is not None

    @property
    def clock(self) -> float:
        """How far into the call a live source would be."""
        return time.monotonic() - self._opened

    @property
    def due(self) -> bool:
        """Whether to cut the waiting audio now. Letting it gather halves the cost."""
        waiting = self.feed.waiting
        if not waiting or waiting > _GATHER_SECONDS or self.quiet >= _SETTLE_TICKS:
            return bool(waiting)
        return any(cutter.may_close(waiting) for cutter in self.feed.cutters)

    def put(self, data: bytes) -> None:
        """Takes audio without a timestamp. After a stall, the clock places it."""
        if self._stall and self.quiet >= self._stall:
            self.quiet = 0
            form = self.feed.format
            missing = (self.clock - self.feed.seconds) * form.sample_rate - len(data) / form.stride
            self.feed.skip(max(0, round(missing)))
        self.feed.put(data)

    def tick(self) -> None:
        reach = max(self.feed.seconds, self.timeline.newest)
        if reach != self._reach:
            self._reach, self.quiet, self.started = reach, 0, True
            if reach >= self._checked + 0.5:
                self._checked = reach
                self.check_label()
            return
        self.quiet += 1
        if self.quiet == _SETTLE_TICKS:
            self.timeline.settle()
        elif self.quiet == self._stall:
            for cutter in self.feed.cutters:
                cutter.flush()

    def check_label(self) -> None:
        form, sound = self.feed.format, self.feed.latest[0].astype(np.int32)
        if len(sound) > 100 and np.abs(sound[1:] - sound[:-1]).mean() > _HARSH:
            self._warn(f"the audio is loud noise when read as {form.encoding}: check the encoding")
        if self._pace_unchecked and self.clock > _PACE_SECONDS:
            self._pace_unchecked = False
            pace = self._reach / self.clock
            if pace < 0.7 or 1.4 < pace < 6.5:
                self._warn(
                    f"the audio arrives at {pace:.1f} times real time when read as "
                    f"{form.encoding} at {form.sample_rate} Hz: check the rate and channels"
                )
