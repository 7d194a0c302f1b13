"""The client for asyncio."""

import asyncio
import os
import secrets
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Mapping,
    Sequence,
)
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

import grpc

from sylbus.audio.files import Source, read_file
from sylbus.audio.pcm import RawFormat
from sylbus.client.requests import Requests
from sylbus.client.streaming import AsyncCall
from sylbus.client.update import Update
from sylbus.errors import UnavailableError
from sylbus.rpc.channels import async_channel, authorization
from sylbus.rpc.status import plain_errors
from sylbus.settings import Settings
from sylbus.v1 import aggregator_pb2, aggregator_pb2_grpc, capture_pb2, capture_pb2_grpc

if TYPE_CHECKING:
    from sylbus.v1.aggregator_pb2_grpc import AggregatorAsyncStub
    from sylbus.v1.capture_pb2_grpc import CaptureAsyncStub

_FRAME_SECONDS = 0.1
_TIMEOUT = 40


P = ParamSpec("P")
T = TypeVar("T")


def _threaded(
    method: Callable[Concatenate[Requests, P], T],
) -> Callable[Concatenate["AsyncClient", P], Awaitable[T]]:
    """A plain request, as a method that does not hold up the event loop."""

    async def ask(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, Requests(self.settings), *args, **kwargs)

    ask.__doc__ = method.__doc__
    return ask


def _listed(
    method: Callable[Concatenate[Requests, P], Iterable[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    """The same for a request whose results come one by one."""

    async def ask(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        results = iter(await _threaded(method)(self, *args, **kwargs))
        while (result := await asyncio.to_thread(lambda: next(results, None))) is not None:
            yield result

    ask.__doc__ = method.__doc__
    return ask


class AsyncClient:
    status = _threaded(Requests.status)
    calls = _listed(Requests.calls)
    call = _threaded(Requests.call)
    export = _listed(Requests.export)
    search = _threaded(Requests.search)
    erase = _threaded(Requests.erase)
    correct = _threaded(Requests.correct)
    teach = _threaded(Requests.teach)
    ingest = _threaded(Requests.ingest)
    rescore = _threaded(Requests.rescore)
    retrain = _threaded(Requests.retrain)
    train = _threaded(Requests.train)
    jobs = _threaded(Requests.jobs)
    wait = _threaded(Requests.wait)
    add_rule = _threaded(Requests.add_rule)
    remove_rule = _threaded(Requests.remove_rule)
    rules = _threaded(Requests.rules)
    webhook_secret = _threaded(Requests.webhook_secret)
    models = _threaded(Requests.models)
    model = _threaded(Requests.model)
    push_model = _threaded(Requests.push_model)
    activate_model = _threaded(Requests.activate_model)

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        server: str | None = None,
        token: str | None = None,
    ) -> None:
        """Without settings, reads the SYLBUS_* variables; `server` and `token` override theirs."""
        self.settings = settings or Settings.load(server=server, token=token)
        self._channels: list[grpc.aio.Channel] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for channel in self._channels:
            await channel.close()

    def _channel(self, service: str) -> grpc.aio.Channel:
        self._channels.append(async_channel(self.settings, self.settings.address(service)))
        return self._channels[-1]

    @cached_property
    def _capture(self) -> "CaptureAsyncStub":
        return capture_pb2_grpc.CaptureStub(self._channel("capture"))

    @cached_property
    def _aggregator(self) -> "AggregatorAsyncStub":
        return aggregator_pb2_grpc.AggregatorStub(self._channel("aggregator"))

    def stream(
        self,
        form: RawFormat,
        *,
        call: str | None = None,
        metadata: Mapping[str, str] | None = None,
        roles: Sequence[str] = (),
        channel: int | None = None,
        key: str | None = None,
        wait: float = 0,
    ) -> AsyncCall:
        """A live call, to use with `async with`.

        Two streams with the same `call` and `key`, each with its own `channel`, make one call.
        `wait` is how long to keep trying a server that cannot be reached at the start.
        """
        start = capture_pb2.Start(
            call=call or f"call-{secrets.token_hex(6)}",
            format=capture_pb2.Format(
                encoding=form.encoding, sample_rate=form.sample_rate, channels=form.channels
            ),
            metadata=metadata,
            roles=dict(enumerate(roles)),
            key=key or secrets.token_hex(16),
            first_channel=channel,
            resumable=True,
        )
        return AsyncCall(self._capture, self.settings, start, wait)

    async def send(
        self,
        source: Source,
        *,
        realtime: bool = False,
        raw: RawFormat | None = None,
        call: str | None = None,
        metadata: Mapping[str, str] | None = None,
        roles: Sequence[str] = (),
    ) -> AsyncGenerator[Update, None]:
        """Streams a recording as a call, and yields its updates up to the final one."""
        blocks = read_file(source, raw)
        first = await asyncio.to_thread(next, blocks)
        form = RawFormat("s16le", first.sample_rate, len(first.samples))
        pace = form.stride * form.sample_rate
        frame = round(pace * (_FRAME_SECONDS if realtime else 1))

        async def play() -> None:
            try:
                began, played, sound = time.monotonic(), 0, first.samples.T.tobytes()
                while True:
                    more = await asyncio.to_thread(read, frame)
                    sound += more
                    for place in range(0, len(sound) - (frame - 1 if more else 0), frame):
                        piece = sound[place : place + frame]
                        played += len(piece)
                        if realtime:
                            await asyncio.sleep(began + played / pace - time.monotonic())
                        await live.write(piece)
                    if not more:
                        return
                    sound = sound[len(sound) - len(sound) % frame :]
            finally:
                live.finish()

        def read(size: int) -> bytes:
            sound = b""
            while len(sound) < size and (block := next(blocks, None)):
                sound += block.samples.T.tobytes()
            return sound

        name = call or _call_id(source)
        async with self.stream(form, call=name, metadata=metadata, roles=roles) as live:
            player = asyncio.create_task(play())
            try:
                async for update in live:
                    yield update
                await player
            finally:
                player.cancel()
                await asyncio.gather(player, return_exceptions=True)

    async def watch(self, call: str = "") -> AsyncGenerator[Update, None]:
        """Updates of all live calls, or of one up to its final update. Rides out a restart."""
        request = aggregator_pb2.WatchRequest(call=call)
        deadline = 0.0
        while True:
            rpc = self._aggregator.Watch(request, metadata=authorization(self.settings))
            began = time.monotonic()
            try:
                with plain_errors(self.settings.address("aggregator")):
                    async for update in rpc:
                        request.after, began = update.cursor or request.after, 0
                        yield Update.from_proto(update)
                        if call and update.final:
                            return
            except UnavailableError:
                if time.monotonic() - began > 1:  # it had been connected
                    deadline = time.monotonic() + self.settings.call_timeout
                if time.monotonic() > deadline:
                    raise
            finally:
                rpc.cancel()
            await asyncio.sleep(0.2)

    async def pause(self, call: str) -> None:
        """Stops monitoring a call from any source: its audio counts as silence until `resume`."""
        await self._set_paused(capture_pb2.PauseRequest(call=call, paused=True))

    async def resume(self, call: str) -> None:
        await self._set_paused(capture_pb2.PauseRequest(call=call, paused=False))

    async def _set_paused(self, request: capture_pb2.PauseRequest) -> None:
        with plain_errors(self.settings.address("capture")):
            await self._capture.SetPaused(
                request, timeout=_TIMEOUT, metadata=authorization(self.settings)
            )

    async def receive_rtp(
        self,
        call: str,
        *,
        channel: int | None = None,
        metadata: Mapping[str, str] | None = None,
        sample_rate: int | None = None,
    ) -> int:
        """The UDP port to send a call's RTP to; with `channel`, one of its two legs."""
        request = capture_pb2.RtpRequest(
            call=call, channel=channel, metadata=metadata, sample_rate=sample_rate
        )
        with plain_errors(self.settings.address("capture")):
            reply = await self._capture.ReceiveRtp(
                request, timeout=_TIMEOUT, metadata=authorization(self.settings)
            )
        return reply.port


def _call_id(source: Source) -> str:
    """The file's stem and a random ending, so that one file can be sent twice."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    stem = "stdin" if name == "-" else Path(str(name)).stem or "call"
    return "".join(c if c.isprintable() else "_" for c in stem[:240]) + f"-{secrets.token_hex(3)}"
