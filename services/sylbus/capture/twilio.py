"""Twilio Media Streams: JSON messages that carry each track's mu-law audio and its timestamps."""

import base64
import binascii
import hmac
from typing import Annotated, Literal, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from sylbus.audio.pcm import RawFormat
from sylbus.capture.connection import TIMED_STALL, labels
from sylbus.capture.hub import Hub
from sylbus.capture.leg import ROLES, Claim
from sylbus.capture.track import Track
from sylbus.capture.websocket import WebSocket
from sylbus.errors import InputError
from sylbus.v1.call_pb2 import CallInfo

_CHANNELS = {"inbound": 0, "outbound": 1}
_ENCODINGS = {"audio/x-mulaw": "mulaw", "audio/x-alaw": "alaw"}


class _Format(TypedDict, total=False):
    encoding: str
    sampleRate: int


class _Start(TypedDict):
    callSid: str
    accountSid: NotRequired[str]
    streamSid: NotRequired[str]
    tracks: NotRequired[list[Literal["inbound", "outbound"]]]
    customParameters: NotRequired[dict[str, object] | None]
    mediaFormat: NotRequired[_Format]


class _Media(TypedDict):
    track: NotRequired[str]
    timestamp: Annotated[float, Field(ge=0, le=7 * 86_400_000)]  # milliseconds
    payload: str


class _Message(TypedDict):
    """Whatever else a message holds, such as a keypad digit, is never read."""

    event: str
    start: NotRequired[_Start]
    media: NotRequired[_Media]


_parse = TypeAdapter(_Message).validator.validate_json


def is_signed(signature: str, url: str, auth_token: str) -> bool:
    """Twilio signs the public URL, and may add a final slash to it."""
    forms = (url.rstrip("/") + end for end in ("", "/"))
    digests = (hmac.digest(auth_token.encode(), form.encode(), "sha1") for form in forms)
    shown = signature.encode(errors="replace")
    return any(hmac.compare_digest(base64.b64encode(digest), shown) for digest in digests)


class Twilio(WebSocket):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._tracks: dict[str, Track] = {}

    def on_text(self, message: bytes) -> None:
        fields: _Message = _parse(message)
        if media := fields.get("media"):
            track = self._tracks.get(media.get("track", "inbound"))
            if not track or not self.leg:
                raise InputError("audio came for a track that no `start` message announced")
            try:
                audio = binascii.a2b_base64(media["payload"])
            except ValueError:
                raise InputError("a payload is not base64") from None
            track.timeline.place(media["timestamp"] / 1000, track.feed.format, audio)
            self.leg.throttle(track)
        elif (start := fields.get("start")) and not self.leg:
            self._start(start)
        elif fields["event"] == "stop":
            self.hang_up()

    def _start(self, start: _Start) -> None:
        stated = start.get("mediaFormat", {})
        encoding = stated.get("encoding", "audio/x-mulaw")
        if encoding not in _ENCODINGS:
            raise InputError(f"unknown encoding {encoding[:40]!r}")
        form = RawFormat(_ENCODINGS[encoding], stated.get("sampleRate", 8000))
        tracks = sorted(set(start.get("tracks") or _CHANNELS))
        sids = {name: start.get(name) for name in ("accountSid", "streamSid")}
        metadata = labels(sids | (start.get("customParameters") or {}))
        # On a call that you place, Twilio's inbound track may be the agent.
        roles = ROLES if metadata.pop("inbound", "") != "agent" else {0: "agent", 1: "caller"}
        info = CallInfo(id=start["callSid"], source="twilio", metadata=metadata, roles=roles)
        key = f"twilio {self.hub.settings.twilio_secret}"
        leg = self.open(Claim(info, key, [_CHANNELS[name] for name in tracks]))
        self._tracks = {name: leg.add_track(form, TIMED_STALL) for name in tracks}
