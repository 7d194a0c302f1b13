import hashlib
import json
import pickle
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError
from sylbus.topics import TopicModel, train
from sylbus.topics.features import utterance_keys

TEXT = "my tooth hurts\ncan I pay the bill"


def with_header(content, change):
    """The file with another header, and a checksum to match."""
    size = struct.unpack_from("<I", content, 16)[0]
    header = json.loads(content[20 : 20 + size])
    change(header)
    text = json.dumps(header).encode()
    body = text + content[20 + size :]
    return content[:12] + struct.pack("<II", zlib.crc32(body), len(text)) + body


def test_a_saved_model_is_the_same_model(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = TopicModel.load(tmp_path / "model")
    assert loaded.identify(TEXT) == model.identify(TEXT)
    digest = hashlib.sha256((tmp_path / "model").read_bytes()).hexdigest()
    assert loaded.version == model.version == digest[:16]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_the_same_examples_give_the_same_file(phrases, dental):
    assert train(phrases).version == dental.version


def test_keys_never_change_since_stored_models_depend_on_them():
    grams = ("syllables", 2, 2), ("phones", 4, 4), ("marked", 4, 4)
    assert utterance_keys(("K AA R",), grams).tolist() == [
        433739608,
        272428953,
        2230223463,
        2577461073,
        326949953,
        3296123172,
    ]


def test_a_file_holds_no_text_and_no_trace_of_a_card_number():
    def trained(number):
        lost = [f"this is Ms Zabriskie I lost card {number} today", "my card is gone"]
        return train({"lost": lost, "hours": ["when do you open", "are you closed"]}).to_bytes()

    content = trained("4111 1111 1111 1111")
    assert content == trained("5500 0055 5555 5559")
    assert b"abriskie" not in content and b"B R IH" not in content


def test_a_newer_file_says_so(dental):
    content = dental.to_bytes()
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        TopicModel.from_bytes(content[:8] + struct.pack("<I", 2) + content[12:])


@pytest.mark.parametrize("content", [b"", b"topics: []", pickle.dumps({"a": 1}) * 5])
def test_another_kind_of_file_is_named(content, tmp_path):
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(InputError, match="odd: this is not a Sylbus topic model"):
        TopicModel.load(tmp_path / "odd")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_cut_or_changed_byte_is_noticed(dental, place, cut):
    content = bytearray(dental.to_bytes())
    at = int(place**8 * len(content))
    content[at] ^= 0x10
    with pytest.raises(InputError):
        TopicModel.from_bytes(bytes(content[:at] if cut else content))


ODD = st.sampled_from([None, -1, 0, 1e308, float("nan"), "x", [], [[]], {}, ["a", "a"], [0] * 6])
FIELDS = ["scorer", "columns", "examples", "grams", "floor", "repeats", "small_talk", "calibration"]


@given(st.sampled_from([*FIELDS, "unit", "longest", "sharpness", "known"]), ODD)
def test_a_made_up_header_is_refused_or_harmless(dental, field, value):
    def change(header):
        (header if field in FIELDS else header["calibration"])[field] = value

    with suppress(InputError):
        model = TopicModel.from_bytes(with_header(dental.to_bytes(), change))
        assert np.sum(list(model.identify(TEXT).values())) == pytest.approx(1)
