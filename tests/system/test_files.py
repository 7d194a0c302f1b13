"""`transcribe` and `identify`, from the command line and from Python."""

import json
import shutil
import subprocess
import sys

import pytest

import sylbus
from sylbus.demo import CALLS
from sylbus.errors import InputError
from sylbus.recognizers.registry import load_recognizer
from tests.stack import Stack

CARD = next(path for path in CALLS if path.stem == "missing-card")


@pytest.fixture
def run(tmp_path):
    return Stack(tmp_path).run


def test_transcribe_reports_each_bad_file_and_goes_on(run, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("not audio")
    bad = [tmp_path / name for name in ("missing.wav", "empty.wav", "notes.wav")]
    result = run("transcribe", "--json", "--mask", bad[0], CARD, *bad[1:])
    assert result.returncode == 1
    errors = result.stderr.splitlines()
    assert [path.name in line for path, line in zip(bad, errors, strict=True)] == [True] * 3
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert {(line["call"], line["channel"]) for line in lines} == {(CARD.stem, 0), (CARD.stem, 1)}
    caller = " ".join(line["text"] for line in lines if line["channel"] == 0)
    assert "debit card" in caller and "#" in caller
    for line in lines:
        for s in line["syllables"]:
            assert line["start"] <= s["start"] <= s["end"] <= line["end"] + 0.001
    assert "K AA R D" in [s["phones"] for line in lines for s in line["syllables"]]


def test_python_keeps_files_of_one_name_apart(tmp_path):
    copy = shutil.copy(CARD, tmp_path)
    with load_recognizer("syllable") as recognizer:
        found = list(sylbus.identify([CARD, copy], recognizer=recognizer))
        heard = list(sylbus.transcribe(CARD, recognizer))
    assert [(f.call, f.topic) for f in found] == [
        ("missing-card", "lost_card"),
        ("missing-card-2", "lost_card"),
    ]
    assert found[0].utterances == len(heard)


def test_identify_takes_text_and_manifests_and_needs_no_recognizer_for_them(run, tmp_path):
    (tmp_path / "note.txt").write_text("Hello.\nWhat is the balance of my checking account?\n")
    (tmp_path / "rows.csv").write_text("ID;Text\na;I want to cancel my subscription\nb;uh-huh\n")
    inputs = [tmp_path / name for name in ("note.txt", "gone.txt", "rows.csv")]
    result = run("identify", "--json", "--recognizer", "nothing", *inputs)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(f["call"], f["topic"]) for f in found] == [
        ("note", "balance"),
        ("a", "cancellation"),
        ("b", "other"),
    ]
    assert sum(found[0]["posteriors"].values()) == pytest.approx(1)
    assert result.returncode == 1 and "gone.txt" in result.stderr


def test_python_raises_on_a_bad_file(tmp_path):
    with pytest.raises(InputError, match=r"missing\.wav"):
        list(sylbus.transcribe(tmp_path / "missing.wav"))


def test_help_imports_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sylbus", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "grpc", "pydantic", "redis", "rich", "numba", "av"}
