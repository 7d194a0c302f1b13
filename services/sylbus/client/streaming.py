"""One call's stream. It keeps unacknowledged audio, so that it can resume on a new connection."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import grpc
from google.protobuf.empty_pb2 import Empty

from sylbus.audio.pcm import RawFormat
from sylbus.client.update import Update
from sylbus.errors import ConflictError, SylbusError, UnavailableError
from sylbus.rpc.channels import authorization
from sylbus.rpc.status import plain_errors
from sylbus.settings import Settings
from sylbus.v1 import capture_pb2 as pb

if TYPE_CHECKING:
    from sylbus.v1.capture_pb2_grpc import CaptureAsyncStub

    _Rpc = grpc.aio.StreamStreamCall[pb.StreamRequest, pb.StreamResponse]

log = logging.getLogger(__name__)

MOST_KEPT_SECONDS = 90  # of unacknowledged audio; `write` waits beyond it
_Piece = bytes | int  # whole samples, or so many bytes' worth of silence


class AsyncCall:
    """Made by `AsyncClient.stream`. Enter it, `write` audio, `finish`, and iterate for updates."""

    def __init__(
        self, stub: "CaptureAsyncStub", settings: Settings, start: pb.Start, wait: float
    ) -> None:
        self.id = start.call
        self.paused = False  # while true, what is written never leaves this process
        self.reconnections = 0
        self._stub, self._settings, self._start, self._wait = stub, settings, start, wait
        form = RawFormat(start.format.encoding, start.format.sample_rate, start.format.channels)
        self._stride, self._second = form.stride, form.stride * form.sample_rate
        self._unsent: deque[_Piece] = deque()
        self._sent: deque[_Piece] = deque()
        self._acknowledged = 0  # bytes, up to the head of _sent
        self._kept = 0
        self._split = b""
        self._finished = False
        self._deadline = 0.0
        self._accepted, self._more, self._room = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._updates: asyncio.Queue[Update | None] = asyncio.Queue()

    async def __aenter__(self) -> Self:
        """Returns once the call is accepted, or raises the refusal."""
        self._task = asyncio.create_task(self._run())
        try:
            await self._accepted.wait()
        except BaseException:
            self._task.cancel()
            raise
        if self._task.done():
            self._task.result()
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Hangs up, and waits for the final update; after an error, only briefly."""
        self.finish()
        try:
            if kind is None:
                await self._task
            else:
                with suppress(SylbusError, TimeoutError):
                    await asyncio.wait_for(self._task, 1)
        finally:
            self._task.cancel()

    async def write(self, audio: bytes) -> None:
        """Audio in the stream's format, split anywhere. Waits while the server holds it back."""
        audio = self._split + audio
        whole = len(audio) - len(audio) % self._stride
        self._split, paused = audio[whole:], self.paused
        for place in range(0, whole, self._second):
            piece = audio[place : min(place + self._second, whole)]
            await self._add(len(piece) if paused else piece)

    async def skip(self, seconds: float) -> None:
        """Silence in place of audio that was lost, so that later times stay right."""
        await self._add(round(seconds * self._start.format.sample_rate) * self._stride)

    def finish(self) -> None:
        """Hangs up. The remaining updates still come."""
        self._finished = True
        self._more.set()

    async def __aiter__(self) -> AsyncIterator[Update]:
        while update := await self._updates.get():
            yield update
        self._updates.put_nowait(None)
        await self._task

    async def _add(self, piece: _Piece) -> None:
        while self._kept > MOST_KEPT_SECONDS * self._second and not self._task.done():
            self._room.clear()
            await self._room.wait()
        if self._task.done():
            self._task.result()
        if self._finished or self._task.done():
            raise ConflictError(f"call {self.id} has ended")
        self._unsent.append(piece)
        self._kept += 0 if isinstance(piece, int) else len(piece)
        self._more.set()

    async def _run(self) -> None:
        self._deadline = time.monotonic() + self._wait
        masked = 0
        try:
            while True:
                try:
                    with plain_errors(self._settings.address("capture")):
                        try:
                            return await self._converse()
                        except grpc.aio.AioRpcError as error:
                            # When a write meets the end of a stream, gRPC hides the real status.
                            masked += 1
                            if (
                                error.code() is not grpc.StatusCode.INTERNAL
                                or masked > 20 + self.reconnections
                            ):
                                raise
                except UnavailableError:
                    if time.monotonic() > self._deadline:
                        raise
                    masked = 0
                await asyncio.sleep(0.1)
        finally:
            self._updates.put_nowait(None)
            self._accepted.set()
            self._room.set()

    async def _converse(self) -> None:
        """One connection's share of the call; returns after the final update."""
        self._unsent.extendleft(reversed(self._sent))
        self._sent.clear()
        rpc, sender = self._stub.Stream(metadata=authorization(self._settings)), None
        try:
            with suppress(asyncio.InvalidStateError):
                await rpc.write(pb.StreamRequest(start=self._start))
            async for reply in rpc:
                if reply.HasField("checkpoint"):
                    self._let_go(reply.checkpoint)
                    if not sender:
                        sender = asyncio.create_task(self._send(rpc))
                        self.reconnections += self._accepted.is_set()
                        self._accepted.set()
                elif reply.HasField("update"):
                    self._start.after = reply.update.cursor or self._start.after
                    self._updates.put_nowait(Update.from_proto(reply.update))
                    if reply.update.final:
                        return self._check_end(reply.update.end_reason)
                else:
                    log.warning("%s: %s", self.id, reply.warning)
            raise UnavailableError(f"the stream of call {self.id} ended early")
        finally:
            if sender:
                self._deadline = time.monotonic() + self._settings.call_timeout
                sender.cancel()
            rpc.cancel()

    def _check_end(self, reason: str) -> None:
        if not (self._finished and (reason == "hangup" or self._start.checkpoint.complete)):
            raise ConflictError(f"call {self.id} ended before its audio did ({reason})")

    async def _send(self, rpc: "_Rpc") -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the reader learns why
            while self._unsent or not self._finished:
                if not self._unsent:
                    self._more.clear()
                    await self._more.wait()
                    continue
                self._sent.append(piece := self._unsent.popleft())
                if isinstance(piece, int):
                    await rpc.write(pb.StreamRequest(silence=piece // self._stride))
                else:
                    await rpc.write(pb.StreamRequest(audio=piece))
            await rpc.write(pb.StreamRequest(stop=Empty()))

    def _let_go(self, checkpoint: pb.Checkpoint) -> None:
        self.id = checkpoint.call
        self._start.checkpoint.CopyFrom(checkpoint)
        while self._sent and (spare := checkpoint.second * self._second - self._acknowledged) > 0:
            piece = self._sent.popleft()
            size = piece if isinstance(piece, int) else len(piece)
            if size > spare:
                self._sent.appendleft(piece - spare if isinstance(piece, int) else piece[spare:])
            self._acknowledged += min(size, spare)
            self._kept -= 0 if isinstance(piece, int) else min(size, spare)
        self._room.set()
