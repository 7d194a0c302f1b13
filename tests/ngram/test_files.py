import gzip
import json
from contextlib import suppress

import kenlm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError, LimitError
from sylbus.ngram import SMOOTHINGS, build_vocabulary, load_model, storage, train
from sylbus.ngram.arpa import read_arpa

# As other tools write it: a preamble, no <unk>, unsorted, and back-offs only where needed.
TINY = """made by another tool
\\data\\
ngram 1=4
ngram 2=3
ngram 3=1

\\1-grams:
-0.6 b -0.2
-0.4 a -0.3
-99 <s> -0.5
-0.7 </s>

\\2-grams:
-0.2 a b -0.05
-0.1 <s> a -0.25
-0.3 b </s>

\\3-grams:
-0.15 <s> a b

\\end\\
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "m.arpa").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_model(tmp_path / "m.arpa")

    return load


@pytest.mark.parametrize("text", [TINY, TINY.replace("\n", "\r\n"), gzip.compress(TINY.encode())])
def test_every_path_through_a_tiny_model(load, text):
    model = load(text)
    assert model.score(["a", "b"]) == pytest.approx(-0.1 - 0.15 - (0.05 + 0.3))
    assert model.score(["a", "a"]) == pytest.approx(-0.1 - (0.25 + 0.3 + 0.4) - (0.3 + 0.7))
    assert model.score(["b"]) == pytest.approx(-(0.5 + 0.6) - 0.3)
    assert model.perplexity([["a", "b"]]) == pytest.approx((10**0.2, 3, 0))
    assert model.perplexity([["z"]]).unknown == 1


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize(("order", "min_count"), [(2, 1), (3, 2), (5, 1)])
def test_kenlm_scores_our_files_the_same(tmp_path, chain_text, smoothing, order, min_count):
    seen = chain_text[:1500]
    model = train(
        seen, order, smoothing, vocabulary=build_vocabulary(seen, 250), min_count=min_count
    )
    model.save(tmp_path / "m.arpa")
    peer = kenlm.Model(str(tmp_path / "m.arpa"))
    theirs = [
        score
        for sentence in chain_text
        for score, _, _ in peer.full_scores(" ".join(t.replace(" ", "_") for t in sentence))
    ]
    ids = model.index.encode(chain_text)
    np.testing.assert_allclose(model.score_ids(ids)[ids != 1], theirs, atol=2e-5)


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.gz", "m.npz"])
@pytest.mark.parametrize("order", [1, 3, 7])
def test_a_model_survives_saving(tmp_path, name, order):
    text = [["K AA R", "100%", "\\end\\"], ["t_h a", "été"]]
    model = train(text, order)
    model.save(tmp_path / name)
    again = load_model(tmp_path / name)
    assert "K AA R" in again.vocabulary
    assert again.perplexity(text) == pytest.approx(model.perplexity(text), rel=1e-5)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"no \\data"),
        (TINY[:-10], "cut short"),
        (TINY.replace("2=3", "2=4"), "declares 4 2-grams but has 3"),
        (TINY.replace("b </s>", "b c"), "'c' is not among"),
        (TINY.replace("b </s>", "a b"), "twice"),
        (TINY.replace("<s> a b", "b a b"), "context"),
        (TINY.replace("-0.7 </s>", "-0.7"), "not a 1-gram"),
        (TINY.replace("-0.7", "nan"), "not a log10"),
        (TINY.replace("-0.7", "x"), "float"),
        (gzip.compress(TINY.encode())[:-20], "ended"),
        (b"PK not a zip", "not an n-gram model"),
    ],
)
def test_a_broken_file_names_its_fault(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@given(st.integers(0, len(TINY)), st.integers(0, 6), st.text("ab\\ \n-0.9", max_size=4))
def test_any_edit_is_read_or_refused(at, cut, inserted):
    with suppress(ValueError):
        model = read_arpa((TINY[:at] + inserted + TINY[at + cut :]).encode())
        assert np.isfinite(model.score(["a", "b", "z"]))


def test_newer_and_damaged_arrays_are_refused(tmp_path):
    path = tmp_path / "m.npz"
    train([["a"]]).save(path)
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"token1": arrays["token1"] + 100})
    with pytest.raises(InputError, match="do not fit"):
        load_model(path)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps({"version": 2}).encode(), "u1")})
    with pytest.raises(InputError, match="upgrade"):
        load_model(path)


def test_an_oversized_file_is_refused(load, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    with pytest.raises(LimitError):
        load(gzip.compress(TINY.encode()))
