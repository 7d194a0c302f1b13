"""The `syllable` recognizer with its shipped models, on synthetic and real speech."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from safetensors.numpy import save_file

from benchmarks import speech
from sylbus.errors import InputError
from sylbus.ngram import tokenize, train
from sylbus.recognizers.contract import RecognizerContract
from sylbus.recognizers.contract.suite import SAID, SPEECH
from sylbus.recognizers.registry import load_recognizer
from sylbus.recognizers.syllable import SyllableRecognizer
from sylbus.recognizers.syllable.adapted import AdaptedEncoder
from sylbus.recognizers.syllable.align import align
from sylbus.recognizers.syllable.head import DATA, FORMAT, Head, load_head
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.mel import log_mel
from tests.whisper.sounds import sounds


@pytest.fixture(scope="module")
def recognizer():
    with load_recognizer("syllable") as loaded:
        yield loaded


@pytest.fixture(scope="module")
def clip():
    samples, rate = soundfile.read(SPEECH, dtype="float32")
    return soxr.resample(samples, rate, 16_000)


def accuracy(transcript, text=SAID):
    return speech.phone_accuracy([speech.Clip(None, text, {})], [transcript])


class TestContract(RecognizerContract):
    pass


def test_it_hears_a_telephone_line_at_any_loudness(recognizer, clip):
    line = speech.telephone(clip)
    assert min(map(accuracy, recognizer.recognize([clip, line, line / 100]))) > 0.85


def test_times_follow_the_sound_through_a_long_clip(recognizer, clip):
    period = np.pad(clip, (16_000, 7 * 16_000 - len(clip)))
    [alone], [long] = recognizer.recognize([clip]), recognizer.recognize([np.tile(period, 5)])
    assert accuracy(long, f"{SAID} " * 5) > 0.85
    [start] = [s.start for s in alone.syllables if s.phones == "K AA R D"]
    starts = [s.start for s in long.syllables if s.phones == "K AA R D"]
    assert starts == pytest.approx([start + 1 + 8 * i for i in range(5)], abs=0.08)


def test_tones_and_noise_are_hardly_ever_syllables(recognizer):
    heard = recognizer.recognize(list(sounds(0, 3).values()))
    assert sum(len(transcript.syllables) for transcript in heard) <= 2


def test_samples_that_are_not_numbers_do_no_harm(recognizer, clip):
    broken = clip.copy()
    broken[[100, 101]] = np.nan
    assert accuracy(recognizer.recognize([broken])[0]) > 0.85


def test_threads_change_nothing(recognizer, clip):
    clips = [clip, clip[:20_000], clip[8000:], clip]
    with SyllableRecognizer(threads=2) as threaded:
        assert threaded.recognize(clips) == recognizer.recognize(clips)


def test_a_users_own_trigram_sets_the_vocabulary(clip, tmp_path):
    text = [tokenize(line, "syllables") for line in ("I need a new card", "I lost my one and")]
    train(text, 3, "witten-bell").save(tmp_path / "own.arpa")
    [transcript] = load_recognizer(f"syllable:{tmp_path / 'own.arpa'}").recognize([clip])
    assert {"K AA R D"} < {s.phones for s in transcript.syllables} <= {*text[0], *text[1]}


def test_the_head_for_whisper_tells_what_was_said_from_what_was_not(clip):
    encoder = Encoder()
    head = load_head(encoder.fingerprint)
    log_probs = head.log_probs([x.frames() for x in encoder.encode(log_mel(clip), head.layers)])
    assert np.exp(log_probs).sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert align(log_probs, tokenize(SAID, "phones")).fit > -0.5
    assert align(log_probs, tokenize("Thanks for watching!", "phones")).fit < -5
    assert load_head("0" * 16) is None


def test_adapters_add_their_product_to_each_matrix():
    rng, plain, adapted = np.random.default_rng(0), Encoder(depth=1), AdaptedEncoder(depth=1)
    factors = [
        (rng.normal(0, 0.1, (outputs, 8)).astype("f"), rng.normal(0, 0.1, (8, inputs)).astype("f"))
        for outputs, inputs in ((1536, 512), (512, 512), (2048, 512), (512, 2048))
    ]
    adapted.adapt(factors)
    for i in (1, 3):  # those without a normalization before them
        left, right = factors[i]
        x = rng.normal(size=(4, right.shape[1])).astype("f")
        change, expected = adapted._blocks[0][i](x) - plain._blocks[0][i](x), x @ (left @ right).T
        assert np.linalg.norm(change - expected) < 0.1 * np.linalg.norm(expected)


def test_a_newer_head_is_refused(tmp_path):
    save_file({}, tmp_path / "head", {"sylbus": json.dumps({"format": FORMAT + 1})})
    with pytest.raises(InputError, match="newer"):
        Head(tmp_path / "head")


def test_the_shipped_models_fit_in_15_megabytes():
    assert sum(path.stat().st_size for path in DATA.iterdir()) < 15_000_000


@pytest.mark.parametrize("module", ["syllable.head", "whisper"])
def test_either_package_can_be_imported_first(module):
    subprocess.run([sys.executable, "-c", f"import sylbus.recognizers.{module}"], check=True)


def test_real_calls(recognizer, data):
    clips = speech.load(data, "calls")
    assert speech.phone_accuracy(clips, recognizer.recognize([c.samples for c in clips])) > 0.78


def test_quiet_ends_are_skipped_and_times_still_count_them(recognizer, clip):
    plain, padded = recognizer.recognize([clip, np.pad(clip, (48_000, 32_000))])
    assert [s.phones for s in padded.syllables] == [s.phones for s in plain.syllables] != []
    starts = [s.start + 3 for s in plain.syllables]
    assert [s.start for s in padded.syllables] == pytest.approx(starts, abs=0.07)
