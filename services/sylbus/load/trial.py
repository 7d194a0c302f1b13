"""One run at a fixed number of calls."""

import asyncio
import random
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sylbus.audio.cutter import TAIL_SECONDS
from sylbus.client import AsyncCall, AsyncClient
from sylbus.errors import LimitError, SylbusError
from sylbus.load.recording import FRAME_SECONDS, Recording
from sylbus.v1.aggregator_pb2 import Status

_MOST_STAGGER_SECONDS = 10
# Waking up is most of a sender's cost, so it sends all that is due this often. A frame's wait for
# that counts as delay.
_WAKE_SECONDS = 0.02
_FINAL_SECONDS = 60  # how long the last calls may take to end


@dataclass
class Observations:
    calls: int
    seconds: float
    ids: list[str] = field(default_factory=list)
    completed: int = 0
    refused: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    set_aside: int = 0
    most_at_once: int = 0
    frames: int = 0
    talking_frames: int = 0
    delays: list[float] = field(default_factory=list)
    # While all calls play: the time, this process's CPU time, and the system's status.
    samples: list[tuple[float, float, Status]] = field(default_factory=list)


class Trial:
    """Each of `calls` lines is busy for `seconds`, with a new call every `call_seconds`."""

    def __init__(
        self,
        client: AsyncClient,
        recordings: Sequence[Recording],
        calls: int,
        seconds: float,
        call_seconds: float | None = None,
    ) -> None:
        self._client, self._recordings = client, recordings
        self._call_frames = max(1, round((call_seconds or seconds) / FRAME_SECONDS))
        self._stagger = min(_MOST_STAGGER_SECONDS, seconds / 4)
        self._name = f"bench-{secrets.token_hex(3)}"
        self._at_once = 0
        self.seen = Observations(calls, seconds)

    async def run(self) -> Observations:
        lines = asyncio.gather(*map(self._line, range(self.seen.calls)))
        sampler = asyncio.create_task(self._sample())
        try:
            await asyncio.wait_for(lines, self._stagger + self.seen.seconds + _FINAL_SECONDS)
        except TimeoutError:
            self.seen.errors["no final update in time"] += 1
        finally:
            sampler.cancel()
        return self.seen

    async def _line(self, number: int) -> None:
        chance = random.Random(number)
        recording = self._recordings[number % len(self._recordings)]
        # Lines start at different moments and places, so that their utterances do not coincide.
        await asyncio.sleep(self._stagger * (number + chance.random()) / self.seen.calls)
        place = chance.randrange(len(recording.frames))
        left = max(1, round(self.seen.seconds / FRAME_SECONDS))
        # Where lines call again, the first calls differ in length, or all would hang up at once.
        count = left if left <= self._call_frames else chance.randint(1, self._call_frames)
        while left:
            try:
                await self._call(recording, range(place, place + count))
            except SylbusError as error:
                self.seen.refused += isinstance(error, LimitError)
                self.seen.errors[str(error).rpartition("refused: ")[2]] += 1
                return
            place, left = place + count, left - count
            count = min(left, self._call_frames)

    async def _call(self, recording: Recording, places: range) -> None:
        seen, name = self.seen, f"{self._name}-{len(self.seen.ids)}"
        seen.ids.append(name)
        stream = self._client.stream(recording.form, call=name, metadata={"queue": "bench"})
        async with stream as call:
            self._at_once += 1
            seen.most_at_once = max(seen.most_at_once, self._at_once)
            began = time.monotonic()
            player = asyncio.create_task(self._play(call, recording, places, began))
            try:
                async for update in call:
                    if update.final:
                        seen.completed += 1
                        seen.set_aside += update.message.failed
                    elif update.message.HasField("utterance"):
                        # By the call's own clock, so that a late sender counts against us too.
                        spoken = began + update.message.utterance.end - TAIL_SECONDS
                        seen.delays.append(time.monotonic() - spoken)
            finally:
                self._at_once -= 1
                player.cancel()
                await asyncio.gather(player, return_exceptions=True)

    async def _play(
        self, call: AsyncCall, recording: Recording, places: range, began: float
    ) -> None:
        for count, place in enumerate(places, 1):
            due = began + count * FRAME_SECONDS
            await asyncio.sleep(due + -due % _WAKE_SECONDS - time.monotonic())
            at = place % len(recording.frames)
            await call.write(recording.frames[at])
            self.seen.frames += 1
            self.seen.talking_frames += recording.talking[at]
        call.finish()

    async def _sample(self) -> None:
        end = time.monotonic() + self.seen.seconds
        await asyncio.sleep(self._stagger)
        while time.monotonic() < end:
            try:
                status = await self._client.status()
                self.seen.samples.append((time.monotonic(), time.process_time(), status))
            except SylbusError as error:
                self.seen.errors[str(error)] += 1
            await asyncio.sleep(min(2, self.seen.seconds / 8))
