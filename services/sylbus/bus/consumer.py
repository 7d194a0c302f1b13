"""The one loop that feeds every stage from its queue."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

import structlog
from redis import RedisError, ResponseError

from sylbus.bus import keys
from sylbus.bus.connection import OUTAGE, Redis, position
from sylbus.bus.members import Meter
from sylbus.bus.stage import Command, Entry, Outcome, Stage
from sylbus.errors import UnavailableError
from sylbus.logs import where

log = structlog.get_logger()

ABANDONED_MS = 3000  # an entry whose claim was not renewed for this long is taken over
RENEW_SECONDS = 0.5
MOST_DELIVERIES = 6  # an entry that has outlived this many workers is what kills them
MOST_DEAD_LETTERS = 1000


class Consumer:
    def __init__(self, redis: Redis, stage: Stage, name: str, meter: Meter) -> None:
        self._redis, self._stage, self._name, self._meter = redis, stage, name, meter
        self._queue = (stage.stream, keys.GROUP)
        self._commit = redis.register_script(files(__package__).joinpath("commit.lua").read_text())
        self._held: Sequence[Entry] = ()
        self._next_reclaim = 0.0

    def run(self, stop: threading.Event) -> None:
        """Works until `stop` is set, and finishes the batch in hand first."""
        finished = threading.Event()
        threading.Thread(target=self._renew, args=(finished,), daemon=True).start()
        try:
            while not stop.is_set():
                try:
                    if 0 < self.step() < self._stage.batch_size:
                        stop.wait(self._stage.gather)
                except (UnavailableError, RedisError) as error:
                    log.warning("waiting", stream=self._stage.stream, cause=str(error)[:200])
                    stop.wait(0.5)
        finally:
            finished.set()

    def step(self) -> int:
        """Takes one batch, if one comes within a moment, sees it through, and gives its size."""
        try:
            self._held = self._reclaim() or self._read()
        except ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            with suppress(ResponseError):  # another copy was quicker
                self._redis.xgroup_create(*self._queue, id="0", mkstream=True)
            return 0
        try:
            self._work(self._held)
            return len(self._held)
        except UnavailableError:
            # Not the entries' fault: offer them to other workers, with a clean record.
            held, self._held = self._held, ()
            self._claim(held, idle=ABANDONED_MS, retrycount=1)
            raise
        finally:
            self._held = ()

    def _read(self) -> list[Entry]:
        reply = self._redis.xreadgroup(
            keys.GROUP, self._name, {self._stage.stream: ">"}, self._stage.batch_size, block=500
        )
        return _entries(reply[0][1]) if reply else []

    def _reclaim(self) -> list[Entry]:
        if time.monotonic() < self._next_reclaim:
            return []
        pending = self._redis.xpending_range(
            *self._queue, "-", "+", self._stage.batch_size, idle=ABANDONED_MS
        )
        if not pending:
            self._next_reclaim = time.monotonic() + 0.5
            return []
        # An entry that was abandoned twice goes alone, so that it takes no others down with it.
        deliveries = pending[0]["times_delivered"]
        chosen = pending[:1] if deliveries > 1 else [p for p in pending if p["times_delivered"] < 2]
        ids = [p["message_id"] for p in chosen]
        entries = _entries(self._redis.xclaim(*self._queue, self._name, ABANDONED_MS, ids))
        self._meter.count("reclaimed", len(entries))
        if entries and deliveries >= MOST_DELIVERIES:
            self._finish([self._dead_letter(entries[0], "it stopped every worker that took it")])
            return []
        return entries

    def _work(self, entries: Sequence[Entry]) -> None:
        while entries:
            try:
                outcomes = self._stage.process(entries)
            except (UnavailableError, *OUTAGE):
                raise
            except Exception as error:
                if len(entries) > 1:
                    for entry in entries:
                        self._work([entry])
                    return
                # An exception's message may quote the call, so only its kind and place are told.
                log.error(
                    "failed", call=entries[0].call, error=type(error).__name__, at=where(error)
                )
                outcomes = [self._dead_letter(entries[0], type(error).__name__)]
            entries = self._finish(outcomes)

    def _dead_letter(self, entry: Entry, cause: str) -> Outcome:
        stream = self._stage.stream
        service = next((name for name, queue in keys.QUEUES.items() if queue == stream), stream)
        reason = f"set aside by the {service}: {cause}"
        log.error("set aside", call=entry.call, stream=stream, cause=cause)
        self._meter.count("set_aside")
        letter: Command = (
            *("XADD", keys.DEAD, "MAXLEN", MOST_DEAD_LETTERS, "*"),
            *("call", entry.call, "data", entry.data, "stream", stream, "reason", reason),
        )
        return Outcome([entry], [letter, *self._stage.set_aside(entry, reason)])

    def _finish(self, outcomes: Sequence[Outcome]) -> list[Entry]:
        """Commits the outcomes; returns the entries whose guard had changed."""
        arguments: list[object] = [keys.GROUP]
        for outcome in outcomes:
            arguments += (*outcome.guard, len(outcome.entries), *(e.id for e in outcome.entries))
            arguments.append(len(outcome.commands))
            for command in outcome.commands:
                arguments += (len(command), *command)
        results = self._commit(keys=[self._stage.stream], args=arguments)
        again: list[Entry] = []
        for outcome, result in zip(outcomes, results, strict=True):
            if result < 0:
                again += outcome.entries
            elif result:
                for entry in outcome.entries:
                    self._meter.done(time.time() - position(entry.id)[0] / 1000)
        return again

    def _renew(self, finished: threading.Event) -> None:
        """Keeps the claim on the batch in hand fresh, so that slow is not taken for dead."""
        while not finished.wait(RENEW_SECONDS):
            with suppress(RedisError):
                self._claim(self._held)

    def _claim(self, entries: Sequence[Entry], **options: int) -> None:
        if entries:
            ids = [entry.id for entry in entries]
            self._redis.xclaim(*self._queue, self._name, 0, ids, justid=True, **options)


def _entries(reply: Any) -> list[Entry]:
    return [
        Entry(id_.decode(), fields.get(b"call", b"").decode(), fields.get(b"data", b""))
        for id_, fields in reply
        if fields
    ]
