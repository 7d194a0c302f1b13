"""Sources without timestamps, against a clock that the test moves."""

import numpy as np
import pytest

from sylbus.audio import RawFormat
from sylbus.audio.cutter import TAIL_SECONDS, Mark, advance, take
from sylbus.audio.feed import Feed
from sylbus.capture.track import TICK_SECONDS, Track
from tests.audio.sounds import assert_turns, call, convert, raw
from tests.capture.senders import pieces


class Line(Track):
    clock = 0.0

    def __init__(self):
        self.warnings, self.clips, self.waits, self.cuts = [], [], [], 0
        super().__init__(Feed(RawFormat(), [Mark()]), 2.0, self.warnings.append)

    def play(self, frames):
        for frame in frames:
            self.clock += TICK_SECONDS
            if frame:
                self.put(frame)
            if self.due:
                self.feed.pump()
                self.cuts += 1
            self.tick()
            advance(self.feed.cutters)
            for clip in take(self.feed.cutters):
                self.clips.append(clip)
                self.waits.append(self.clock - clip.end)


def test_audio_gathers_but_no_utterance_waits_for_that():
    line, frames = Line(), pieces(raw(np.pad(call()[0], (0, 8000))), 1024)
    line.play(frames)
    assert_turns(line.clips, channels=[0])
    assert line.cuts < len(frames) / 2
    assert max(line.waits) + TAIL_SECONDS < 0.352 + TICK_SECONDS


def test_silence_that_is_left_out_ends_the_utterance_and_keeps_later_times():
    line, frames = Line(), pieces(raw(call()[0]), 1024)
    line.play(frames + [None] * 40)
    assert_turns(line.clips, channels=[0])
    line.play([None] * (1000 - 40 - len(frames)) + frames + [None] * 40)
    assert_turns(line.clips[2:], channels=[0], shift=64)
    assert line.warnings == []


@pytest.mark.parametrize("rate, pace", [(16000, "2.0"), (4000, "0.5")])
def test_a_wrong_rate_is_named(rate, pace):
    line = Line()
    line.play(pieces(convert(call()[0], "s16le", rate), round(2 * rate * TICK_SECONDS)))
    (warning,) = line.warnings
    assert f"{pace} times real time" in warning
