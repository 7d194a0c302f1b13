"""All of this process's legs: one clock, one voice-detector batch, and one guard on the load."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

import structlog

from sylbus.audio.cutter import advance
from sylbus.bus import keys
from sylbus.bus.connection import OUTAGE
from sylbus.bus.ledger import Ledger
from sylbus.capture.leg import Leg
from sylbus.capture.settings import CaptureSettings
from sylbus.capture.track import TICK_SECONDS
from sylbus.errors import LimitError, UnavailableError
from sylbus.logs import where
from sylbus.shell import Shell

log = structlog.get_logger()
T = TypeVar("T")

PAUSES = "sylbus:pauses"  # a Pub/Sub channel: the ids of calls that were just paused or resumed
MOST_QUEUED = 2000  # utterances waiting for a decoder: about 100 MB of telephone speech
# Audio from ahead of real time is queued only up to about this many utterances, or seconds.
_EARLY_COUNT, _EARLY_SECONDS = 8, 20
_BULK_SECONDS = 48  # of such audio, cut in one tick
_PAUSE_SECONDS = 0.3  # for the other copies to hear of a pause
_BUSIEST = 0.98  # of a core; just below it, reads only come in larger batches

# The utterances that no decoder has taken yet.
_WAITING = """
return redis.call('XLEN', KEYS[1]) - (redis.pcall('XPENDING', KEYS[1], ARGV[1])[1] or 0)
"""


class Hub:
    def __init__(self, shell: Shell, settings: CaptureSettings) -> None:
        self.settings, self.meter = settings, shell.meter
        self.ledger = Ledger(shell.redis, settings)
        self._redis, self._stopping = shell.redis, shell.stopping
        self._legs: dict[Leg, asyncio.Task[None]] = {}
        self._early = asyncio.Lock()
        self._queued = 0
        self._load = 0.0  # the share of a core that live calls have lately taken
        self._loop = asyncio.get_running_loop()
        self._pauses = shell.redis.pubsub(ignore_subscribe_messages=True)
        self._pauses.subscribe(PAUSES)
        shell.spawn(self._run())
        shell.every(0.02, self._hear_pauses)
        shell.every(0.5, self._count_queued)

    def start(self, leg: Leg) -> Leg:
        self._legs[leg] = task = asyncio.create_task(leg.run())
        task.add_done_callback(lambda _: self._legs.pop(leg))
        if self._stopping.is_set():
            self._loop.call_soon(self._let_go, leg)
        return leg

    def admit(self, call: str) -> None:
        if self._stopping.is_set():
            raise UnavailableError(f"call {call} refused: this capture service is stopping")
        if self._load > _BUSIEST:
            raise LimitError(f"call {call} refused: this capture service is full; add another")

    async def drain(self) -> None:
        while self._legs:
            for leg in self._legs:
                self._let_go(leg)
            await asyncio.wait(self._legs.values())

    def _let_go(self, leg: Leg) -> None:
        leg.close(None if leg.source.resumable else "shutdown")

    async def _run(self) -> None:
        wall, cpu = time.monotonic(), time.process_time()
        while True:
            await asyncio.sleep(max(0.005, TICK_SECONDS - (time.monotonic() - wall)))
            before, used = (wall, cpu), (wall := time.monotonic(), cpu := time.process_time())
            # Bulk audio takes whatever is spare, so it says nothing of the room that is left.
            share = 0 if self._tick() else (used[1] - before[1]) / (used[0] - before[0])
            self._load += (min(share, 1) - self._load) / 16

    def _tick(self) -> bool:
        """Cuts what has arrived. Returns whether any of it came in bulk."""
        legs, budget = [], float(_BULK_SECONDS)
        for leg in [leg for leg in self._legs if not leg.closed]:
            if leg.tracks and (waiting := leg.tracks[0].feed.waiting) > 2:
                if budget <= 0:
                    continue
                budget -= waiting * len(leg.cutters)
                self._legs[leg] = self._legs.pop(leg)  # to the back of the line
            try:
                leg.pump()
            except Exception as error:  # one call's audio must not take the others down
                log.error("leg failed", call=leg.call, error=type(error).__name__, at=where(error))
                leg.close(None)
            legs.append(leg)
        advance(cutter for leg in legs for cutter in leg.cutters)
        for leg in legs:
            leg.collect()
        return budget < _BULK_SECONDS

    @asynccontextmanager
    async def turn(self, seconds: float, early: float) -> AsyncIterator[None]:
        """Waits for room in the queue, for an utterance that is `early` seconds ahead of its time.

        Early ones go in one by one while the decoders have little to do, so that a recording sent
        at full speed never stands between a live call and a decoder.
        """
        async with AsyncExitStack() as stack:
            if early > 1:
                most = min(_EARLY_COUNT, _EARLY_SECONDS / seconds)
                with suppress(TimeoutError):
                    async with asyncio.timeout(early):
                        await stack.enter_async_context(self._early)
                        while not self._stopping.is_set():
                            if await self.patiently(self._count_queued) < most:
                                break
                            await asyncio.sleep(0.02)
            while self._queued >= MOST_QUEUED and not self._stopping.is_set():
                await asyncio.sleep(0.1)
            self._queued += 1
            yield

    def _count_queued(self) -> int:
        self._queued = int(self._redis.eval(_WAITING, 1, keys.UTTERANCES, keys.GROUP))
        return self._queued

    async def patiently(self, step: Callable[[], T]) -> T:
        """Runs a Redis step that is safe to repeat, through an outage as long as a call's lease."""
        deadline = time.monotonic() + self.settings.call_timeout
        while True:
            try:
                return await asyncio.to_thread(step)
            except (UnavailableError, *OUTAGE) as error:
                if time.monotonic() > deadline:
                    raise UnavailableError(str(error)) from None
            await asyncio.sleep(0.2)

    async def has_ended(self, call: str) -> bool:
        return bool(await self.patiently(lambda: self._redis.hexists(keys.call(call), "ended")))

    async def set_paused(self, call: str, paused: bool) -> None:
        await asyncio.to_thread(self.ledger.pause, call, paused)
        self._tell(call, paused)
        copies = await asyncio.to_thread(self._redis.publish, PAUSES, call)
        if copies > 1:  # the caller may start the payment as soon as this returns
            await asyncio.sleep(_PAUSE_SECONDS)

    def _hear_pauses(self) -> None:
        while not self._stopping.is_set() and (message := self._pauses.get_message(timeout=0.5)):
            self._loop.call_soon_threadsafe(self._tell, message["data"].decode(), None)

    def _tell(self, call: str, paused: bool | None) -> None:
        for leg in self._legs:
            if leg.call == call:
                leg.call_paused(paused)
