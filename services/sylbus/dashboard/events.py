"""One viewer's event stream: the live calls, what it missed, and then every update."""

import asyncio
import time

from pydantic import BaseModel, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from sylbus.dashboard import views
from sylbus.dashboard.backend import Backend
from sylbus.dashboard.hub import Beat, Hub, Viewer
from sylbus.errors import SylbusError
from sylbus.v1.archive_pb2 import CallFilter, ListCallsRequest

# Aggregators stamp updates by their own clocks, a moment before they publish them.
SLACK_SECONDS = 30


class Follow(BaseModel):
    follow: str


async def stream(socket: WebSocket, hub: Hub, backend: Backend, after: float | None) -> None:
    await socket.accept()
    with hub.viewer() as viewer:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_speak(socket, hub, backend, viewer, after, tasks))
                await _listen(socket, viewer)
        except* WebSocketDisconnect:
            pass


async def _listen(socket: WebSocket, viewer: Viewer) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        try:
            viewer.call = Follow.model_validate_json(message.get("text") or "").follow
        except ValidationError:
            await socket.close(1003, 'the only message is {"follow": CALL}')
            break
    raise WebSocketDisconnect


async def _speak(
    socket: WebSocket,
    hub: Hub,
    backend: Backend,
    viewer: Viewer,
    cursor: float | None,
    tasks: asyncio.TaskGroup,
) -> None:
    """`cursor` moves on only once the viewer has every final result before it."""
    catching_up: asyncio.Task[None] | None = None
    while True:
        message = await viewer.get()
        if isinstance(message, str):
            await socket.send_text(message)
        elif isinstance(message, Beat):
            if not catching_up or catching_up.done():
                cursor = message.cursor
            await socket.send_json({"type": "cursor", "cursor": cursor, "now": time.time()})
        elif hub.error:
            await socket.send_json({"type": "offline", "error": hub.error})
        elif hub.cursor:
            if catching_up:
                catching_up.cancel()
            if cursor is None:
                cursor = hub.cursor
            else:
                catching_up = tasks.create_task(_send_missed(socket, backend, cursor))
            head = f'"type":"snapshot","cursor":{cursor},"now":{time.time()}'
            await socket.send_text(f'{{{head},"calls":{hub.live_calls()}}}')


async def _send_missed(socket: WebSocket, backend: Backend, after: float) -> None:
    """From the archive, which has them however long the viewer was away. Waits out its outages."""
    request = ListCallsRequest(filter=CallFilter(ended_since=after - SLACK_SECONDS), limit=200)
    while True:
        try:
            page = await backend.ask(backend.archive.ListCalls, request)
        except SylbusError:
            page = None
        if page is None or (page.behind and not request.page):
            await asyncio.sleep(1)
            continue
        calls = [views.summary(c.latest) for c in page.calls if not c.latest.call.recorded]
        missed = {"type": "missed", "calls": calls, "more": bool(page.next_page)}
        await socket.send_text(views.dumps(missed))
        if not page.next_page:
            return
        request.page = page.next_page
