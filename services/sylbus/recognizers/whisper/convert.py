"""Turns a checkpoint into quantized layers, and encodes the padding that every clip reuses."""

import hashlib
import re
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError
from sylbus.progress import track
from sylbus.recognizers.whisper.checkpoint import Checkpoint
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.kernels import HEAD, Floats, normalize
from sylbus.recognizers.whisper.layers import pack
from sylbus.recognizers.whisper.mel import log_mel
from sylbus.recognizers.whisper.model import ModelWriter
from sylbus.recognizers.whisper.padding import CACHED, FRAMES, attention, sample
from sylbus.recognizers.whisper.tiles import BLOCK

REFERENCE = Path(__file__).with_name("reference.wav")
# Tokens that describe sounds or lay out subtitles. The bytes are how musical notes begin.
_MARK = re.compile(rb'[][(){}<>*_|~^\\"]|\xe2\x99|\xc2\xb6|^ -$|--')
_LATIN = re.compile(r"[ -\u017f\u2019€♪♫]+")


def convert(source: Checkpoint, folder: Path) -> None:
    config, writer = source.config, ModelWriter(folder)
    heads = {config[f"{side}_attention_heads"] * HEAD for side in ("encoder", "decoder")}
    if heads != {config["d_model"]} or config["max_source_positions"] != FRAMES:
        raise InputError(f"{source.folder} does not have the shape of a Whisper model")
    for fact in ("d_model", "num_mel_bins", "encoder_layers", "decoder_layers", "vocab_size"):
        writer.facts[fact] = config[fact]
    steps = 4 + config["encoder_layers"] + config["decoder_layers"]
    for _ in track(_Converter(source, writer).steps(), "Converting Whisper (once)", steps):
        pass
    writer.finish()


class _Converter:
    def __init__(self, source: Checkpoint, writer: ModelWriter) -> None:
        self.source, self.writer = source, writer
        self.digest = hashlib.sha256()

    def steps(self) -> Iterator[None]:
        source, writer = self.source, self.writer
        for name in ("encoder.conv1", "encoder.conv2"):
            self.layer(name, [name])
        for side in ("encoder", "decoder"):
            writer[f"{side}.positions"] = source[f"{side}.embed_positions.weight"]
            writer[f"{side}.norm"] = self.norm(f"{side}.layer_norm")
            yield
            for i in range(source.config[f"{side}_layers"]):
                self.block(f"{side}.{i}", f"{side}.layers.{i}")
                yield
            writer.facts.setdefault("fingerprint", self.digest.hexdigest()[:16])
        self.vocabulary()
        yield
        self.padding()
        yield

    def block(self, name: str, prefix: str) -> None:
        own, cross = f"{prefix}.self_attn", f"{prefix}.encoder_attn"
        self.layer(f"{name}.qkv", [f"{own}.{x}_proj" for x in "qkv"], f"{own}_layer_norm")
        self.layer(f"{name}.out", [f"{own}.out_proj"])
        if name.startswith("decoder"):
            self.layer(f"{name}.cross_q", [f"{cross}.q_proj"], f"{cross}_layer_norm")
            self.layer(f"{name}.cross_kv", [f"{cross}.k_proj", f"{cross}.v_proj"])
            self.layer(f"{name}.cross_out", [f"{cross}.out_proj"])
        self.layer(f"{name}.up", [f"{prefix}.fc1"], f"{prefix}.final_layer_norm")
        self.layer(f"{name}.down", [f"{prefix}.fc2"])

    def layer(self, name: str, parts: list[str], norm: str | None = None) -> None:
        """Joins layers that read the same input into one."""
        matrices, biases = [], []
        for part in parts:
            matrix = self.source[f"{part}.weight"]
            self.digest.update(matrix.tobytes())
            if matrix.ndim == 3:  # a convolution is a product with three frames side by side
                matrix = matrix.swapaxes(1, 2).reshape(len(matrix), -1)
            keys = part.endswith("k_proj")
            bias = np.zeros(len(matrix), np.float32) if keys else self.source[f"{part}.bias"]
            scale = HEAD**-0.5 if part.endswith("q_proj") else 1
            matrices.append(matrix * scale)
            biases.append(bias * scale)
        self.linear(name, np.concatenate(matrices), np.concatenate(biases))
        if norm:
            self.writer[f"{name}.norm"] = self.norm(norm)

    def linear(self, name: str, matrix: Floats, bias: Floats | None = None) -> None:
        self.writer[f"{name}.weights"] = pack(matrix)
        self.writer[f"{name}.bias"] = np.zeros(len(matrix), np.float32) if bias is None else bias

    def norm(self, name: str) -> Floats:
        return np.stack([self.source[f"{name}.weight"], self.source[f"{name}.bias"]])

    def table(self, name: str, key: str) -> tuple[NDArray[np.int8], Floats]:
        """A row and its scale for each token but the timestamps."""
        matrix = self.source[key][: self.writer.facts["special"]["notimestamps"] + 1]
        scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / 127 + 1e-20
        matrix /= scales[:, None]
        rows = np.rint(matrix, out=matrix).astype(np.int8)
        self.writer[f"{name}.rows"], self.writer[f"{name}.scales"] = rows, scales
        return rows, scales

    def vocabulary(self) -> None:
        source, writer = self.source, self.writer
        text, writer.facts["special"] = source.tokens()
        writer["text"] = np.frombuffer(b"".join(text), np.uint8)
        writer["text.offsets"] = np.cumsum([0, *map(len, text)])
        rows, scales = self.table("embedding", "decoder.embed_tokens.weight")
        if "proj_out.weight" in source:
            rows, scales = self.table("output", "proj_out.weight")
        else:
            for part in ("rows", "scales"):
                writer.facts["arrays"][f"output.{part}"] = writer.facts["arrays"][
                    f"embedding.{part}"
                ]
        writer["output.marks"] = np.array([bool(_MARK.search(token)) for token in [*text, b""]])
        latin = [i for i, t in enumerate(text) if _LATIN.fullmatch(t.decode(errors="replace"))]
        writer["output.latin"] = np.array(latin)
        matrix = rows[latin] * scales[latin, None]
        matrix -= matrix.mean(axis=0)  # what all tokens share changes no ranking
        rank = -(-3 * matrix.shape[1] // (8 * BLOCK)) * BLOCK
        axes = np.linalg.eigh(matrix.T @ matrix)[1][:, -rank:]
        self.linear("output.reduce", axes.T)
        self.linear("output.guess", matrix @ axes)

    def padding(self) -> None:
        with wave.open(str(REFERENCE)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
        model = self.writer.finish()
        mel = log_mel(samples, model.facts["num_mel_bins"])
        spoken = len(mel) // 2
        whole = np.pad(mel, ((0, 2 * FRAMES - len(mel)), (0, 0)), constant_values=mel.min())
        projections, output = Encoder(model).encode_whole(whole)
        pull = np.mean([attention(qkv, spoken) for qkv in projections], axis=0) + 1e-12
        chosen, counts = sample(pull, CACHED)
        writer, places, width = self.writer, spoken + chosen, output.shape[1]
        writer["padding.places"], writer["padding.counts"] = places, counts
        writer["padding.pull"] = pull[chosen] * counts / pull.sum()
        writer["encoder.padding"] = np.stack([qkv[places, width:] for qkv in projections])
        output = normalize(output[places], model["encoder.norm"])
        crosses = model.blocks("decoder", "cross_kv")
        writer["decoder.padding"] = np.stack([cross(output) for (cross,) in crosses])
