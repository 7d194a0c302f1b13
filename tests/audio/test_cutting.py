import gc
import io
import itertools
import random
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sylbus.audio import RawFormat, cut_file, vad
from sylbus.audio.cutter import Mark, advance
from sylbus.audio.feed import Feed
from sylbus.audio.keypad import erase_keys
from sylbus.audio.timeline import Timeline
from tests.audio.sounds import assert_turns, call, convert, drain, exactly, hold_music, raw, say

MONO = RawFormat()
STORY = "and then we walked along the river to the old bridge where the market used to be"


def cut(samples):
    return list(cut_file(io.BytesIO(raw(samples)), RawFormat(channels=len(np.atleast_2d(samples)))))


@cache
def long_call(rate):
    """A call with a monologue and some digital silence, and its clips when taken whole."""
    story = np.tile(say(STORY), 3)
    sound = np.hstack([call(), np.zeros((2, 20000)), [story, story * 0], call()])
    data, form = convert(sound, "s16le", rate), RawFormat("s16le", rate, 2)
    feed = Feed(form, [Mark(), Mark()])
    feed.put(data)
    return data, form, exactly(drain(feed, last=True))


def test_turns_are_found_and_the_last_words_kept():
    clips = cut(call())
    assert_turns(clips)
    assert clips[-1].end == call().shape[1] / 8000
    for clip in clips:
        sound = call()[clip.channel, round(clip.start * 8000) : round(clip.end * 8000)]
        np.testing.assert_array_equal(clip.samples, sound)


def test_the_end_of_an_utterance_is_foreseen_and_little_else():
    feed, foreseen, closed = Feed(MONO, [Mark()]), [], []
    [cutter], sound = feed.cutters, np.pad(call()[0], (0, 8000))
    for step, start in enumerate(range(0, len(sound), 160)):
        feed.put(raw(sound[start : start + 160]))
        foreseen += [step] * cutter.may_close(feed.waiting)
        closed += [step] * len(drain(feed))
    assert foreseen == closed != []


def test_a_monologue_is_cut_at_its_quietest_point_and_loses_nothing():
    story = np.tile(say(STORY), 6)
    clips = cut(np.hstack([story[:56000], np.zeros(1800), story[56000:]]))
    assert 7 < clips[0].end < 7.225
    assert all(clip.end - clip.start <= 10 for clip in clips)
    assert sum(len(clip.samples) for clip in clips) == len(story) + 1800
    assert [clip.sequence for clip in clips] == list(range(len(clips)))


@settings(max_examples=8)
@given(st.sampled_from([8000, 44100]), st.lists(st.integers(2001, 90000), min_size=1), st.data())
def test_neither_pieces_nor_a_restart_change_the_cuts(rate, sizes, draw):
    data, form, expected = long_call(rate)
    crash = draw.draw(st.integers(1, 99)) * len(data) // 100
    feed, clips, place, sizes = Feed(form, [Mark(), Mark()]), [], 0, itertools.cycle(sizes)
    while place < len(data):
        feed.put(data[place : (place := place + next(sizes))])
        clips += drain(feed)
        if place > crash:
            marks = [cutter.mark for cutter in feed.cutters]
            second = min(mark.replay_from for mark in marks)
            assert feed.seconds - second < 20
            feed = Feed(form, marks, start=second)
            place, crash = second * rate * form.stride, float("inf")
    assert exactly(clips + drain(feed, last=True)) == expected


def test_streams_in_one_batch_do_not_affect_each_other():
    sounds = [call()[0], call()[1], np.zeros(90000), hold_music(12), call()[0] * (call()[0] > 99)]
    feeds = [Feed(MONO, [Mark()]) for _ in sounds]
    for step in range(200):
        for i, (feed, sound) in enumerate(zip(feeds, sounds, strict=True)):
            feed.put(raw(sound[step * (500 + 99 * i) : (step + 1) * (500 + 99 * i)]))
            feed.pump()
        advance(feed.cutters[0] for feed in feeds)
    for feed, sound in zip(feeds, sounds, strict=True):
        assert exactly(drain(feed, last=True)) == exactly(cut(sound))


def test_hold_music_noise_and_tones_give_no_utterance():
    time = np.arange(80000) / 8000
    ringing = (
        6000 * (np.sin(2 * np.pi * 440 * time) + np.sin(2 * np.pi * 480 * time)) * (time % 6 < 2)
    )
    noise = np.random.default_rng(1).normal(0, 2000, 80000)
    assert cut(np.hstack([hold_music(120), ringing, noise])) == []


@pytest.mark.parametrize(
    "encoding, idle",
    [("mulaw", b"\xff"), ("alaw", b"\xd5"), ("s16le", b"\0"), ("mulaw", b"\xfc\x7c")],
)
def test_an_idle_line_never_reaches_the_model(encoding, idle, monkeypatch):
    monkeypatch.setattr(vad, "model", None)
    assert list(cut_file(io.BytesIO(idle * 800_000), RawFormat(encoding))) == []


@pytest.mark.parametrize("rate", [8000, 22050])
def test_a_gap_of_hours_takes_no_memory_and_shifts_nothing(rate):
    feed, data = Feed(RawFormat("s16le", rate, 2), [Mark(), Mark()]), convert(call(), "s16le", rate)
    feed.put(data)
    tracemalloc.start()
    feed.skip(7200 * rate - len(data) // 4)
    first = drain(feed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    feed.put(data)
    assert_turns(first)
    assert_turns(drain(feed, last=True), shift=7200)
    assert peak < 1e7


def test_a_long_call_stays_flat_in_memory():
    feed, frames, sizes = Feed(RawFormat(channels=2), [Mark(), Mark()]), raw(call()), []
    tracemalloc.start()
    for _ in range(30):
        for place in range(0, len(frames), 32_000):
            feed.put(frames[place : place + 32_000])
            drain(feed)
        sys._clear_type_cache()  # or Python's own caches and free lists count
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(sizes[-5:]) < max(sizes[5:10]) + 10_000


def test_muted_sound_is_dropped_and_later_times_hold():
    feed = Feed(MONO, [Mark()])
    feed.muted = True
    feed.put(raw(call()[0, :56000]))
    feed.muted = False
    feed.put(raw(call()[0, 56000:]))
    (clip,) = drain(feed, last=True)
    assert clip.start == pytest.approx(9.3, abs=0.15)


def packets(sound):
    return [(i / 8000, raw(sound[i : i + 160])) for i in range(0, len(sound), 160)]


def play(arrivals):
    timeline = Timeline(Feed(MONO, [Mark()]))
    for at, data in arrivals:
        timeline.place(at, MONO, data)
    timeline.settle()
    return drain(timeline.feed, last=True)


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_reordering_and_repeats_change_nothing(seed):
    chance = random.Random(seed)
    arrivals = packets(call()[0])
    arrivals += chance.sample(arrivals, 50)
    arrivals.sort(key=lambda packet: packet[0] + chance.uniform(0, 0.15))
    assert exactly(play(arrivals)) == exactly(cut(call()[0]))


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_loss_shifts_nothing(seed):
    chance = random.Random(seed)
    assert_turns(play(p for p in packets(call()[0]) if chance.random() > 0.15), channels=[0])


def test_wobbling_timestamps_do_not_chop_the_sound():
    chance = random.Random(0)
    arrivals = [(at + chance.uniform(0, 0.006), data) for at, data in packets(call()[0])]
    assert exactly(play(arrivals)) == exactly(cut(call()[0]))


def key(row, column, seconds, rate=8000):
    phase = 2 * np.pi * np.arange(int(seconds * rate)) / rate
    return 5000 * np.sin(row * phase) + 7000 * np.sin(column * phase)


@given(
    st.sampled_from([697, 770, 852, 941]),
    st.sampled_from([1209, 1336, 1477, 1633]),
    st.floats(0.985, 1.015),
    st.integers(400, 600),
    st.sampled_from([8000, 16000]),
)
def test_every_key_is_erased(row, column, tuning, offset, rate):
    sound = np.pad(key(row * tuning, column * tuning, 0.04, rate), offset).astype(np.int16)
    erase_keys(sound, rate)
    assert not sound.any()


def test_keys_pressed_within_an_utterance_do_not_leave_with_it():
    words = say("my card number is")
    (clip,) = cut(np.hstack([words, key(770, 1336, 0.1), words]))
    assert not clip.samples[len(words) : len(words) + 800].any()
    np.testing.assert_array_equal(clip.samples[: len(words) - 300], words[:-300])
