"""Capture's gRPC face."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Coroutine
from contextlib import aclosing
from typing import Any

import grpc
import numpy as np
from google.protobuf.empty_pb2 import Empty

from sylbus.audio import vad
from sylbus.audio.cutter import Mark
from sylbus.audio.pcm import MAX_CHANNELS, RawFormat
from sylbus.bus import ledger
from sylbus.bus.feed import Feed as Updates
from sylbus.capture.hub import Hub
from sylbus.capture.leg import Claim, Leg, Source
from sylbus.capture.rtp import RtpPorts
from sylbus.errors import ConflictError, InputError, SylbusError, UnavailableError
from sylbus.rpc.server import Context
from sylbus.v1 import capture_pb2 as pb
from sylbus.v1.call_pb2 import CallInfo

_PIECE = 65_536  # a long message goes in piece by piece, so that it can be held back
_MOST_REPLAY_SECONDS = 120


class Capture:
    def __init__(self, hub: Hub, updates: Updates, rtp: RtpPorts) -> None:
        self._hub, self._updates, self._rtp = hub, updates, rtp

    async def Stream(self, _: object, context: Context) -> AsyncIterator[pb.StreamResponse]:
        try:
            first = await asyncio.wait_for(context.read(), self._hub.settings.call_timeout)
        except TimeoutError:
            raise InputError("no `start` message came in time") from None
        if first is grpc.aio.EOF or not first.HasField("start"):
            raise InputError("a stream must begin with a `start` message")
        stream = _Stream(self._hub, first.start)
        try:
            await stream.open(context, self._updates)
            while True:
                reply = await stream.reply()
                yield reply
                if reply.update.final:
                    return
        finally:
            stream.leave()

    async def SetPaused(self, request: pb.PauseRequest, context: Context) -> Empty:
        await self._hub.set_paused(request.call, request.paused)
        return Empty()

    async def ReceiveRtp(self, request: pb.RtpRequest, context: Context) -> pb.RtpPort:
        key = request.key or context.peer().rpartition(":")[0]
        return pb.RtpPort(port=await self._rtp.reserve(request, key))


class _Stream(Source):
    def __init__(self, hub: Hub, start: pb.Start) -> None:
        self._hub, self._start, self.resumable = hub, start, start.resumable
        stated = start.format
        channels = stated.channels if stated.HasField("channels") else 1
        self._format = RawFormat(stated.encoding or "s16le", stated.sample_rate, channels)
        self._resuming, joining = start.HasField("checkpoint"), start.HasField("first_channel")
        if (start.resumable or self._resuming or joining) and not start.key:
            raise InputError("a stream needs a `key` to be resumed or joined")
        if start.first_channel + channels > MAX_CHANNELS:
            raise InputError(f"a call may have at most {MAX_CHANNELS} channels")
        self._marks = _marks(start.checkpoint, channels) if self._resuming else [Mark()] * channels
        call = start.call or start.checkpoint.call or f"call-{secrets.token_hex(6)}"
        claim = Claim(
            CallInfo(id=call, source="grpc", metadata=start.metadata, roles=start.roles),
            start.key,
            range(start.first_channel, start.first_channel + channels),
            expected=2 if joining else 1,
            resume="must" if self._resuming else "may" if start.resumable else "never",
        )
        self._leg = Leg(hub, self, claim)
        self._cursor = start.checkpoint.cursor
        # None stands for the newest checkpoint: a client that reads slowly needs no older one.
        self._replies: asyncio.Queue[pb.StreamResponse | Exception | None] = asyncio.Queue()
        self._checkpoint: pb.Checkpoint | None = None
        self._complete = False
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._tasks: list[asyncio.Task[None]] = []

    async def open(self, context: Context, updates: Updates) -> None:
        leg = self._leg
        try:
            hold = await leg.open()
        except SylbusError as error:
            # The call may have ended well, with only its last updates lost on the way.
            over = self._resuming and isinstance(error, ConflictError)
            if not (over and await self._hub.has_ended(leg.call)):
                self._hub.meter.count("refused")
                raise
        else:
            marks, second = _caught_up(self._marks, hold), self._start.checkpoint.second
            leg.add_track(self._format, None, marks, second)
            self._cursor = self._cursor or hold.cursor
            self.acknowledge(marks, complete=False)
            self._hub.start(leg)
            self._spawn(self._read(context))
        self._spawn(self._follow(updates))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._leg.close("error")
                self._replies.put_nowait(error)

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(report)

    async def _read(self, context: Context) -> None:
        leg, track = self._leg, self._leg.tracks[0]
        # gRPC reports a broken stream as it does a closed one, hence `stop`.
        while (request := await context.read()) is not grpc.aio.EOF and not leg.closed:
            if audio := request.audio:
                for place in range(0, len(audio), _PIECE):
                    track.feed.put(audio[place : place + _PIECE])
                    leg.throttle(track)
                    await self._flowing.wait()
                continue
            match request.WhichOneof("kind"):
                case "silence":
                    track.feed.skip(request.silence)
                    leg.throttle(track)
                    await self._flowing.wait()
                case "pause":
                    leg.pause(request.pause)
                case "stop":
                    leg.close("hangup")
                case "start":
                    raise InputError("a stream takes only one `start` message")
        if not self.resumable:
            leg.close("hangup")

    async def _follow(self, updates: Updates) -> None:
        following = updates.follow(self._leg.call, self._start.after or self._cursor)
        async with aclosing(following):
            async for update in following:
                self._replies.put_nowait(pb.StreamResponse(update=update))
                await self._replies.join()

    async def reply(self) -> pb.StreamResponse:
        reply = await self._replies.get()
        self._replies.task_done()
        if isinstance(reply, Exception):
            raise reply
        if reply is None:
            reply, self._checkpoint = pb.StreamResponse(checkpoint=self._checkpoint), None
        return reply

    def leave(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.resumable:
            self._leg.idle_seconds = self._hub.settings.call_timeout
        elif self._leg.tracks:
            self._leg.close("hangup")

    def hold(self, held: bool) -> None:
        if held:
            self._flowing.clear()
        else:
            self._flowing.set()

    def acknowledge(self, marks: list[Mark], complete: bool) -> None:
        if self._checkpoint is None:
            self._replies.put_nowait(None)
        self._complete = complete
        self._checkpoint = pb.Checkpoint(
            call=self._leg.call,
            second=max(self._start.checkpoint.second, min(mark.replay_from for mark in marks)),
            cursor=self._cursor,
            complete=complete,
        )
        for sequence, floor, scored, (memory, silent) in marks if self.resumable else ():
            self._checkpoint.marks.add(
                sequence=sequence,
                floor=floor,
                scored=scored,
                memory=memory.tobytes(),
                silent=silent,
            )

    def warn(self, text: str) -> None:
        self._replies.put_nowait(pb.StreamResponse(warning=text))

    def end(self, error: SylbusError | None) -> None:
        if error or not self._complete:
            self._replies.put_nowait(error or UnavailableError("capture is stopping"))


def _marks(checkpoint: pb.Checkpoint, channels: int) -> list[Mark]:
    fresh = vad.State()
    reach = (checkpoint.second + _MOST_REPLAY_SECONDS) / vad.FRAME_SECONDS
    if len(checkpoint.marks) != channels or not all(
        len(m.memory) == fresh.memory.nbytes
        and m.scored <= m.floor <= reach
        and m.silent <= fresh.silent
        for m in checkpoint.marks
    ):
        raise InputError("the checkpoint is not one that this stream was given")
    memories = (np.frombuffer(m.memory, np.float32).reshape(2, -1) for m in checkpoint.marks)
    return [
        Mark(m.sequence, m.floor, m.scored, vad.State(memory, m.silent))
        for m, memory in zip(checkpoint.marks, memories, strict=True)
    ]


def _caught_up(marks: list[Mark], hold: ledger.Leg) -> list[Mark]:
    """The client's marks, moved past the utterances that reached Redis after they were sent."""
    return [
        mark._replace(
            sequence=max(mark.sequence, sequence),
            floor=max(mark.floor, round(hold.heard[channel] / vad.FRAME_SECONDS)),
        )
        for mark, (channel, sequence) in zip(marks, hold.next_sequence.items(), strict=True)
    ]
