"""Conversion and caching, on small checkpoints with random weights."""

import json
import os
import socket
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from sylbus.errors import InputError, UnavailableError
from sylbus.recognizers.whisper import WhisperRecognizer
from sylbus.recognizers.whisper.cache import load_model
from sylbus.recognizers.whisper.checkpoint import Checkpoint
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.mel import log_mel
from sylbus.recognizers.whisper.vocabulary import Vocabulary
from tests.whisper.plain import PlainWhisper

SPECIAL = "endoftext startoftranscript en fr transcribe nocaptions notimestamps 0.00"
CLIP = np.random.default_rng(0).standard_normal(16_000, np.float32) / 10


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYLBUS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "whisper"


def write(folder, *, seed=0, width=128, mels=80, shards=1, dtype=np.float32, prefix="model."):
    """An English-only checkpoint of two encoder blocks and one decoder block."""
    words = [f"Ġw{i}" for i in range(300)]
    shapes = {"decoder.embed_tokens": (308, width), "decoder.embed_positions": (448, width)}
    shapes |= {"encoder.conv1": (width, mels, 3), "encoder.conv2": (width, width, 3)}
    shapes["encoder.embed_positions"] = (1500, width)
    for block in ("encoder.layers.0", "encoder.layers.1", "decoder.layers.0"):
        shapes |= {f"{block}.fc1": (4 * width, width), f"{block}.fc2": (width, 4 * width)}
        shapes[f"{block}.final_layer_norm"] = shapes[f"{block[:7]}.layer_norm"] = (width,)
        for kind in ("self_attn", "encoder_attn")[: 1 + block.startswith("decoder")]:
            shapes |= {f"{block}.{kind}.{x}_proj": (width, width) for x in ("q", "k", "v", "out")}
            shapes[f"{block}.{kind}_layer_norm"] = (width,)
    random, arrays = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        arrays[f"{name}.weight"] = random.standard_normal(shape) / np.prod(shape[1:]) ** 0.5
        if "embed" not in name and "k_proj" not in name:
            arrays[f"{name}.bias"] = random.standard_normal(shape[0]) / 10
    folder.mkdir(exist_ok=True)
    for shard in range(shards):
        name = f"model-0000{shard + 1}-of-0000{shards}" if shards > 1 else "model"
        part = {prefix + key: arrays[key].astype(dtype) for key in list(arrays)[shard::shards]}
        save_file(part, folder / f"{name}.safetensors")
    config = {"model_type": "whisper", "d_model": width, "num_mel_bins": mels, "vocab_size": 308}
    config |= {"encoder_layers": 2, "decoder_layers": 1, "max_source_positions": 1500}
    config |= {f"{side}_attention_heads": width // 64 for side in ("encoder", "decoder")}
    added = {f"<|{name}|>": i for i, name in enumerate(SPECIAL.split(), 300)}
    files = {"config": config, "vocab": {w: i for i, w in enumerate(words)}, "added_tokens": added}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return str(folder)


def start(checkpoint, **env):
    script = "import sys; from sylbus.recognizers.whisper.encoder import Encoder\n"
    script += "try: print(Encoder(sys.argv[1]).fingerprint)\n"
    script += "except Exception as error: sys.exit(f'{type(error).__name__}: {error}')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-c", script, checkpoint], env=os.environ | env, **pipes
    )


@pytest.mark.parametrize(
    "shape",
    [
        {"mels": 128, "shards": 3, "dtype": np.float16},
        {"width": 192, "dtype": ml_dtypes.bfloat16, "prefix": ""},
    ],
)
def test_other_shapes_match_plain_whisper(tmp_path, shape):
    encoder = Encoder(write(tmp_path / "model", **shape))
    mel = log_mel(np.tile(CLIP, 30), encoder.n_mels)[:3000]
    got = encoder.encode_whole(mel)[1][:-1]
    wanted = PlainWhisper(Checkpoint(tmp_path / "model")).encode(mel)[2][:-1]
    assert np.linalg.norm(got - wanted) < 0.05 * np.linalg.norm(wanted)
    assert len(WhisperRecognizer(str(tmp_path / "model")).recognize([CLIP])) == 1


def test_an_english_only_checkpoint_takes_no_language(tmp_path):
    model = load_model(write(tmp_path / "model"))
    assert Vocabulary(model, "en-GB").prompt == [301, 306]
    with pytest.raises(InputError, match="no language 'fr'"):
        Vocabulary(model, "fr")


def test_a_retrained_folder_is_converted_again_and_a_copy_keeps_its_fingerprint(tmp_path):
    first = Encoder(write(tmp_path / "model")).fingerprint
    assert Encoder(write(tmp_path / "copy", shards=2)).fingerprint == first
    assert Encoder(write(tmp_path / "model", seed=1)).fingerprint != first


def test_workers_that_start_together_share_one_conversion(tmp_path, cache):
    folder = write(tmp_path / "model")
    results = [worker.communicate() for worker in [start(folder) for _ in range(3)]]
    assert results == [(f"{Encoder(folder).fingerprint}\n", "")] * 3
    assert len([path for path in cache.iterdir() if path.is_dir()]) == 1


def test_a_cut_off_cache_is_made_again(tmp_path):
    arrays = load_model(write(tmp_path / "model")).folder / "arrays.bin"
    whole = arrays.read_bytes()
    arrays.write_bytes(whole[:9000])
    load_model(str(tmp_path / "model"))
    assert arrays.read_bytes() == whole


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", None, "config.json"),
        ("config.json", '{"model_type": "bert"}', "not a Whisper checkpoint"),
        ("config.json", "[]", "not a Whisper checkpoint"),
        ("model.safetensors", None, "pickled weights are not read"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "not a whole"),
        ("vocab.json", None, "vocab.json"),
    ],
)
def test_a_broken_folder_is_named_and_leaves_nothing(tmp_path, cache, name, content, message):
    folder, path = write(tmp_path / "model"), tmp_path / "model" / name
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        load_model(folder)
    assert not any(path.is_dir() for path in cache.iterdir())


def test_a_cache_that_cannot_be_written_is_named(tmp_path, cache):
    cache.parent.write_text("a file is in the way")
    with pytest.raises(UnavailableError, match="SYLBUS_CACHE_DIR"):
        load_model(write(tmp_path / "model"))


@pytest.mark.parametrize(
    ("checkpoint", "error"),
    [("openai/whisper-base", "UnavailableError: cannot download"), ("./a/b/c", "NotFoundError")],
)
def test_an_unreachable_hub_or_a_missing_folder_gives_one_line(tmp_path, checkpoint, error):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        worker = start(checkpoint, HF_ENDPOINT=hub, HF_HOME=str(tmp_path), NO_PROXY="*")
        [line] = worker.communicate()[1].splitlines()
    assert line.startswith(error)
