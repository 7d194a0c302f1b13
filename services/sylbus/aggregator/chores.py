"""Housekeeping in Redis. Every aggregator does it, and doing it twice harms nothing."""

import structlog
from redis import ResponseError

from sylbus.bus import keys
from sylbus.bus.connection import Redis, clock
from sylbus.bus.disk import rewrite_files
from sylbus.bus.feed import KEPT_SECONDS
from sylbus.bus.ledger import Ledger

log = structlog.get_logger()

DEAD_LETTER_SECONDS = 600
_RETURN_SECONDS = 5  # after an outage, sources get this long to renew their calls

# Drops the names of workers that hold nothing and have been gone for a minute.
_FORGET_WORKERS = """
for _, stream in ipairs(KEYS) do
  for _, worker in ipairs(redis.pcall('XINFO', 'CONSUMERS', stream, ARGV[1])) do
    if worker[4] == 0 and worker[6] > 60000 then
      redis.call('XGROUP', 'DELCONSUMER', stream, ARGV[1], worker[2])
    end
  end
end
"""


class TimeOuts:
    """Ends the calls whose sources are gone."""

    def __init__(self, redis: Redis, ledger: Ledger) -> None:
        self._redis, self._ledger = redis, ledger
        self._last = self._steady_since = 0.0

    def __call__(self) -> None:
        now = clock(self._redis)
        if now - self._last > _RETURN_SECONDS:
            self._steady_since = now
        self._last = now
        if now - self._steady_since >= _RETURN_SECONDS:
            self._ledger.expire()


def trim(redis: Redis) -> None:
    now = clock(redis)
    for stream, seconds in ((keys.EVENTS, KEPT_SECONDS), (keys.DEAD, DEAD_LETTER_SECONDS)):
        redis.xtrim(stream, minid=int(1000 * (now - seconds)), approximate=False)
    redis.eval(_FORGET_WORKERS, len(keys.QUEUES), *keys.QUEUES.values(), keys.GROUP)


def scrub(redis: Redis, every_seconds: int) -> None:
    if redis.set(keys.SCRUB, "", nx=True, ex=every_seconds):
        try:
            rewrite_files(redis)
        except ResponseError as error:
            log.warning("Redis would not rewrite its files", cause=str(error)[:200])
