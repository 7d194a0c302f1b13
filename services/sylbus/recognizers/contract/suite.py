"""What the rest of Sylbus relies on in a recognizer. It asks for sense, not for accuracy."""

import wave
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pytest

from sylbus.audio.resample import prepare
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.transcript import Syllable, Transcript, Word

SPEECH = Path(__file__).with_name("speech.wav")  # synthetic: Flite's voice "rms"
SAID = "I lost my credit card, and I need a new one."
_SLACK = 0.05  # seconds that a time may be off, for an engine's last frame


def check_transcript(transcript: Transcript, seconds: float, gives_words: bool) -> None:
    tracks: tuple[Sequence[Word | Syllable], ...]
    tracks = (transcript.words, transcript.syllables, transcript.alternative)
    for track in tracks:
        assert all(0 <= t.start <= t.end <= seconds + _SLACK for t in track), "outside the clip"
        assert [t.start for t in track] == sorted(t.start for t in track), "out of order"
        assert all(0 <= t.confidence <= 1 for t in track), "confidence is from 0 to 1"
    for syllable in (*transcript.syllables, *transcript.alternative):
        assert syllable.phones.split(" ") == syllable.phones.split(), 'phones are as "K AA R"'
    if not gives_words:
        assert not transcript.text
        assert not transcript.words
        assert all(syllable.word is None for syllable in transcript.syllables)
        return
    assert transcript.text or not transcript.words, "words need their text"
    assert all(word.text == word.text.lower() for word in transcript.words), "not lower case"
    for syllable in transcript.syllables:
        assert syllable.word in range(len(transcript.words)), "a syllable names its word"
        word = transcript.words[syllable.word or 0]
        assert word.start - _SLACK <= syllable.start <= syllable.end <= word.end + _SLACK


def _alike(a: Transcript, b: Transcript) -> float:
    """Of their phones, from 0 to 1. Engines that dither do not repeat themselves exactly."""
    phones = [" ".join(s.phones for s in transcript.syllables).split() for transcript in (a, b)]
    return SequenceMatcher(None, phones[0], phones[1], autojunk=False).ratio()


def _run(recognizer: Recognizer, *clips: Samples) -> list[Transcript]:
    copies = [clip.copy() for clip in clips]
    transcripts = recognizer.recognize(copies)
    assert len(transcripts) == len(clips), "one transcript for each clip"
    for transcript, clip, copy in zip(transcripts, clips, copies, strict=True):
        assert np.array_equal(clip, copy), "a clip was changed, and may have to be tried again"
        check_transcript(transcript, len(clip) / recognizer.sample_rate, recognizer.gives_words)
    return transcripts


class RecognizerContract:
    """Override the `speech` fixture to test with a clip in another language."""

    @pytest.fixture
    def speech(self, recognizer: Recognizer) -> Samples:
        with wave.open(str(SPEECH)) as file:
            pcm = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            return prepare(pcm, file.getframerate(), recognizer.sample_rate)

    def test_it_describes_itself(self, recognizer: Recognizer) -> None:
        assert isinstance(recognizer, Recognizer)
        assert 4000 <= recognizer.sample_rate <= 384_000
        assert recognizer.batch_size >= 1

    def test_no_clips_give_no_transcripts(self, recognizer: Recognizer) -> None:
        assert recognizer.recognize([]) == []

    def test_speech_gives_timed_syllables(self, recognizer: Recognizer, speech: Samples) -> None:
        [transcript] = _run(recognizer, speech)
        assert transcript.syllables
        assert bool(transcript.words) == recognizer.gives_words
        assert transcript.syllables[-1].end > transcript.syllables[0].start

    def test_odd_clips_are_no_error(self, recognizer: Recognizer, speech: Samples) -> None:
        silence = np.zeros(recognizer.sample_rate, np.float32)
        empty, *_ = _run(recognizer, speech[:0], speech[:1], speech[:200], silence, np.sign(speech))
        assert not empty.syllables

    def test_clips_keep_their_order_and_do_not_mix(
        self, recognizer: Recognizer, speech: Samples
    ) -> None:
        half = speech[: len(speech) // 2]
        alone = [*_run(recognizer, speech), *_run(recognizer, half)]
        first, second, third = _run(recognizer, half, speech, half)
        for transcript, own, other in ((first, 1, 0), (second, 0, 1), (third, 1, 0)):
            assert _alike(transcript, alone[own]) >= max(0.7, _alike(transcript, alone[other]))
