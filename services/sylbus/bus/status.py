"""The whole system's health, as Redis knows it."""

from sylbus.bus import keys, members
from sylbus.bus.backlog import backlogs
from sylbus.bus.connection import Redis
from sylbus.bus.models import ModelStore
from sylbus.settings import SERVICES
from sylbus.v1.aggregator_pb2 import Status


def system_status(redis: Redis) -> Status:
    present = sorted(members.present(redis), key=lambda member: SERVICES.index(member.service))
    ready = {member.service for member in present if member.ready}
    usage = redis.info()
    return Status(
        ready=ready.issuperset(SERVICES),
        missing=[service for service in SERVICES if service not in ready],
        members=present,
        backlogs=backlogs(redis),
        live_calls=redis.zcard(keys.LIVE),
        dead_letters=redis.xlen(keys.DEAD),
        model=ModelStore(redis).active(),
        redis_memory_bytes=usage.get("used_memory_rss", 0),
        redis_cpu_seconds=sum(v for k, v in usage.items() if k in _CPU_FIELDS),
    )


_CPU_FIELDS = ("used_cpu_sys", "used_cpu_user", "used_cpu_sys_children", "used_cpu_user_children")
