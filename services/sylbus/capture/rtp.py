"""RTP over UDP. It has no start and no end: a stream opens with its first packet and times out."""

import asyncio
import secrets
import socket
import struct
import time
from typing import Any, NamedTuple

import structlog

from sylbus.audio.pcm import RawFormat
from sylbus.capture.connection import TIMED_STALL
from sylbus.capture.hub import Hub
from sylbus.capture.leg import ROLES, Claim, Leg, Source
from sylbus.capture.track import Track
from sylbus.errors import DeniedError, InputError, LimitError, SylbusError
from sylbus.settings import host_port
from sylbus.v1.call_pb2 import CallInfo
from sylbus.v1.capture_pb2 import RtpRequest

log = structlog.get_logger()

_HEADER = struct.Struct(">BBHII")
_G711 = {0: RawFormat("mulaw"), 8: RawFormat("alaw")}
_WIDE = RawFormat("s16be", 16_000)
_ASTERISK_SLIN16 = 118
_COMFORT_NOISE = (13, 19)
_SMALLEST_AUDIO = 40  # bytes; under a dynamic type, less is a keypad event or comfort noise
_LONGEST_GAP = 3600  # seconds; a longer jump is a new clock, not a silence
_LATEST = 10  # seconds; so is a longer jump back
_STRANGERS = 8
_RETRY_SECONDS = 5  # how long a refused stream is ignored

Address = tuple[Any, ...]


class Packet(NamedTuple):
    kind: int
    sequence: int
    timestamp: int
    ssrc: int
    payload: bytes


def parse(data: bytes) -> Packet | None:
    """None for anything but RTP, such as RTCP or STUN on the same port."""
    if len(data) < 12:
        return None
    flags, kind, sequence, timestamp, ssrc = _HEADER.unpack_from(data)
    start = 12 + 4 * (flags & 15)
    if flags & 16:  # a header extension
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    end = len(data) - (data[-1] if flags & 32 else 0)
    if flags >> 6 != 2 or 192 <= kind <= 223 or start > end:
        return None
    return Packet(kind & 127, sequence, timestamp, ssrc, data[start:end])


def _ahead(new: int, old: int, bits: int) -> int:
    """How far a counter has moved, either way, allowing for wrap-around."""
    half = 1 << bits - 1
    return (new - old + half) % (2 * half) - half


def _format(packet: Packet, linear: RawFormat) -> RawFormat | None:
    """The packet's own type decides. None: it holds no audio."""
    if packet.kind in _G711:
        return _G711[packet.kind]
    if packet.kind in _COMFORT_NOISE or len(packet.payload) < _SMALLEST_AUDIO:
        return None
    if packet.kind < 96 and packet.kind not in (10, 11):
        raise InputError(f"RTP payload type {packet.kind} is not mu-law, A-law or linear audio")
    return _WIDE if packet.kind == _ASTERISK_SLIN16 else linear


class _Lane:
    """Turns one sender's timestamps into times in the call."""

    def __init__(self, track: Track, ssrc: int) -> None:
        self.track, self.ssrc = track, ssrc
        self._newest: Packet | None = None
        self._newest_at = 0.0

    def place(self, packet: Packet, form: RawFormat) -> None:
        last, timeline = self._newest, self.track.timeline
        at = None
        if last and packet.ssrc == last.ssrc:
            moved = _ahead(packet.timestamp, last.timestamp, 32) / form.sample_rate
            if -_LATEST < moved <= 0 and _ahead(packet.sequence, last.sequence, 16) <= 0:
                timeline.place(self._newest_at + moved, form, packet.payload)  # late, or a repeat
                return
            if 0 < moved < _LONGEST_GAP:
                at = self._newest_at + moved
        if at is None:  # the first packet, or the sender has changed its clock
            at = timeline.newest
            if self.track.clock - at > TIMED_STALL:
                at = self.track.clock
        self._newest, self._newest_at = packet, at
        timeline.place(at, form, packet.payload)


class Stream(Source):
    """The packets from one address: one speaker's, or two told apart by their SSRC."""

    can_wait = False

    def __init__(self, hub: Hub, claim: Claim, linear: RawFormat) -> None:
        self.leg = Leg(hub, self, claim)
        self._timeout = hub.settings.rtp_timeout
        self.ended: asyncio.Future[SylbusError | None] = asyncio.Future()
        self._linear, self._most_lanes = linear, len(claim.channels)
        self._lanes: list[_Lane] = []
        # A new SSRC's first packets wait here, to see whether the old ones go on beside it.
        self._strangers: list[tuple[Packet, RawFormat]] = []
        self._beside: list[_Lane] = []

    def take(self, packet: Packet) -> None:
        leg = self.leg
        if leg.closed:
            return
        # Comfort noise and keep-alives show that a call on hold is still there.
        leg.quiet, leg.idle_seconds = 0, self._timeout
        try:
            form = _format(packet, self._linear)
        except InputError as error:
            leg.warn(str(error))
            return
        if form is None or len(packet.payload) % form.stride:
            return
        for lane in self._lanes:
            if lane.ssrc == packet.ssrc:
                lane.place(packet, form)
                leg.throttle(lane.track)
                if self._strangers and len(self._beside) < 100:
                    self._beside.append(lane)
                return
        if self._strangers and self._strangers[0][0].ssrc != packet.ssrc:
            self._strangers.clear()
        self._strangers.append((packet, form))
        if not self._lanes or len(self._strangers) == _STRANGERS:
            self._take_in()

    def _take_in(self) -> None:
        (first, form), leg = self._strangers[0], self.leg
        lane = next(
            (lane for lane in self._lanes if self._beside.count(lane) < _STRANGERS // 2), None
        )
        if lane is None and len(self._lanes) < self._most_lanes:
            start = round(leg.age, 2)  # an announced stream starts some time after its call
            if self._lanes:
                waited = _STRANGERS * len(first.payload) / form.stride / form.sample_rate
                start = max(0, self._lanes[0].track.timeline.newest - waited)
            self._lanes.append(lane := _Lane(leg.add_track(form, TIMED_STALL, start=start), 0))
        if lane:
            lane.ssrc = first.ssrc
            for packet, form in self._strangers:
                lane.place(packet, form)
        else:
            leg.warn("the sender has more RTP streams than the call has channels; one is left out")
        self._strangers, self._beside = [], []

    def end(self, error: SylbusError | None) -> None:
        self.ended.set_result(error)


class Port(asyncio.DatagramProtocol):
    """A port that any number of senders share: each address's stream is a call."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._linear = RawFormat("s16be", hub.settings.rtp_rate)
        self._streams: dict[Address, Stream] = {}
        self._complained = 0.0

    def datagram_received(self, data: bytes, addr: Address) -> None:
        if packet := parse(data):
            try:
                if stream := self._streams.get(addr) or self._admit(packet, addr):
                    stream.take(packet)
            except SylbusError as error:
                self._hub.meter.count("packets_refused")
                if time.monotonic() > self._complained + _RETRY_SECONDS:
                    self._complained = time.monotonic()
                    log.warning(str(error), sender=addr[0])

    def _admit(self, packet: Packet, addr: Address) -> Stream | None:
        self._check(addr)
        if len(self._streams) >= self._hub.settings.max_calls:
            raise LimitError("RTP stream refused: SYLBUS_MAX_CALLS streams are in progress")
        if not _format(packet, self._linear):
            return None
        info = CallInfo(
            id=f"rtp-{packet.ssrc:08x}-{secrets.token_hex(3)}",
            source="rtp",
            metadata={"sender": host_port(*addr[:2])},
        )
        stream = Stream(self._hub, Claim(info, channels=(0, 1)), self._linear)
        self._streams[addr] = stream
        later = asyncio.get_running_loop().call_later
        stream.ended.add_done_callback(
            lambda end: later(_RETRY_SECONDS if end.result() else 0, self._streams.pop, addr)
        )
        self._hub.start(stream.leg)
        return stream

    def _check(self, addr: Address) -> None:
        if not self._hub.settings.allows(addr[0]):
            raise DeniedError("the sender is not in SYLBUS_ALLOWED_SENDERS")


class _Reserved(Port):
    """A port for one stream that was announced. It belongs to the first address that uses it."""

    stream: Stream | None = None

    def _admit(self, packet: Packet, addr: Address) -> Stream | None:
        self._check(addr)
        if self._streams:
            raise DeniedError("the RTP port belongs to another sender")
        if self.stream:
            self._streams[addr] = self.stream
        return self.stream


async def bind(protocol: Port, host: str, port: int) -> asyncio.DatagramTransport:
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(lambda: protocol, (host, port))
    # Packets wait here while a tick runs. The system caps the size at net.core.rmem_max.
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
    return transport


class RtpPorts:
    """Hands out a port for each announced stream."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        first, last = hub.settings.rtp_ports or (0, 0)
        self._ports = list(range(first + first % 2, last + 1, 2))  # RTCP goes to the odd ones

    async def reserve(self, request: RtpRequest, key: str) -> int:
        settings = self._hub.settings
        if not settings.has_senders:
            raise DeniedError(f"RTP on {settings.host} needs SYLBUS_ALLOWED_SENDERS")
        if request.channel >= len(ROLES):
            raise InputError("an RTP stream's channel is 0 for the caller or 1 for the agent")
        rate = request.sample_rate if request.HasField("sample_rate") else settings.rtp_rate
        linear, joining = RawFormat("s16be", rate), request.HasField("channel")
        info = CallInfo(
            id=request.call, source="rtp", metadata=request.metadata, roles=ROLES if joining else {}
        )
        claim = (
            Claim(info, f"rtp {key}", (request.channel,), 2) if joining else Claim(info, "", (0, 1))
        )
        port, stream = _Reserved(self._hub), Stream(self._hub, claim, linear)
        transport = await self._bind(port)
        try:
            await stream.leg.open()
        except BaseException:
            transport.close()
            raise
        port.stream = stream
        stream.ended.add_done_callback(lambda _: transport.close())
        self._hub.start(stream.leg)
        return int(transport.get_extra_info("sockname")[1])

    async def _bind(self, protocol: Port) -> asyncio.DatagramTransport:
        for _ in self._ports[:]:
            self._ports.append(port := self._ports.pop(0))  # the one that has rested longest
            try:
                return await bind(protocol, self._hub.settings.host, port)
            except OSError:
                continue
        raise LimitError("no port of SYLBUS_RTP_PORTS is free")
