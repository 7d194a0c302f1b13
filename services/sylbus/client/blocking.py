"""The client for plain Python: the asyncio one, on a thread of its own."""

import asyncio
import threading
from collections.abc import AsyncIterable, Awaitable, Iterator, Mapping, Sequence
from functools import cache
from typing import Self, TypeVar

from sylbus.audio.files import Source
from sylbus.audio.pcm import RawFormat
from sylbus.client.asynchronous import AsyncClient
from sylbus.client.requests import Requests
from sylbus.client.streaming import AsyncCall
from sylbus.client.update import Update
from sylbus.settings import Settings

T = TypeVar("T")


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="sylbus-client", daemon=True).start()
    return loop


def _wait(work: Awaitable[T]) -> T:
    async def run() -> T:
        return await work

    future = asyncio.run_coroutine_threadsafe(run(), _loop())
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


def _iterate(updates: AsyncIterable[Update]) -> Iterator[Update]:
    iterator = aiter(updates)

    async def step() -> Update | None:
        return await anext(iterator, None)

    while update := _wait(step()):  # the loop closes an iterator that is dropped half-way
        yield update


class Call:
    """Made by `Client.stream`. Enter it, `write` audio, `finish`, and iterate for updates."""

    def __init__(self, call: AsyncCall) -> None:
        self._call, self.id = call, call.id

    def __enter__(self) -> Self:
        _wait(self._call.__aenter__())
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _wait(self._call.__aexit__(kind))

    @property
    def paused(self) -> bool:
        """While true, what is written never leaves this process."""
        return self._call.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._call.paused = paused

    def write(self, audio: bytes) -> None:
        _wait(self._call.write(audio))

    def skip(self, seconds: float) -> None:
        _wait(self._call.skip(seconds))

    def finish(self) -> None:
        _loop().call_soon_threadsafe(self._call.finish)

    def __iter__(self) -> Iterator[Update]:
        """Waits for each update, so iterate after `finish` or on another thread."""
        return _iterate(self._call)


class Client(Requests):
    """The same methods as `AsyncClient`, which describes them. Threads may share one."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        server: str | None = None,
        token: str | None = None,
    ) -> None:
        self._client = AsyncClient(settings, server=server, token=token)
        super().__init__(self._client.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _wait(self._client.close())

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
    ) -> Call:
        async def make() -> AsyncCall:  # a channel belongs to the loop that it is made on
            return self._client.stream(
                form, call=call, metadata=metadata, roles=roles, channel=channel, key=key, wait=wait
            )

        return Call(_wait(make()))

    def send(
        self,
        source: Source,
        *,
        realtime: bool = False,
        raw: RawFormat | None = None,
        call: str | None = None,
        metadata: Mapping[str, str] | None = None,
        roles: Sequence[str] = (),
    ) -> Iterator[Update]:
        return _iterate(
            self._client.send(
                source, realtime=realtime, raw=raw, call=call, metadata=metadata, roles=roles
            )
        )

    def watch(self, call: str = "") -> Iterator[Update]:
        return _iterate(self._client.watch(call))

    def pause(self, call: str) -> None:
        _wait(self._client.pause(call))

    def resume(self, call: str) -> None:
        _wait(self._client.resume(call))

    def receive_rtp(
        self,
        call: str,
        *,
        channel: int | None = None,
        metadata: Mapping[str, str] | None = None,
        sample_rate: int | None = None,
    ) -> int:
        return _wait(
            self._client.receive_rtp(
                call, channel=channel, metadata=metadata, sample_rate=sample_rate
            )
        )
