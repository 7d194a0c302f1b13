"""The event stream, read once by a process and handed to any number of watchers in it."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from typing import Any

from redis import RedisError

from sylbus.bus import keys
from sylbus.bus.connection import OUTAGE, Redis, position
from sylbus.errors import InputError
from sylbus.v1.call_pb2 import Update

KEPT_SECONDS = 120
MOST_EVENTS = 100_000
_PAGE = 500
_Event = tuple[str, str, bytes]  # cursor, call, Update


def newest_cursor(redis: Redis) -> str:
    last = redis.xrevrange(keys.EVENTS, count=1)
    return str(last[0][0].decode()) if last else "0-0"


def latest(redis: Redis, call: str) -> Update | None:
    """A call's last update, without its utterance; kept for a few minutes after its end."""
    record = redis.hget(keys.call(call), "latest")
    return Update.FromString(record) if record else None


class Feed:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._cursor = newest_cursor(redis)
        self._watchers: defaultdict[str, set[asyncio.Queue[_Event]]] = defaultdict(set)

    async def run(self) -> None:
        while True:
            for event in await asyncio.to_thread(self._read):
                self._cursor = event[0]
                for call in ("", event[1]):
                    for queue in self._watchers.get(call, ()):
                        if not queue.full():
                            queue.put_nowait(event)

    async def follow(self, call: str = "", after: str = "") -> AsyncGenerator[Update, None]:
        """Updates after a cursor, or from now on. One call's end with its final update."""
        if after and not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", after):
            raise InputError(f"{after[:40]!r} is not a cursor")
        queue: asyncio.Queue[_Event] = asyncio.Queue(_PAGE)
        self._watchers[call].add(queue)
        after = after or self._cursor
        try:
            # Read before the stream, which by then holds every update up to this one.
            ended = await _patiently(latest, self._redis, call) if call else None
            behind = True
            while True:
                if behind or queue.full():
                    # A watcher that has fallen behind reads from Redis, and slows no other.
                    while not queue.empty():
                        queue.get_nowait()
                    page = await _patiently(
                        self._redis.xrange, keys.EVENTS, f"({after}", "+", _PAGE
                    )
                    events, behind = _events(page), len(page) == _PAGE
                elif ended and ended.final:  # it has left the stream, or lies before the cursor
                    yield ended
                    return
                else:
                    events = [await queue.get()]
                    behind = queue.qsize() >= _PAGE - 1
                for cursor, owner, data in events:
                    if position(cursor) <= position(after):
                        continue
                    after = cursor
                    if call in ("", owner):
                        update = Update.FromString(data)
                        update.cursor = cursor
                        yield update
                        if call and update.final:
                            return
        finally:
            self._watchers[call].discard(queue)
            if not self._watchers[call]:
                del self._watchers[call]

    def _read(self) -> list[_Event]:
        try:
            reply = self._redis.xread({keys.EVENTS: self._cursor}, _PAGE // 2, block=500)
        except RedisError:
            time.sleep(0.2)
            return []
        return _events(reply[0][1]) if reply else []


async def _patiently(read: Any, *arguments: object) -> Any:
    while True:
        try:
            return await asyncio.to_thread(read, *arguments)
        except OUTAGE:
            await asyncio.sleep(0.2)


def _events(reply: Any) -> list[_Event]:
    return [(id_.decode(), fields[b"call"].decode(), fields[b"data"]) for id_, fields in reply]
