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
from sylbus.topics import Example, TopicModel, decode_examples, starter_model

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


def test_inputs_may_share_file_names_and_spell_a_topic_differently(tmp_path):
    for year, name in (("2025", "Lost card"), ("2026", "lost_card")):
        (tmp_path / year).mkdir()
        (tmp_path / year / "calls.csv").write_text(
            f"topic,text\n{name},my card is gone\n{name},it was stolen\n"
            "hours,when do you open\nhours,are you closed on Sunday\n"
        )
    inputs = sorted(tmp_path.glob("*/calls.csv"))
    trained = json.loads(run("train", *inputs, "-o", tmp_path / "m", "--json"))
    assert trained["examples"] == {"Lost card": 4, "hours": 4}
    with pytest.raises(InputError, match="two examples have the id"):
        run("train", inputs[0], inputs[0], "-o", tmp_path / "m")


def test_a_models_topic_is_known_however_it_is_spelled(tmp_path):
    path = tmp_path / "calls.csv"
    path.write_text("topic,text\nLost Card,I lost my debit card yesterday\n")
    assert json.loads(run("evaluate", path, "--topics", "starter", "--json"))["accuracy"] == 1
    trained = json.loads(run("train", path, "--base", "starter", "-o", tmp_path / "m", "--json"))
    assert tuple(trained["topics"]) == starter_model().topics


def test_a_base_model_takes_no_other_ngrams(tmp_path):
    with pytest.raises(InputError, match="keeps its n-grams"):
        run("train", DENTAL, "--base", "starter", "--unit", "phones", "-o", tmp_path / "m")


def test_the_examples_are_never_overwritten(tmp_path):
    source = tmp_path / "topics.yaml"
    source.write_text(DENTAL.read_text())
    with pytest.raises(InputError, match="is one of the examples"):
        run("train", source, "-o", source)
    assert source.read_text() == DENTAL.read_text()
    (text := tmp_path / "calls" / "billing" / "1.txt").parent.mkdir(parents=True)
    text.write_text("my bill")
    for inputs in ([tmp_path / "calls"], [source, tmp_path / "calls"]):
        with pytest.raises(InputError, match="is one of the examples"):
            run("train", *inputs, "-o", text)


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


def test_a_channel_that_the_recording_lacks_is_named():
    with pytest.raises(InputError, match=r"example x: .* has no channel 1; they count from 0"):
        decode_examples([Example("x", "a", audio=SPEECH, channel=1)], Stopwatch())


@pytest.mark.parametrize(("content", "message"), [(None, "no recording at"), (b"text", "bad.wav")])
def test_an_unreadable_recording_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=message):
        decode_examples([Example("x", "a", audio=tmp_path / "bad.wav")], Stopwatch())
