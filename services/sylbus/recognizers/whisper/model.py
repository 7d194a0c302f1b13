"""A converted model on disk: one file of arrays, mapped so that processes share it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sylbus.recognizers.whisper.layers import Linear


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: dict[str, Any] = json.loads((folder / "model.json").read_bytes())
        self._bytes = np.asarray(np.memmap(folder / "arrays.bin", mode="r"))

    def __getitem__(self, name: str) -> NDArray[Any]:
        offset, dtype, shape = self.facts["arrays"][name]
        return np.ndarray(shape, dtype, self._bytes, offset)

    def linear(self, name: str) -> Linear:
        norm = self[f"{name}.norm"] if f"{name}.norm" in self.facts["arrays"] else None
        return Linear(self[f"{name}.weights"], self[f"{name}.bias"], norm)

    def blocks(self, side: str, *parts: str) -> list[list[Linear]]:
        """The named parts of each of the encoder's or the decoder's blocks."""
        depth = self.facts[f"{side}_layers"]
        return [[self.linear(f"{side}.{i}.{part}") for part in parts] for i in range(depth)]


class ModelWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: dict[str, Any] = {"arrays": {}}

    def __setitem__(self, name: str, array: NDArray[Any]) -> None:
        with (self.folder / "arrays.bin").open("ab") as file:
            self.facts["arrays"][name] = file.tell(), array.dtype.str, array.shape
            file.write(array.tobytes() + bytes(-array.nbytes % 64))  # align to cache lines

    def finish(self) -> Model:
        (self.folder / "model.json").write_text(json.dumps(self.facts))
        return Model(self.folder)
