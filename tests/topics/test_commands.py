import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from sylbus.cli import sylbus
from sylbus.errors import InputError
from sylbus.phonetics import transcript_from_text
from sylbus.recognizers import contract
from sylbus.recognizers.base import Recognizer
from sylbus.topics import Example, TopicModel, decode_examples

DENTAL = Path(__file__).parents[2] / "examples" / "topics.yaml"
SPEECH = Path(contract.__file__).with_name("speech.wav")


def run(*arguments):
    return CliRunner().invoke(sylbus, list(map(str, arguments)), catch_exceptions=False).stdout


def test_train_then_evaluate_the_model(tmp_path, dental):
    trained = json.loads(run("train", DENTAL, "-o", tmp_path / "m", "--json"))
    assert trained["version"] == TopicModel.load(tmp_path / "m").version == dental.version
    assert (
        json.loads(run("evaluate", DENTAL, "--topics", tmp_path / "m", "--json"))["accuracy"] == 1
    )


def test_evaluate_prints_tables_and_writes_a_page(tmp_path):
    output = run("evaluate", DENTAL, "--folds", 2, "--scorer", "ngram", "--report", tmp_path / "r")
    assert "precision" in output and "24 examples, by 2 grouped folds" in output
    assert "prescription" in (tmp_path / "r").read_text()


def test_adding_to_the_starter_model(tmp_path):
    trained = json.loads(run("train", DENTAL, "--base", "starter", "-o", tmp_path / "m", "--json"))
    assert {"lost_card", "emergency"} < set(trained["topics"])


def test_the_examples_are_never_overwritten(tmp_path):
    source = tmp_path / "topics.yaml"
    source.write_text(DENTAL.read_text())
    with pytest.raises(InputError, match="is one of the examples"):
        run("train", source, "-o", source)
    assert source.read_text() == DENTAL.read_text()


def test_a_mistake_is_one_line_and_a_failure(tmp_path):
    (tmp_path / "t.yaml").write_text("a: [one thing, another]\nb: [alone]")
    command = [sys.executable, "-m", "sylbus", "train", tmp_path / "t.yaml", "-o", tmp_path / "m"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "topic 'b' has only one example" in done.stderr


class Stopwatch(Recognizer):
    """Hears one word, as long as the clip."""

    def recognize(self, clips):
        return [transcript_from_text("word", 0, len(clip) / self.sample_rate) for clip in clips]


def test_only_the_stated_part_of_a_recording_is_heard():
    whole, part, text = decode_examples(
        [
            Example("whole", audio=SPEECH),
            Example("part", audio=SPEECH, channel=0, start=0.6, end=1.1),
            Example("text", text="unchanged"),
        ],
        Stopwatch(),
    )
    (word,) = part.transcripts[0].words
    assert (word.start, word.end) == pytest.approx((0.6, 1.1), abs=0.01)
    assert whole.transcripts[-1].words[0].end > 1.2
    assert text == Example("text", text="unchanged")


@pytest.mark.parametrize(("content", "message"), [(None, "no recording at"), (b"text", "bad.wav")])
def test_an_unreadable_recording_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=message):
        decode_examples([Example("x", "a", audio=tmp_path / "bad.wav")], Stopwatch())
