"""How much work waits, and whether that leaves room for another call."""

from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.v1.aggregator_pb2 import Backlog

MOST_UNARCHIVED = 200_000  # updates that may wait for the archive: about 400 MB

# For each queue: its length, and the ages of its oldest entry and of the oldest that no worker
# has taken. In Lua, so that the entries' audio stays in Redis.
_MEASURE = """
local time, reply = redis.call('TIME'), {}
local function age(stream, from)
  local entry = redis.call('XRANGE', stream, from, '+', 'COUNT', 1)[1]
  return entry and time[1] * 1000 + time[2] / 1000 - entry[1]:match('%d+') or 0
end
for i, stream in ipairs(KEYS) do
  local taken = redis.pcall('XPENDING', stream, ARGV[1])[3]
  local waiting = age(stream, taken and '(' .. taken or '-')
  reply[i] = {redis.call('XLEN', stream), age(stream, '-'), waiting}
end
return reply
"""


def _measure(redis: Redis) -> dict[str, list[int]]:
    reply = redis.eval(_MEASURE, len(keys.QUEUES), *keys.QUEUES.values(), keys.GROUP)
    return dict(zip(keys.QUEUES, reply, strict=True))


def backlogs(redis: Redis) -> list[Backlog]:
    return [
        Backlog(service=service, entries=entries, oldest=max(oldest, 0) / 1000)
        for service, (entries, oldest, _) in _measure(redis).items()
    ]


def overload(redis: Redis, max_wait: float) -> str:
    """Why a new call would hurt those in progress; empty if it would not."""
    for service, (entries, _, waiting) in _measure(redis).items():
        if service in ("archive", "jobs"):
            if entries > MOST_UNARCHIVED:
                return f"{entries} entries are waiting for the {service} service"
        elif waiting > 1000 * max_wait:
            return f"the {service} is {waiting / 1000:.1f} s behind; add one, or try again later"
    return ""
