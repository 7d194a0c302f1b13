"""Taking a call out of Redis."""

import time

from sylbus.bus import keys, outbox
from sylbus.bus.connection import Redis
from sylbus.bus.feed import MOST_EVENTS
from sylbus.bus.stage import publish
from sylbus.v1.call_pb2 import CallInfo, Update

ENDED_SECONDS = 300  # how long an ended call's id and last update are remembered

# One page of a stream at a time, so that live calls are not held up.
_SWEEP = """
local page = redis.call('XRANGE', KEYS[1], ARGV[1], '+', 'COUNT', 500)
for _, entry in ipairs(page) do
  if entry[2][2] == ARGV[2] then
    redis.pcall('XACK', KEYS[1], ARGV[3], entry[1])
    redis.call('XDEL', KEYS[1], entry[1])
  end
end
return #page == 500 and page[500][1]
"""


def erase(redis: Redis, call: str) -> bool:
    """Ends the call if it is live, and deletes all of it. Returns whether Redis knew it."""
    key = keys.call(call)
    last = Update(call=CallInfo(id=call), final=True, end_reason="erased", published_at=time.time())
    known = redis.hget(key, "ended") != b"erased" and bool(redis.exists(key))
    # With the turn changed, no aggregator's work on this call commits any more.
    marks = {"owner": "-", "ended": "erased", "turn": "erased", "latest": last.SerializeToString()}
    pipe = redis.pipeline().delete(key).hset(key, mapping=marks).expire(key, ENDED_SECONDS)
    pipe.zrem(keys.LIVE, call).zrem(keys.LEASES, call).execute()
    # In the order of a call's path, so that no entry slips behind the sweep.
    for stream in (*keys.QUEUES.values(), keys.EVENTS, keys.DEAD):
        start = "-"
        while reached := redis.eval(_SWEEP, 1, stream, start, call, keys.GROUP):
            start = f"({reached.decode()}"
    redis.delete(outbox.key(call))
    redis.execute_command(*publish(keys.EVENTS, call, last, MOST_EVENTS))
    return known


def is_erased(redis: Redis, call: str) -> bool:
    return bool(redis.hget(keys.call(call), "ended") == b"erased")
