"""One Watch stream for the process, written as JSON once and handed to every viewer."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from sylbus.dashboard import views
from sylbus.dashboard.backend import Backend
from sylbus.errors import SylbusError
from sylbus.v1.aggregator_pb2 import LiveCalls
from sylbus.v1.call_pb2 import Update

BATCH_SECONDS = 0.04
BEAT_SECONDS = 3
MOST_WAITING_CHARACTERS = 2**21


@dataclass(frozen=True, slots=True)
class Beat:
    """Every update published until this time lies before it in the viewer's queue."""

    cursor: float


class Viewer:
    """What waits to be sent to one viewer. If it is too much, the viewer starts afresh."""

    def __init__(self) -> None:
        self.call = ""  # whose utterances it wants
        self._waiting: deque[str | Beat] = deque()
        self._size = 0
        self._stale = True
        self._wake = asyncio.Event()

    def put(self, message: str | Beat) -> None:
        if self._stale:
            return
        self._waiting.append(message)
        self._size += _size(message)
        self._wake.set()
        if self._size > MOST_WAITING_CHARACTERS:
            self.restart()

    def restart(self) -> None:
        self._waiting.clear()
        self._size, self._stale = 0, True
        self._wake.set()

    async def get(self) -> str | Beat | None:
        """The next message, or None when the viewer must start again from a snapshot."""
        while not self._stale and not self._waiting:
            self._wake.clear()
            await self._wake.wait()
        if self._stale:
            self._stale = False
            return None
        self._size -= _size(self._waiting[0])
        return self._waiting.popleft()


def _size(message: str | Beat) -> int:
    return len(message) if isinstance(message, str) else 100


@dataclass(frozen=True, slots=True)
class _Live:
    place: tuple[float, int]  # the call's start, since an id can be used again, and its revision
    text: str


class Hub:
    """Watches only while somebody is looking."""

    def __init__(self, backend: Backend) -> None:
        self.cursor = 0.0  # the time up to which it has seen every update; 0 while not watching
        self.error = ""  # why not, if it has tried
        self._backend = backend
        self._viewers: set[Viewer] = set()
        self._wanted = asyncio.Event()
        self._live: dict[str, _Live] = {}
        self._batch: list[Update] = []

    @contextmanager
    def viewer(self) -> Iterator[Viewer]:
        viewer = Viewer()
        self._viewers.add(viewer)
        self._wanted.set()
        try:
            yield viewer
        finally:
            self._viewers.remove(viewer)

    def live_calls(self) -> str:
        """A JSON list, as of `cursor`."""
        return "[" + ",".join(call.text for call in self._live.values()) + "]"

    async def run(self) -> None:
        while True:
            if not self._viewers:
                self.error = ""
                self._wanted.clear()
                await self._wanted.wait()
            try:
                await self._watch()
            except SylbusError as error:
                self.error = str(error)
                self._restart_viewers()
                await asyncio.sleep(1)

    async def _watch(self) -> None:
        asked = time.time()
        listed = await self._list()
        self._live = {update.call.id: _as_live(update) for update in listed.calls}
        self.cursor, self.error = asked, ""
        self._restart_viewers()
        tasks = [asyncio.create_task(work) for work in (self._read(listed.cursor), self._check())]
        try:
            for done in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                done.result()
        finally:
            for task in tasks:
                task.cancel()
            self.cursor, self._live, self._batch = 0.0, {}, []

    async def _read(self, after: str) -> None:
        async for update in self._backend.watch(after):
            if not self._batch:
                asyncio.get_running_loop().call_later(BATCH_SECONDS, self._flush)
            self._batch.append(update)

    async def _check(self) -> None:
        """Watch waits silently through a Redis outage, and says nothing of calls lost in one."""
        missing: set[str] = set()
        while self._viewers:
            before, since = self.cursor, time.time()
            await asyncio.sleep(BEAT_SECONDS)
            known = set(self._live)
            gone = known - {update.call.id for update in (await self._list()).calls}
            if gone & missing:
                return
            missing = gone
            if self.cursor == before and not gone:  # nothing has happened meanwhile
                self.cursor = since
            for viewer in self._viewers:
                viewer.put(Beat(self.cursor))

    async def _list(self) -> LiveCalls:
        return await self._backend.ask(self._backend.aggregator.ListLive, Empty(), seconds=8)

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        followed = {viewer.call for viewer in self._viewers}
        texts: list[str] = []
        moments: list[tuple[str, str]] = []
        for update in batch:
            self.cursor = update.published_at
            call, now = update.call.id, _as_live(update)
            known = self._live.get(call)
            if known and known.place[0] == now.place[0] and known.place >= now.place:
                continue
            if update.final:
                self._live.pop(call, None)
            else:
                self._live[call] = now
            texts.append(now.text)
            if call in followed and update.HasField("utterance"):
                name = {"call": call, "started_at": update.call.started_at}
                moment = {"type": "moment", **name, "moment": views.moment(update)}
                moments.append((call, views.dumps(moment)))
        if not texts:
            return
        message = '{"type":"updates","calls":[' + ",".join(texts) + "]}"
        for viewer in self._viewers:
            for call, text in moments:
                if call == viewer.call:
                    viewer.put(text)
            viewer.put(message)

    def _restart_viewers(self) -> None:
        for viewer in self._viewers:
            viewer.restart()


def _as_live(update: Update) -> _Live:
    return _Live((update.call.started_at, update.revision), views.dumps(views.summary(update)))
