"""Messages between an isolated recognizer and its parent: JSON and raw samples, never pickle."""

import json
import socket
import struct
from collections.abc import Iterable, Sequence
from typing import Any

from sylbus.transcript import Syllable, Transcript, Word

_SIZES = struct.Struct("<QQ")


def send(channel: socket.socket, message: dict[str, Any], payload: bytes = b"") -> None:
    header = json.dumps(message, allow_nan=False, default=lambda scalar: scalar.item()).encode()
    channel.sendall(_SIZES.pack(len(header), len(payload)) + header)
    if payload:
        channel.sendall(payload)


def receive(channel: socket.socket) -> tuple[dict[str, Any], bytearray]:
    header, payload = _SIZES.unpack(_read(channel, _SIZES.size))
    return json.loads(_read(channel, header)), _read(channel, payload)


def _read(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := channel.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return data


def pack(transcript: Transcript) -> list[Any]:
    def rows(syllables: Iterable[Syllable]) -> list[Any]:
        return [(s.phones, s.start, s.end, s.confidence, s.word) for s in syllables]

    words = [(w.text, w.start, w.end, w.confidence) for w in transcript.words]
    return [transcript.text, words, rows(transcript.syllables), rows(transcript.alternative)]


def unpack(fields: Sequence[Any]) -> Transcript:
    text, words, syllables, alternative = fields
    return Transcript(
        text,
        tuple(Word(*row) for row in words),
        tuple(Syllable(*row) for row in syllables),
        tuple(Syllable(*row) for row in alternative),
    )
