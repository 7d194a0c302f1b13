"""Who may write to a call, how much of it is in, and when it ends.

A call is one hash. Sources write `owner`, `info`, `model`, `published`, `ended`, `seconds` and,
for each channel, `leg:N` (the connection that holds it), `next:N` and `heard:N`. The aggregator
writes `state`, `latest`, `counted` and `turn`. Every step here is safe to repeat.
"""

import hashlib
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

from sylbus.bus import keys
from sylbus.bus.backlog import overload
from sylbus.bus.connection import OUTAGE, Redis, clock
from sylbus.errors import (
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    SylbusError,
    UnavailableError,
)
from sylbus.settings import Settings
from sylbus.v1.call_pb2 import CallInfo, Utterance

MOST_ID_CHARACTERS = 256
MOST_INFO_BYTES = 16_384
LINGER_SECONDS = 5  # how long an ended leg waits for another that was expected

_REFUSALS: dict[bytes, tuple[type[SylbusError], str]] = {
    b"taken": (ConflictError, "call {call} belongs to another connection"),
    b"used": (ConflictError, "a call {call} has just ended; its id is free again in five minutes"),
    b"replaced": (ConflictError, "call {call} was resumed on another connection"),
    b"ended": (ConflictError, "call {call} has ended"),
    b"gap": (ConflictError, "Redis has lost earlier utterances of call {call}"),
    b"unknown": (NotFoundError, "no call {call} is in progress"),
    b"full": (LimitError, "call {call} refused: SYLBUS_MAX_CALLS calls are in progress"),
    b"busy": (LimitError, "call {call} refused: {cause}"),
    b"unready": (UnavailableError, "no topic model is active yet: start a scorer"),
}


@dataclass(frozen=True, slots=True)
class Leg:
    """One connection's hold on some channels of a call, as they stood when it opened."""

    call: CallInfo
    token: str
    next_sequence: Mapping[int, int]  # by channel
    heard: Mapping[int, float]  # by channel: audio before this time is acknowledged
    cursor: str  # follow the feed from here to miss no update


@dataclass(frozen=True, slots=True)
class Standing:
    in_flight: int  # utterances published and not yet counted
    paused: bool


class Ledger:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._redis, self._settings = redis, settings
        self._script = redis.register_script(files(__package__).joinpath("ledger.lua").read_text())

    def open(
        self,
        info: CallInfo,
        key: str,
        channels: Sequence[int] = (),
        *,
        expected: int = 1,
        resume: Literal["never", "may", "must"] = "never",
        token: str | None = None,
    ) -> Leg:
        """Starts a call, or joins one that was opened with the same secret `key`.

        Without `channels`, takes the next free one. The call ends once `expected` channels have
        joined and all have finished. Resuming takes channels from whichever connection had them.
        Pass the same `token` when repeating an attempt whose reply was lost.
        """
        if not 0 < len(info.id) <= MOST_ID_CHARACTERS or not info.id.isprintable():
            raise InputError(f"a call id needs 1 to {MOST_ID_CHARACTERS} printable characters")
        if info.ByteSize() > MOST_INFO_BYTES:
            raise LimitError(f"a call's metadata may take at most {MOST_INFO_BYTES} bytes")
        stamped = CallInfo(started_at=time.time())
        stamped.MergeFrom(info)
        token = token or secrets.token_hex(8)
        owner = hashlib.sha256(key.encode()).hexdigest()
        try:
            cause = overload(self._redis, self._settings.max_wait)
        except OUTAGE as error:
            raise _outage(error) from None
        record, model, cursor, *held = self._step(
            *("open", info.id, token, owner, stamped.SerializeToString(), expected, resume),
            *(self._settings.call_timeout, cause, self._settings.max_calls, *channels),
            cause=cause,
        )
        call = CallInfo.FromString(record)
        call.model = model.decode()
        return Leg(
            call,
            token,
            {int(channel): int(sequence) for channel, sequence, _ in held},
            {int(channel): float(heard) for channel, _, heard in held},
            cursor.decode(),
        )

    def publish(
        self, leg: Leg, utterance: Utterance, heard: float, queue: str = keys.UTTERANCES
    ) -> int:
        """Queues a channel's next utterance, once. Returns how many the call has in flight."""
        utterance.call, utterance.model = leg.call.id, leg.call.model
        place = (utterance.channel, utterance.sequence, heard)
        data = utterance.SerializeToString()
        return int(self._step("publish", leg.call.id, leg.token, *place, data, queue=queue)[0])

    def renew(self, leg: Leg, heard: Mapping[int, float] | None = None) -> Standing:
        """Keeps the call from timing out, and acknowledges audio that held no speech."""
        pairs = [x for c in leg.next_sequence for x in (c, (heard or {}).get(c, 0))]
        lease = self._settings.call_timeout
        in_flight, paused = self._step("renew", leg.call.id, leg.token, lease, *pairs)
        return Standing(in_flight, bool(paused))

    def finish(self, leg: Leg, seconds: float, reason: str = "hangup") -> None:
        arguments = (leg.token, reason, seconds, LINGER_SECONDS, *leg.next_sequence)
        self._step("finish", leg.call.id, *arguments)

    def pause(self, call: str, paused: bool) -> None:
        """Sets the flag that whichever capture holds the call sees at its next renewal."""
        self._step("pause", call, "1" if paused else "")

    def expire(self) -> None:
        """Ends the calls whose sources are gone."""
        for call in self._redis.zrangebyscore(keys.LEASES, "-inf", clock(self._redis)):
            self._step("expire", call.decode())

    def _step(
        self, step: str, call: str, *arguments: object, queue: str = keys.SCORES, cause: str = ""
    ) -> Any:
        names = [keys.call(call), keys.LIVE, keys.LEASES, keys.SCORES, keys.EVENTS]
        try:
            verdict, *reply = self._script(
                keys=[*names, keys.MODEL_CHOICE, queue], args=[step, call, *arguments]
            )
        except OUTAGE as error:
            raise _outage(error) from None
        if verdict != b"ok":
            kind, message = _REFUSALS[verdict]
            raise kind(message.format(call=call, cause=cause))
        return reply


def _outage(error: Exception) -> UnavailableError:
    return UnavailableError(f"cannot reach Redis ({error})")
