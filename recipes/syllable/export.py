"""Step 4: a trained head in the package's format, with 8-bit matrices."""

import argparse
import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save
from scipy.linalg import block_diag

from sylbus.recognizers.syllable.head import DATA, FORMAT
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.kernels import HEAD

ADAPTER_SCALE = 0.03  # as in network.py
# The encoder's matrices in the package's order. It joins the first three, and scales the queries.
JOINED = (
    {"self_attn_q_proj": HEAD**-0.5, "self_attn_k_proj": 1, "self_attn_v_proj": 1},
    {"self_attn_out_proj": 1},
    {"fc1": 1},
    {"fc2": 1},
)


def adapters(state: dict[str, np.ndarray], depth: int) -> dict[str, np.ndarray]:
    matrices = {}
    for i, (layer, parts) in enumerate((k, parts) for k in range(depth) for parts in JOINED):
        scales = {f"lora.layers_{layer}_{part}": scale for part, scale in parts.items()}
        lefts = (ADAPTER_SCALE * scale * state[f"{name}b"] for name, scale in scales.items())
        matrices[f"adapters.{i}.left"] = block_diag(*lefts)
        matrices[f"adapters.{i}.right"] = np.concatenate([state[f"{name}a"] for name in scales])
    return matrices


def export(trained: Path) -> bytes:
    with safe_open(trained, "np") as file:
        layers = json.loads(file.metadata()["layers"])
        state = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    gain = (state["standardize.running_var"] + 1e-5).reshape(len(layers), -1) ** -0.5
    mean = state["standardize.running_mean"].reshape(gain.shape)
    blocks = sum(name.endswith(".taps") for name in state)
    arrays = {name: value for name, value in state.items() if name.endswith(".bias")}
    arrays["norms"] = np.stack([gain, -mean * gain], axis=1)
    arrays["taps"] = np.array([state[f"blocks.{i}.taps"][:, 0].T for i in range(blocks)], order="C")
    matrices = {k.removesuffix(".weight"): v for k, v in state.items() if k.endswith(".weight")}
    if any(name.startswith("lora.") for name in state):
        matrices |= adapters(state, max(layers))
    for name, matrix in matrices.items():
        arrays[f"{name}.scale"] = scale = np.abs(matrix).max(axis=1, keepdims=True) / 127 + 1e-20
        arrays[f"{name}.weight"] = np.rint(matrix / scale).astype(np.int8)
    return save(arrays, {"sylbus": json.dumps({"format": FORMAT, "layers": layers})})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    work, fingerprint = parser.parse_args().work, Encoder().fingerprint
    (DATA / f"{fingerprint}.safetensors").write_bytes(export(work / "plain.head"))
    (DATA / f"{fingerprint}-adapted.safetensors").write_bytes(export(work / "adapted.head"))


if __name__ == "__main__":
    main()
