"""With the default checkpoint, which the first run downloads."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from benchmarks import speech as sets
from sylbus.audio.resample import prepare
from sylbus.errors import InputError
from sylbus.phonetics import spoken_words
from sylbus.recognizers.contract import RecognizerContract
from sylbus.recognizers.contract.suite import SAID, SPEECH, check_transcript
from sylbus.recognizers.whisper import WhisperRecognizer, padding
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT
from sylbus.recognizers.whisper.checkpoint import Checkpoint, download
from sylbus.recognizers.whisper.decoder import Decoder
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.mel import log_mel
from sylbus.recognizers.whisper.pieces import LONGEST_SECONDS, split
from sylbus.recognizers.whisper.wording import before_loop
from sylbus.transcript import Transcript
from tests.whisper.plain import PlainWhisper
from tests.whisper.sounds import RATE, sounds

WORDS = spoken_words(SAID)


@pytest.fixture(scope="module")
def recognizer():
    return WhisperRecognizer()


@pytest.fixture(scope="module")
def headless():
    recognizer = WhisperRecognizer()
    recognizer._head = None  # as with any other checkpoint
    return recognizer


@pytest.fixture(params=["recognizer", "headless"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def clip():
    return prepare(*soundfile.read(SPEECH, dtype="int16"), RATE)


def words(transcript):
    return [word.text for word in transcript.words]


class TestContract(RecognizerContract):
    pass


def test_speech_is_heard_at_any_loudness(recognizer, clip):
    for transcript in recognizer.recognize([clip, clip / 300, clip * 32768]):
        assert words(transcript) == WORDS
        assert [s.phones for s in transcript.syllables[:2]] == ["AY", "L AO S T"]


def test_cached_padding_agrees_with_plain_whisper(clip, monkeypatch):
    encoder, mel = Encoder(), log_mel(clip)
    plain, decoder = (
        PlainWhisper(Checkpoint(download(DEFAULT_CHECKPOINT))),
        Decoder(encoder.model, "en"),
    )
    [encoded], wanted = encoder.encode(mel, [6]), plain.encode(mel)[6]
    assert len(encoded.frames()) == len(mel) // 2 > 1.3 * len(encoded.rows)
    # Frame by frame, it agrees only without the two departures that are meant.
    monkeypatch.setattr(encoder, "_limits", {})
    monkeypatch.setitem(padding._WEIGHT, "encoder", 1)
    got = encoder.encode(mel, [6])[0].rows
    errors = np.linalg.norm(got - wanted[: len(got)], axis=1) / np.linalg.norm(got, axis=1)
    assert np.median(errors) < 0.15
    [hypothesis] = decoder.decode([encoded])
    logits = plain.logits(wanted, decoder.vocabulary.prompt + hypothesis.tokens)[3:]
    chosen = softmax(logits, axis=1)[
        range(len(logits)), [*hypothesis.tokens, decoder.vocabulary.end]
    ]
    assert chosen[:-1] == pytest.approx(hypothesis.probabilities, abs=0.25)
    assert chosen[-1] > 0.5


@pytest.mark.parametrize("bands", [80, 128])
def test_the_spectrogram_is_whispers_but_for_loudness(clip, bands):
    peer = pytest.importorskip("faster_whisper.feature_extractor")
    got = log_mel(clip, bands)
    wanted = peer.FeatureExtractor(bands)(np.pad(clip, (0, RATE))).T[: len(got)]
    assert np.abs((got - got.max()) - (wanted - wanted.max()))[2:].max() < 1e-3


def test_samples_that_are_not_numbers_are_ignored(recognizer, clip):
    broken = clip.copy()
    broken[[100, 9000]] = np.nan, np.inf
    assert words(recognizer.recognize([broken])[0]) == WORDS


def test_neighbours_and_threads_change_nothing(recognizer, clip):
    clips = [clip[: n * 4000] for n in range(1, 8)] + [clip, clip[::-1], sounds(0, 1)["keypad"]]
    alone = [recognizer.recognize([each])[0] for each in clips]
    assert recognizer.recognize(clips) == alone
    assert WhisperRecognizer(threads=3).recognize(clips[::-1]) == alone[::-1]


def test_doubtful_words_that_the_head_did_not_hear_are_dropped(recognizer, clip):
    mel = log_mel(clip)
    [hypothesis] = recognizer._decoder.decode(recognizer._encoder.encode(mel, [6]))
    blank = np.log(np.tile(np.float32([0.961] + [0.001] * 39), (len(mel) // 2, 1)))
    assert words(recognizer._finish(hypothesis, mel, blank, 3)) == WORDS
    hypothesis.no_speech = 0.3
    assert recognizer._finish(hypothesis, mel, blank, 3) == Transcript()


def test_the_head_gives_a_second_opinion(recognizer, clip):
    [transcript] = recognizer.recognize([clip])
    said, heard = (
        " ".join(syllable.phones for syllable in track).split()
        for track in (transcript.syllables, transcript.alternative)
    )
    assert sets.accuracy([said], [heard]) > 0.7


def test_times_follow_the_speech(either, clip):
    quiet = np.zeros(2 * RATE, np.float32)
    [transcript] = either.recognize([np.concatenate([quiet, clip, quiet])])
    assert words(transcript) == WORDS
    assert transcript.words[0].start == pytest.approx(2.2, abs=0.25)
    assert transcript.words[-1].end == pytest.approx(1.8 + len(clip) / RATE, abs=0.3)


@pytest.mark.parametrize("seconds", [0.8, 3])
def test_noise_and_tones_give_nothing(either, seconds):
    made = sounds(7, seconds)
    transcripts = dict(zip(made, either.recognize(list(made.values())), strict=True))
    assert transcripts == dict.fromkeys(made, Transcript())


def test_hold_music_gives_nothing(recognizer):
    paths = sorted(Path("/usr/share/asterisk/moh").glob("*.wav"))
    if not paths:
        pytest.skip("Debian's asterisk-moh-opsound-wav is not installed")
    clips = [prepare(*soundfile.read(p, 32_000, 400_000, dtype="int16"), RATE) for p in paths]
    assert recognizer.recognize(clips) == [Transcript()] * len(clips)


def test_a_clip_longer_than_whispers_window_is_heard_to_its_end(recognizer, data):
    clips = sets.load(data, "librispeech")[:4]
    whole = sets.Clip(
        np.concatenate([c.samples for c in clips]), " ".join(c.text for c in clips), {}
    )
    [transcript] = recognizer.recognize([whole.samples])
    assert transcript.words[-1].end > 31
    assert sets.phone_accuracy([whole], [transcript]) > 0.85
    check_transcript(transcript, len(whole.samples) / RATE, gives_words=True)


def test_calls_are_transcribed_accurately(recognizer, data):
    clips = sets.load(data, "calls")[::3]
    assert sets.phone_accuracy(clips, recognizer.recognize([c.samples for c in clips])) > 0.85


def test_another_language_scores_the_whole_vocabulary(clip):
    [transcript] = WhisperRecognizer(language="fr-CA").recognize([clip])
    assert transcript.words
    assert not transcript.alternative  # the head knows English phones alone
    with pytest.raises(InputError, match="no language 'translate'"):
        WhisperRecognizer(language="translate")


def test_a_cached_model_needs_no_hub_and_no_framework(recognizer):
    script = (
        "import sys; from sylbus.recognizers.whisper import WhisperRecognizer; WhisperRecognizer();"
        "print({'huggingface_hub', 'torch', 'transformers', 'ctranslate2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@given(st.lists(st.integers(0, 99), unique=True, min_size=1, max_size=12), st.integers(0, 11))
def test_a_loop_is_kept_once(tokens, start):
    loop = tokens[start % len(tokens) :]
    assert before_loop([*tokens, *loop * 4, loop[0]]) == len(tokens)
    assert before_loop(tokens) == len(tokens)


@settings(max_examples=25)
@given(st.integers(800, 70 * RATE) | st.integers(-2, 2).map(lambda n: LONGEST_SECONDS * RATE + n))
def test_pieces_cover_the_clip(length):
    clip = np.random.default_rng(0).random(length, np.float32)
    pieces = split(clip)
    assert np.array_equal(np.concatenate([piece for _, piece in pieces]), clip)
    for offset, piece in pieces:
        assert len(piece) <= LONGEST_SECONDS * RATE
        assert np.array_equal(piece, clip[round(offset * RATE) :][: len(piece)])
