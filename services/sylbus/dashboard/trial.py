"""Try it: a browser's microphone, or a recording, becomes a call like any other."""

import asyncio
import io
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from sylbus.errors import InputError, LimitError, SylbusError
from sylbus.settings import Settings

if TYPE_CHECKING:
    from sylbus.client import AsyncClient, Update

MOST_FILE_BYTES = 100 * 2**20  # held in memory, so that no audio reaches the disk
MOST_FILES = 4
SILENT_SECONDS = 30

_METADATA = {"queue": "Try it"}


class Start(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sample_rate: int = 16_000  # of the microphone
    file: str = Field("", max_length=1000)  # or the name of a recording
    realtime: bool = True


class Trials:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files = asyncio.Semaphore(MOST_FILES)

    async def run(self, socket: WebSocket) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await self._converse(socket)
            except SylbusError as error:
                await socket.send_json({"type": "error", "error": str(error)})
            await socket.close()

    async def _converse(self, socket: WebSocket) -> None:
        try:
            start = Start.model_validate_json(await _receive(socket))
        except ValidationError:
            raise InputError('start with {"sample_rate": RATE} or {"file": NAME}') from None
        # Only now is NumPy needed; in a thread, since viewers must not wait for it.
        module = await asyncio.to_thread(import_module, "sylbus.client")
        async with module.AsyncClient(self._settings) as client:
            if not start.file:
                await _report(socket, _speak(socket, client, start.sample_rate))
            elif self._files.locked():
                raise LimitError(f"{MOST_FILES} recordings are being tried already")
            else:
                async with self._files:
                    await _play(socket, client, start)


async def _receive(socket: WebSocket) -> bytes | str:
    try:
        message = await asyncio.wait_for(socket.receive(), SILENT_SECONDS)
    except TimeoutError:
        raise LimitError(f"nothing was sent for {SILENT_SECONDS} s") from None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    content: bytes | str = message.get("text") or message.get("bytes") or b""
    return content


async def _pieces(socket: WebSocket) -> AsyncIterator[bytes]:
    """Binary messages, up to the text that ends them."""
    while isinstance(piece := await _receive(socket), bytes):
        yield piece


async def _speak(
    socket: WebSocket, client: "AsyncClient", sample_rate: int
) -> AsyncGenerator["Update", None]:
    from sylbus.client import RawFormat

    async def relay() -> None:
        try:
            async for piece in _pieces(socket):
                await call.write(piece)
        finally:
            call.finish()

    form, name = RawFormat("s16le", sample_rate, 1), f"microphone-{secrets.token_hex(3)}"
    async with client.stream(form, call=name, metadata=_METADATA, roles=["caller"]) as call:
        relaying = asyncio.create_task(relay())
        try:
            async for update in call:
                yield update
            await relaying
        finally:
            relaying.cancel()
            await asyncio.gather(relaying, return_exceptions=True)


async def _play(socket: WebSocket, client: "AsyncClient", start: Start) -> None:
    file = io.BytesIO()
    file.name = start.file
    async for piece in _pieces(socket):
        if file.write(piece) and file.tell() > MOST_FILE_BYTES:
            most = MOST_FILE_BYTES // 2**20
            raise LimitError(f"a recording may take {most} MB here; use `sylbus ingest`")
    file.seek(0)
    updates = client.send(file, realtime=start.realtime, metadata=_METADATA)
    # Any further message, or a closed socket, stops the playing.
    tasks = [asyncio.create_task(work) for work in (_report(socket, updates), socket.receive())]
    try:
        for done in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            done.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _report(socket: WebSocket, updates: AsyncGenerator["Update", None]) -> None:
    """Names the call. Its words reach the page through the event stream, as any call's do."""
    started = False
    async with aclosing(updates):
        async for update in updates:
            if not started:
                name = {"call": update.call, "started_at": update.message.call.started_at}
                await socket.send_json({"type": "started", **name})
                started = True
    await socket.send_json({"type": "ended"})
