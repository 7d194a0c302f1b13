"""The phone CTC head: a small convolutional network that reads Whisper's encoder."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray
from safetensors import safe_open

from sylbus.errors import InputError
from sylbus.phonetics import PHONES

Floats = NDArray[np.float32]

DATA = Path(__file__).with_name("data")
FORMAT = 1
FRAME_SECONDS = 0.02
BLANK = 0
COLUMNS = {phone: column for column, phone in enumerate(PHONES, 1)}
CLASSES = 1 + len(PHONES)


class Head:
    """A head belongs to one checkpoint, and reads the given `layers` of its encoder."""

    def __init__(self, path: Path) -> None:
        # Imported here because the whisper package imports this module.
        from sylbus.recognizers.whisper.layers import Linear, pack

        with safe_open(path, "np") as file:
            facts = json.loads(file.metadata()["sylbus"])
            if facts["format"] > FORMAT:
                raise InputError(f"{path} was made by a newer Sylbus; upgrade to read it")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        self.layers: tuple[int, ...] = tuple(facts["layers"])

        def matrix(name: str) -> Floats:
            return np.asarray(arrays[f"{name}.weight"] * arrays[f"{name}.scale"], np.float32)

        def linear(name: str, norm: Floats | None = None) -> Linear:
            return Linear(pack(matrix(name)), arrays[f"{name}.bias"], norm)

        #: Low-rank changes to the encoder's matrices, which this head was trained together with.
        self.adapters = [
            (matrix(f"adapters.{i}.left"), matrix(f"adapters.{i}.right"))
            for i in range(sum(name.endswith(".left.weight") for name in arrays))
        ]

        self._norms, self._first = arrays["norms"], linear("first")
        plain = np.array([[1], [0]], np.float32).repeat(len(self._first.bias), axis=1)
        self._blocks = [
            (taps, linear(f"blocks.{i}.up", plain), linear(f"blocks.{i}.down"))
            for i, taps in enumerate(arrays["taps"])
        ]
        self._last = linear("last", plain)

    def log_probs(self, states: Sequence[Floats]) -> Floats:
        """For each of one clip's frames, the log-probability of the blank and of each phone."""
        frames, width = states[0].shape
        # The network works on pairs of frames, which halves its cost.
        inputs = np.zeros((frames + frames % 2, len(self.layers), width), np.float32)
        for i, (state, norm) in enumerate(zip(states, self._norms, strict=True)):
            _standardize(state, norm, inputs, i)
        x = self._first(inputs.reshape(len(inputs) // 2, -1))
        for taps, up, down in self._blocks:
            down(up(_convolve(x, taps), gelu=True), onto=x)
        logits = self._last(x)[:, : 2 * CLASSES].reshape(-1, CLASSES)[:frames]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return np.ascontiguousarray(logits)


@cache
def load_head(fingerprint: str, adapted: bool = False) -> Head | None:
    """The shipped head for a checkpoint, if there is one. The `adapted` one needs its adapters."""
    path = DATA / f"{fingerprint}{'-adapted' if adapted else ''}.safetensors"
    return Head(path) if path.exists() else None


@njit(cache=True, nogil=True, fastmath=True)
def _standardize(state: Floats, norm: Floats, out: Floats, column: int) -> None:
    """Layer normalization, then each dimension to the mean and spread that training saw."""
    width = state.shape[1]
    for frame in range(len(state)):
        row, target = state[frame], out[frame, column]
        total = squares = np.float32(0)
        for i in range(width):
            total += row[i]
            squares += row[i] * row[i]
        mean = np.float32(total / width)
        scale = np.float32(1 / np.sqrt(squares / width - mean * mean + 1e-5))
        for i in range(width):
            target[i] = (row[i] - mean) * scale * norm[0, i] + norm[1, i]


@njit(cache=True, nogil=True, fastmath=True)
def _convolve(x: Floats, taps: Floats) -> Floats:
    """Each channel with its own filter over time."""
    out, half = np.zeros_like(x), len(taps) // 2
    for frame in range(len(x)):
        target = out[frame]
        for other in range(max(0, frame - half), min(len(x), frame + half + 1)):
            source, tap = x[other], taps[other - frame + half]
            for i in range(len(target)):
                target[i] += source[i] * tap[i]
    return out
