"""Who is running, and how they are doing."""

import time
from collections import defaultdict, deque

from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.v1.aggregator_pb2 import Member

_PRESENT_SECONDS = 4
_RECENT_SECONDS = 30


class Meter:
    """One process's totals, and the delays of its latest entries."""

    def __init__(self) -> None:
        self.counters: defaultdict[str, float] = defaultdict(float)
        self._delays: deque[tuple[float, float]] = deque(maxlen=1000)

    def count(self, name: str, amount: float = 1) -> None:
        self.counters[name] += amount

    def done(self, delay: float) -> None:
        self.count("processed")
        self._delays.append((time.monotonic(), max(delay, 0.0)))

    def delay_p95(self) -> float:
        since = time.monotonic() - _RECENT_SECONDS
        recent = sorted(delay for when, delay in self._delays.copy() if when > since)
        return recent[int(0.95 * len(recent))] if recent else 0.0


def announce(redis: Redis, member: Member) -> None:
    pipe = redis.pipeline()
    pipe.set(keys.member(member.id), member.SerializeToString(), ex=_PRESENT_SECONDS)
    pipe.sadd(keys.MEMBERS, member.id).execute()


def leave(redis: Redis, member_id: str) -> None:
    redis.pipeline().delete(keys.member(member_id)).srem(keys.MEMBERS, member_id).execute()


def present(redis: Redis) -> list[Member]:
    ids = sorted(id_.decode() for id_ in redis.smembers(keys.MEMBERS))
    records = redis.mget([keys.member(id_) for id_ in ids]) if ids else []
    if gone := [id_ for id_, record in zip(ids, records, strict=True) if record is None]:
        redis.srem(keys.MEMBERS, *gone)
    return [Member.FromString(record) for record in records if record is not None]
