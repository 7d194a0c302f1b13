"""One run, or a search for the most calls that a system holds."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from sylbus.client import AsyncClient
from sylbus.errors import NotFoundError, UnavailableError
from sylbus.load.recording import Recording
from sylbus.load.report import Report, summarize
from sylbus.load.trial import Trial

_FIRST_CALLS = 8
_PRECISION = 0.08
_SETTLE_SECONDS = 60


async def measure(
    client: AsyncClient,
    recordings: Sequence[Recording],
    calls: int,
    seconds: float,
    call_seconds: float | None = None,
    *,
    keep: bool = False,
) -> Report:
    """Plays the calls, and unless told to `keep` them, takes them out of the archive again."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (status := await client.status()).backlogs[0].oldest > 1 and time.monotonic() < deadline:
        await asyncio.sleep(0.5)  # an earlier overload must not count against this run
    if missing := {"capture", "decoder", "scorer"}.intersection(status.missing):
        raise UnavailableError(f"no {' or '.join(sorted(missing))} is ready; see `sylbus status`")
    trial = Trial(client, recordings, calls, seconds, call_seconds)
    try:
        return summarize(await trial.run())
    finally:
        for call in () if keep or "archive" in status.missing else trial.seen.ids:
            with suppress(NotFoundError):
                await client.erase(call, wipe_later=True)


async def find_most(
    attempt: Callable[[int], Awaitable[Report]], limit: int, first: int = _FIRST_CALLS
) -> Report:
    """Doubles the calls until they are not held, then halves the gap. Gives the best run."""
    low, high, calls = 0, limit + 1, min(first, limit)
    while True:
        report = await attempt(calls)
        if report.held or not low:
            best = report
        low, high = (calls, high) if report.held else (low, calls)
        if high - low <= max(1, _PRECISION * low):
            return best
        calls = min(2 * low, limit) if high > limit else (low + high) // 2
