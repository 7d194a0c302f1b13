"""Headerless audio: its stated format, and its samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError

Pcm = NDArray[np.int16]

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 8
_WIDTHS = {"s16le": 2, "s16be": 2, "mulaw": 1, "alaw": 1}
_ALIASES = {
    **dict.fromkeys(("ulaw", "pcmu", "mu-law", "u-law"), "mulaw"),
    **dict.fromkeys(("pcma", "a-law"), "alaw"),
    **dict.fromkeys(("slin", "pcm", "pcm16", "linear16"), "s16le"),
    "l16": "s16be",
}


def _g711() -> dict[str, Pcm]:
    """The 256 sample values of each of the two telephone laws."""
    mu, a = np.arange(256) ^ 0xFF, np.arange(256) ^ 0x55
    mu_size = ((((mu & 15) << 3) + 132) << (mu >> 4 & 7)) - 132
    segment, step = a >> 4 & 7, ((a & 15) << 4) + 8
    a_size = np.where(segment, (step + 256) << segment >> 1, step)
    return {
        "mulaw": np.where(mu & 128, -mu_size, mu_size).astype(np.int16),
        "alaw": np.where(a & 128, a_size, -a_size).astype(np.int16),
    }


G711 = _g711()


@dataclass(frozen=True, slots=True)
class RawFormat:
    """Interleaved samples without a header."""

    encoding: str = "s16le"  # or s16be, mulaw, alaw
    sample_rate: int = 8000
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in _WIDTHS:
            raise InputError(f"unknown encoding {self.encoding[:40]!r}: use {', '.join(_WIDTHS)}")
        if not MIN_RATE <= self.sample_rate <= MAX_RATE:
            raise InputError(
                f"the sample rate must be from {MIN_RATE} to {MAX_RATE} Hz, not {self.sample_rate}"
            )
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(f"audio must have 1 to {MAX_CHANNELS} channels, not {self.channels}")

    @classmethod
    def parse(cls, text: str) -> "RawFormat":
        """Read ENCODING[:RATE[:CHANNELS]], such as `mulaw` or `s16le:16000:2`."""
        encoding, *numbers = (part.strip() for part in text.lower().split(":"))
        if len(numbers) > 2 or not all(n.isdecimal() and len(n) < 10 for n in numbers):
            raise InputError(f"{text[:40]!r} is not ENCODING:RATE:CHANNELS, such as mulaw:8000:1")
        return cls(_ALIASES.get(encoding, encoding), *map(int, numbers))

    @property
    def stride(self) -> int:
        """The bytes that hold one sample of every channel."""
        return _WIDTHS[self.encoding] * self.channels

    def decode(self, data: bytes | bytearray) -> Pcm:
        """Whole samples, as (channels, samples)."""
        if self.encoding in G711:
            samples = G711[self.encoding].take(np.frombuffer(data, np.uint8))
        else:
            order = ">i2" if self.encoding == "s16be" else "<i2"
            samples = np.frombuffer(data, order).astype(np.int16, copy=False)
        return samples.reshape(-1, self.channels).T
