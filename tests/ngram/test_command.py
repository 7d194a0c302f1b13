import json

import pytest
from click.testing import CliRunner

from sylbus.cli.ngram import lm
from sylbus.errors import InputError


def run(*arguments):
    result = CliRunner().invoke(lm, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "calls.txt").write_text("I lost my card.\n\nCancel 2 cards\n")
    return path


@pytest.mark.parametrize(("unit", "tokens"), [("words", 7), ("syllables", 8), ("phones", 24)])
def test_train_convert_and_measure(tmp_path, text, unit, tokens):
    arpa, compact = tmp_path / "m.arpa", tmp_path / "m.npz"
    assert json.loads(run("train", text, "-o", arpa, "--unit", unit, "--json"))["tokens"] == tokens
    run("convert", arpa, compact)
    first, second = (json.loads(run("perplexity", m, text, "--json")) for m in (arpa, compact))
    assert first == second
    assert (first["unit"], first["tokens"], first["unknown"]) == (unit, tokens + 2, 0)
    assert 1 < first["perplexity"] < 3


def test_a_manifest_and_a_vocabulary_cut(tmp_path):
    (manifest := tmp_path / "m.jsonl").write_text('{"text": "card card\\nlost"}\n')
    run("train", manifest, "-o", tmp_path / "m.arpa", "--vocabulary-size", 1)
    assert "\tK_AA_R_D K_AA_R_D\t" in (tmp_path / "m.arpa").read_text()
    assert json.loads(run("perplexity", tmp_path / "m.arpa", manifest, "--json"))["unknown"] == 1


def test_mistakes_lose_nothing(tmp_path, text):
    with pytest.raises(InputError, match="one of the texts"):
        run("train", text, "-o", text)
    with pytest.raises(InputError, match="cannot write"):
        run("train", text, "-o", tmp_path / "absent" / "m.arpa")
    with pytest.raises(InputError, match="not an n-gram model"):
        run("perplexity", text, text)
    assert text.read_text().startswith("I lost")


def test_texts_beside_a_subfolder_are_read_too(tmp_path, text):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "more.txt").write_text("one more")
    trained = run("train", tmp_path, "-o", tmp_path / "m.arpa", "--unit", "words", "--json")
    assert json.loads(trained)["tokens"] == 9
