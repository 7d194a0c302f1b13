"""One connection's part in a call: the path that every source's audio takes to Redis."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, cast

import structlog

from sylbus.audio.cutter import Clip, Cutter, Mark, advance, take
from sylbus.audio.feed import Feed
from sylbus.audio.pcm import RawFormat
from sylbus.bus import keys, ledger
from sylbus.capture.track import TICK_SECONDS, Track
from sylbus.errors import ConflictError, SylbusError
from sylbus.v1.call_pb2 import Audio, CallInfo, Utterance

if TYPE_CHECKING:
    from sylbus.capture.hub import Hub

log = structlog.get_logger()

ROLES = {0: "caller", 1: "agent"}
MOST_UNCUT_SECONDS = 8  # of audio; beyond it, the source is held back
MOST_UNSENT_SECONDS = 60  # of speech, while Redis is down or the decoders' queue is full
_MARK_SECONDS = 4
_FIRST_AUDIO_SECONDS = 60


class Source:
    """What a leg can ask of its connection."""

    can_wait = True  # whether `hold` really stops the audio
    resumable = False

    def hold(self, held: bool) -> None:
        """Stop reading, or go on."""

    def acknowledge(self, marks: list[Mark], complete: bool) -> None:
        """Everything before these marks is in Redis."""

    def warn(self, text: str) -> None:
        """Pass a warning on, where the protocol allows."""

    def end(self, error: SylbusError | None) -> None:
        """The leg is over, and takes no more audio."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What a leg asks of the ledger."""

    info: CallInfo
    key: str = ""  # legs with the same key may share a call; empty: no other may
    channels: Sequence[int] = ()  # empty: the next free one of two
    expected: int = 1
    resume: Literal["never", "may", "must"] = "never"


class Leg:
    def __init__(self, hub: "Hub", source: Source, claim: Claim) -> None:
        self.source, self.call = source, claim.info.id
        self.tracks: list[Track] = []
        self.cutters: list[Cutter] = []
        self.idle_seconds = hub.settings.idle_seconds
        self.quiet = 0  # ticks since any sign of life
        self.closed = False
        self._hub, self._claim = hub, claim
        self._opened_at = time.time()
        self._offset = 0.0  # how long the call had run when this leg joined it
        self._outbox: asyncio.Queue[Clip | list[Mark] | None] = asyncio.Queue()
        self._unsent = 0.0
        self._marked = 0.0
        self._reason: str | None = None
        self._held = self._call_paused = self._self_paused = False
        self._warned: set[str] = set()
        self._hold: ledger.Leg | None = None
        self._nudge = asyncio.Event()

    def add_track(
        self, form: RawFormat, stall: float | None, marks: Sequence[Mark] = (), start: float = 0
    ) -> Track:
        feed = Feed(form, marks or [Mark()] * form.channels, len(self.cutters), start)
        self.tracks.append(Track(feed, stall, self.warn))
        self.cutters += feed.cutters
        self._mute()
        return self.tracks[-1]

    def throttle(self, track: Track) -> None:
        """Call after giving a track audio."""
        if track.feed.waiting > MOST_UNCUT_SECONDS and not self._held:
            if self.source.can_wait:
                self._held = True
                self.source.hold(True)
            else:
                self._cut_now(last=False)

    def pause(self, paused: bool) -> None:
        self._self_paused = paused
        self._mute()

    def call_paused(self, paused: bool | None) -> None:
        """The whole call was paused or resumed; None: ask the ledger which."""
        self._nudge.set()
        if paused is not None:
            self._call_paused = paused
            self._mute()

    def _mute(self) -> None:
        for track in self.tracks:
            track.feed.muted = self._call_paused or self._self_paused

    def warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < 10:
            self._warned.add(text)
            self._hub.meter.count("warnings")
            log.warning(text, call=self.call)
            self.source.warn(text)

    def pump(self) -> None:
        """A tick's first half; the hub then advances all cutters together."""
        if self.source.can_wait and self._unsent > MOST_UNSENT_SECONDS:
            return
        self.quiet += 1
        for track in self.tracks:
            if track.due:
                track.feed.pump()
            track.tick()
            self.quiet = min(self.quiet, track.quiet)
        if self._held:
            self._held = False
            self.source.hold(False)

    def collect(self, last: bool = False) -> None:
        """A tick's second half."""
        for clip in take(self.cutters, last):
            if not self.source.can_wait and self._unsent > MOST_UNSENT_SECONDS:
                clip = replace(clip, samples=clip.samples[:0].copy())  # reported as lost
            self._unsent += len(clip.samples) / clip.sample_rate
            self._outbox.put_nowait(clip)
        if self.closed:
            return
        if self.source.resumable and (reach := self.seconds) > self._marked + _MARK_SECONDS:
            self._marked = reach
            self._outbox.put_nowait([cutter.mark for cutter in self.cutters])
        quiet = self.quiet * TICK_SECONDS
        if quiet > self.idle_seconds or (
            quiet > _FIRST_AUDIO_SECONDS and not any(track.started for track in self.tracks)
        ):
            self.close("idle")

    @property
    def seconds(self) -> float:
        """How much has been cut."""
        return max((track.feed.seconds - track.feed.waiting for track in self.tracks), default=0)

    @property
    def age(self) -> float:
        return time.time() - self._opened_at

    def close(self, reason: str | None) -> None:
        """Ends the leg, last words and all. Without a reason, leaves it to be resumed."""
        if not self.closed:
            self.closed, self._reason = True, reason
            if reason:
                self._cut_now(last=True)
            self._outbox.put_nowait(None)

    def _cut_now(self, last: bool) -> None:
        for track in self.tracks:
            if last:
                track.timeline.settle()
            track.feed.pump(last)
            track.check_label()
        advance(self.cutters)
        self.collect(last)

    async def open(self) -> ledger.Leg:
        """Claims the leg's channels in the ledger."""
        hub, claim, token = self._hub, self._claim, secrets.token_hex(8)
        if claim.resume != "must":
            hub.admit(self.call)
        info = CallInfo(started_at=self._opened_at)
        info.MergeFrom(claim.info)
        for part in itertools.count(2):
            try:
                hold = await hub.patiently(
                    lambda: hub.ledger.open(
                        info,
                        claim.key or token,
                        claim.channels,
                        expected=claim.expected,
                        resume=claim.resume,
                        token=token,
                    )
                )
                break
            except ConflictError:
                # A phone system may stop a call's stream and start another, as around a payment.
                if info.source == "grpc" or not await hub.has_ended(info.id):
                    raise
                info.id = f"{claim.info.id}~{part}"
        self._hold, self.call = hold, info.id
        if not claim.channels and max(hold.next_sequence) >= len(ROLES):
            await hub.patiently(lambda: hub.ledger.finish(hold, 0))
            raise ConflictError(f"call {self.call} already has two legs")
        if info.source != "grpc":
            self._offset = max(0, self._opened_at - hold.call.started_at)
        await self._renew(hold)
        hub.meter.count("legs")
        log.info("leg opened", call=self.call, source=info.source)
        return hold

    async def run(self) -> None:
        failure = None
        try:
            hold = self._hold or await self.open()
            async with asyncio.TaskGroup() as tasks:
                keeper = tasks.create_task(self._keep(hold))
                await self._deliver(hold)
                keeper.cancel()
            if reason := self._reason:
                self.source.acknowledge([cutter.mark for cutter in self.cutters], complete=True)
                seconds = self._offset + self.seconds
                await self._hub.patiently(lambda: self._hub.ledger.finish(hold, seconds, reason))
            log.info("leg closed", call=self.call, reason=self._reason or "to be resumed")
        except* SylbusError as errors:
            failure = cast(SylbusError, errors.exceptions[0])
            self._hub.meter.count("legs_failed" if self._hold else "refused")
            log.warning(str(failure), call=self.call, unsent_seconds=round(self._unsent, 1))
        finally:
            self.closed = True
            self.source.end(failure)

    async def _deliver(self, hold: ledger.Leg) -> None:
        channels = list(hold.next_sequence)
        while (item := await self._outbox.get()) is not None:
            if isinstance(item, Clip):
                await self._publish(hold, channels[item.channel], item)
            else:
                self.source.acknowledge(item, complete=False)

    async def _publish(self, hold: ledger.Leg, channel: int, clip: Clip) -> None:
        hub, queue = self._hub, keys.UTTERANCES
        start, end = clip.start + self._offset, clip.end + self._offset
        utterance = Utterance(channel=channel, sequence=clip.sequence, start=start, end=end)
        if len(clip.samples):
            utterance.audio.CopyFrom(
                Audio(pcm=clip.samples.tobytes(), sample_rate=clip.sample_rate)
            )
        else:
            utterance.error, queue = "capture could not queue it in time", keys.SCORES
            hub.meter.count("utterances_lost")
        async with hub.turn(end - start, early=end - (time.time() - hold.call.started_at)):
            await hub.patiently(lambda: hub.ledger.publish(hold, utterance, end, queue))
        self._unsent -= len(clip.samples) / clip.sample_rate
        hub.meter.count("utterances")

    async def _keep(self, hold: ledger.Leg) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(5, self._hub.settings.call_timeout / 5)):
                    await self._nudge.wait()
            self._nudge.clear()
            await self._renew(hold)

    async def _renew(self, hold: ledger.Leg) -> None:
        standing = await self._hub.patiently(lambda: self._hub.ledger.renew(hold))
        if not self._nudge.is_set():  # or the answer is already out of date
            self._call_paused = standing.paused
            self._mute()
