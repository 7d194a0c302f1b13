"""Asterisk's AudioSocket: a type byte, a big-endian length and a payload, over TCP."""

import asyncio
import uuid
from collections.abc import Iterator
from typing import cast

from sylbus.audio.pcm import RawFormat
from sylbus.capture.connection import UNTIMED_STALL, Connection
from sylbus.capture.hub import Hub
from sylbus.capture.leg import ROLES, Claim
from sylbus.errors import DeniedError, InputError, SylbusError
from sylbus.v1.call_pb2 import CallInfo

HANG_UP, CALL_ID, KEY, ERROR = 0x00, 0x01, 0x03, 0xFF
_RATES = (8000, 12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000)
_FORMATS = {kind: RawFormat("s16le", rate) for kind, rate in enumerate(_RATES, 0x10)}


class Frames:
    """Finds frames in a byte stream that is split and joined anywhere."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        data, place = self._rest + data, 0
        while place + 3 <= len(data):
            end = place + 3 + (data[place + 1] << 8 | data[place + 2])
            if end > len(data):
                break
            yield data[place], data[place + 3 : end]
            place = end
        self._rest = data[place:]


class AudioSocket(Connection, asyncio.Protocol):
    def __init__(self, hub: Hub, channel: int | None) -> None:
        """Without a `channel`, a call's two legs take their channels in order of arrival."""
        super().__init__(hub)
        self._channel = channel
        self._frames = Frames()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.attach(cast(asyncio.Transport, transport))
        if not self.hub.settings.allows(self.sender):
            self.fail(DeniedError("the sender is not in SYLBUS_ALLOWED_SENDERS"))

    def data_received(self, data: bytes) -> None:
        try:
            for kind, payload in self._frames.feed(data):
                if self.over:
                    return
                self._take(kind, payload)
        except SylbusError as error:
            self.fail(error)

    def _take(self, kind: int, payload: bytes) -> None:
        leg = self.leg
        if leg is None:
            if kind != CALL_ID or len(payload) != 16:
                raise InputError("an AudioSocket connection must begin with its UUID")
            self.open(self._claim(str(uuid.UUID(bytes=payload))))
        elif form := _FORMATS.get(kind):
            if leg.closed:
                return
            if not leg.tracks:  # only now is the rate known
                leg.add_track(form, UNTIMED_STALL, start=leg.age if leg.age > UNTIMED_STALL else 0)
            track = leg.tracks[0]
            track.feed.format = form
            track.put(payload)
            leg.throttle(track)
        elif kind == HANG_UP:
            self.hang_up()
            self.end(None)
        elif kind == ERROR:
            raise InputError("Asterisk reported an error on its side of the AudioSocket")
        elif kind not in (KEY, CALL_ID):  # keypad digits are never kept
            raise InputError(f"AudioSocket has no frame of type {kind:#04x}")

    def _claim(self, call: str) -> Claim:
        known = self._channel is not None
        info = CallInfo(id=call, source="audiosocket", roles=ROLES if known else {})
        channels = () if self._channel is None else (self._channel,)
        return Claim(info, f"audiosocket {self.sender}", channels, expected=2)

    def connection_lost(self, exc: Exception | None) -> None:
        self.hang_up()
