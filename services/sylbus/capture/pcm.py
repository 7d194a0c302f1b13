"""Raw PCM over WebSocket, as jambonz and FreeSWITCH send it: a text message, then samples."""

import secrets
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from sylbus.audio.pcm import RawFormat
from sylbus.capture.connection import UNTIMED_STALL, labels
from sylbus.capture.hub import Hub
from sylbus.capture.leg import ROLES, Claim, Leg
from sylbus.capture.websocket import WebSocket
from sylbus.errors import InputError
from sylbus.v1.call_pb2 import CallInfo

_JAMBONZ_LABELS = ("from", "to", "direction", "accountSid", "applicationSid", "callId")


class _Query(BaseModel):
    model_config = ConfigDict(extra="allow")  # the rest is metadata

    call: str = ""
    encoding: str = "s16le"
    rate: int = 8000
    channels: int = 1
    channel: int | None = Field(None, ge=0, le=1)  # this is one of a call's two legs
    roles: str = ""
    key: str = ""
    token: str = ""


class _Jambonz(BaseModel):
    callSid: str = ""
    sampleRate: int | None = None
    mixType: str = ""
    metadata: dict[str, Any] | None = None


class Pcm(WebSocket):
    def __init__(self, hub: Hub, query: dict[str, str]) -> None:
        super().__init__(hub)
        try:
            self._query = _Query.model_validate(query)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}: {first['msg']}") from None
        self._format = self._stated(_Jambonz())

    def _stated(self, hello: _Jambonz) -> RawFormat:
        query = self._query
        channels = {"stereo": 2, "": query.channels}.get(hello.mixType, 1)
        rate = query.rate if hello.sampleRate is None else hello.sampleRate
        return RawFormat(RawFormat.parse(query.encoding).encoding, rate, channels)

    def on_text(self, message: bytes) -> None:
        if self.leg:
            return  # later ones are events, such as keypad digits, which are never kept
        fields: Any = None
        with suppress(ValueError):
            fields = from_json(message)
        if not isinstance(fields, dict):  # FreeSWITCH sends whatever its dialplan gave it
            fields = {"text": message.decode(errors="replace")} if message else {}
        if fields.get("event") == "dtmf":
            return
        hello = _Jambonz.model_validate(fields)
        self._format = self._stated(hello)
        if hello.callSid:
            fields = {name: fields.get(name) for name in _JAMBONZ_LABELS}
        fields.pop("metadata", None)
        self._open(hello.callSid, labels(fields | (hello.metadata or {})))

    def on_binary(self, message: bytes) -> None:
        leg = self.leg or self._open("", {})
        leg.tracks[0].put(message)
        leg.throttle(leg.tracks[0])

    def _open(self, call: str, metadata: dict[str, str]) -> Leg:
        query, channels = self._query, self._format.channels
        joining, first = query.channel is not None, query.channel or 0
        roles = dict(enumerate(query.roles.split(","))) if query.roles else None
        info = CallInfo(
            id=query.call or call or f"pcm-{secrets.token_hex(6)}",
            source="pcm",
            metadata=(query.model_extra or {}) | metadata,
            roles=roles or (ROLES if joining or channels == 2 else {}),
        )
        key = f"pcm {query.key or self.sender}" if joining else ""
        leg = self.open(Claim(info, key, range(first, first + channels), expected=1 + joining))
        leg.add_track(self._format, UNTIMED_STALL)
        return leg
