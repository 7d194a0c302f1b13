"""Step 4: the trained head in the package's format, with 8-bit matrices."""

import argparse
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from sylbus.recognizers.syllable.head import DATA, FORMAT
from sylbus.recognizers.whisper.encoder import Encoder

LAYERS = (4, 6)


def export(trained: Path) -> bytes:
    state = load_file(trained)
    blocks = sum(name.endswith(".taps") for name in state)
    arrays = {
        "norms": np.concatenate([state["gain"], -state["mean"] * state["gain"]], axis=1),
        "taps": np.array([state[f"blocks.{i}.taps"][:, 0].T for i in range(blocks)], order="C"),
    }
    for name in (name.removesuffix(".weight") for name in state if name.endswith(".weight")):
        matrix = state[f"{name}.weight"]
        arrays[f"{name}.scale"] = scale = np.abs(matrix).max(axis=1, keepdims=True) / 127
        arrays[f"{name}.weight"] = np.rint(matrix / scale).astype(np.int8)
        arrays[f"{name}.bias"] = state[f"{name}.bias"]
    return save(arrays, {"sylbus": json.dumps({"format": FORMAT, "layers": LAYERS})})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    head = export(parser.parse_args().work / "head.trained")
    (DATA / f"{Encoder().fingerprint}.safetensors").write_bytes(head)


if __name__ == "__main__":
    main()
