"""Synthetic speech, and ways to save and cut it."""

import subprocess
import tempfile
import wave
from functools import cache

import numpy as np

from sylbus.audio import load
from sylbus.audio.cutter import LEAD_SECONDS, advance, take

TURNS = [  # channel, second, words
    (1, 0.5, "Hello, how can I help you today?"),
    (0, 3.5, "I lost my debit card yesterday."),
    (1, 6.5, "I will cancel that card now."),
    (0, 9.5, "Please send me a new card."),
]


def ffmpeg(*arguments, input=None):
    command = ["ffmpeg", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, input=input or b"", stdout=subprocess.PIPE, check=True).stdout


@cache
def say(words, voice="rms"):
    """8 kHz samples, with no silence at either end."""
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", voice, "-t", words, "-o", file.name], check=True)
        data = ffmpeg("-i", file.name, "-ar", 8000, "-f", "s16le", "-")
    samples = np.frombuffer(data, np.int16)
    loud = np.flatnonzero(np.abs(samples) > 500)
    return samples[loud[0] : loud[-1]]


@cache
def call():
    """Two channels of TURNS over faint hiss; the line drops on the last word."""
    sound = np.random.default_rng(0).normal(0, 20, (2, 8000 * 13)).astype(np.int16)
    for channel, second, words in TURNS:
        speech = say(words, ("rms", "slt")[channel])
        end = int(second * 8000) + len(speech)
        sound[channel, end - len(speech) : end] += speech
    sound = sound[:, : -(-end // 160) * 160]
    sound.flags.writeable = False
    return sound


def raw(samples):
    return np.atleast_2d(samples).T.astype("<i2").tobytes()


def convert(samples, encoding, rate=8000):
    source = ("-f", "s16le", "-ar", 8000, "-ac", len(np.atleast_2d(samples)), "-i", "-")
    return ffmpeg(*source, "-ar", rate, "-f", encoding, "-", input=raw(samples))


def save(path, samples, rate=8000):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(np.atleast_2d(samples)), 2, rate, 0, "NONE", ""))
        file.writeframes(raw(samples))
    return path


def hold_music(seconds, name="macroform-cold_day"):
    return load(f"/usr/share/asterisk/moh/{name}.wav").samples[0, : seconds * 8000]


def drain(feed, last=False):
    feed.pump(last)
    advance(feed.cutters)
    return take(feed.cutters, last)


def spans(clips):
    return sorted((clip.channel, clip.start, clip.end) for clip in clips)


def assert_turns(clips, channels=(0, 1), shift=0.0, within=0.2):
    """One utterance for each of TURNS, at its time."""
    expected = [
        (
            channel,
            second - LEAD_SECONDS,
            second + len(say(words, ("rms", "slt")[channel])) / 8000 + 0.1,
        )
        for channel, second, words in sorted(TURNS)
        if channel in channels
    ]
    found = spans(clips)
    assert [span[0] for span in found] == [span[0] for span in expected], found
    times = np.array(found)[:, 1:] - shift
    np.testing.assert_allclose(times, np.array(expected)[:, 1:], atol=within)


def exactly(clips):
    return sorted((c.channel, c.sequence, c.start, c.end, c.samples.tobytes()) for c in clips)
