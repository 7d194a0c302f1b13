"""The model file: a signature, a format number, a checksum, a JSON header and three arrays."""

import json
import struct
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sylbus.errors import InputError, LimitError
from sylbus.topics.calibration import TERMS, Calibration
from sylbus.topics.examples import OTHER
from sylbus.topics.features import STREAMS, Grams, Sounds
from sylbus.topics.weights import Weights

FORMAT = 1
MAX_MODEL_BYTES = 256 << 20
MAX_TOPICS = 1000
MAX_NAME = 100
MAX_ORDER = 6
SCORERS = ("linear", "ngram")

_SIGNATURE = b"SYLBUSTM"
_START = struct.Struct("<8sIII")  # signature, format, checksum of all that follows, header's size
_MAX_HEADER_BYTES = 1 << 20
_HUGE = 1e9  # no number in a real model comes near, and sums of such numbers stay finite


@dataclass(frozen=True)
class Header:
    scorer: str
    columns: tuple[str, ...]  # the topics that had examples; `other` is last if it had any
    examples: tuple[int, ...]  # how many each had
    grams: Grams
    floor: float  # see `above_floor`
    # What an n-gram counts for once its channel has said it. Below 1, late speech counts less too.
    repeats: float
    small_talk: tuple[Sounds, ...]
    calibration: Calibration


def is_topic_name(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= MAX_NAME and name.isprintable()


def pack(header: Header, weights: Weights) -> bytes:
    text = json.dumps(asdict(header), separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)  # keeps the arrays aligned
    arrays = weights.keys.astype("<u4"), weights.scales.astype("<f4"), weights.steps
    body = b"".join((text, *(array.tobytes() for array in arrays)))
    return _START.pack(_SIGNATURE, FORMAT, zlib.crc32(body), len(text)) + body


def unpack(content: bytes) -> tuple[Header, Weights]:
    if len(content) < _START.size or not content.startswith(_SIGNATURE):
        raise InputError("this is not a Sylbus topic model; `sylbus train` makes one")
    if len(content) > MAX_MODEL_BYTES:
        raise LimitError(f"a topic model may take at most {MAX_MODEL_BYTES >> 20} MB")
    _, number, checksum, size = _START.unpack_from(content)
    if number > FORMAT:
        raise InputError(
            f"this topic model has format {number}, and this Sylbus reads only up to {FORMAT}; "
            "upgrade Sylbus"
        )
    body = memoryview(content)[_START.size :]
    try:
        _require(zlib.crc32(body) == checksum, "its checksum is wrong")
        _require(number == FORMAT and size <= _MAX_HEADER_BYTES, "its start is wrong")
        header = _header(json.loads(bytes(body[:size])))
        return header, _weights(body[size:], len(header.columns))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"this topic model is damaged: {error}") from error


def _header(fields: dict[str, Any]) -> Header:
    columns = tuple(fields["columns"])
    examples = tuple(map(int, fields["examples"]))
    _require(fields["scorer"] in SCORERS, "its scorer is unknown")
    _require(
        2 <= len(columns) == len(set(columns)) == len(examples) <= MAX_TOPICS
        and all(map(is_topic_name, columns))
        and OTHER not in columns[:-1],
        "its topics are wrong",
    )
    grams = tuple((stream, int(least), int(most)) for stream, least, most in fields["grams"])
    _require(
        0 < len(grams) <= len(STREAMS)
        and all(stream in STREAMS and 0 < low <= high <= MAX_ORDER for stream, low, high in grams),
        "its n-grams are wrong",
    )
    small_talk = tuple(tuple(map(str, word)) for word in fields["small_talk"])
    _require(all(small_talk) and len(small_talk) <= 1000, "its small talk is wrong")
    fitted = fields["calibration"]
    sharpness, known = (tuple(map(float, fitted[name])) for name in ("sharpness", "known"))
    floor, unit, longest = float(fields["floor"]), float(fitted["unit"]), float(fitted["longest"])
    _require(
        len(sharpness) == len(known) == TERMS
        and all(abs(number) < _HUGE for number in (*sharpness, *known, floor, unit, longest))
        and min(unit, longest) > 1 / _HUGE,
        "its calibration is wrong",
    )
    repeats = float(fields["repeats"])
    _require(0 <= repeats <= 1, "its weight for repeats is wrong")
    calibration = Calibration(unit, longest, sharpness, known)
    return Header(
        fields["scorer"], columns, examples, grams, floor, repeats, small_talk, calibration
    )


def _weights(content: memoryview, columns: int) -> Weights:
    rows, rest = divmod(len(content), 8 + columns)
    _require(rows > 0 and not rest, "its weights do not fit its topics")
    keys = np.frombuffer(content, "<u4", rows)
    scales = np.frombuffer(content, "<f4", rows, 4 * rows)
    steps = np.frombuffer(content, np.int8, offset=8 * rows).reshape(rows, columns)
    _require(bool((keys[1:] > keys[:-1]).all()), "its keys are out of order")
    _require(bool((np.abs(scales) < _HUGE).all()), "its weights are not numbers")
    # Only a hand-made file is misaligned, but NumPy would copy its keys at every look-up.
    return Weights(np.require(keys, requirements="A"), steps, scales)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
