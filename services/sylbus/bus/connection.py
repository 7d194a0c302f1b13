"""The connection to Redis."""

from typing import Any
from urllib.parse import quote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from sylbus.errors import InputError, UnavailableError
from sylbus.settings import Settings

# redis-py types every reply as a union of all that it might be, so nothing is gained by checking.
Redis = Any

# What passes by itself: an outage, a restart, a full memory, a fail-over.
OUTAGE = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.exceptions.OutOfMemoryError,
    redis.exceptions.ReadOnlyError,
)


def redis_url(settings: Settings) -> str:
    return settings.redis or f"unix://{quote(str(settings.redis_socket))}"


def connect(settings: Settings) -> Redis:
    """A client that never repeats a command by itself: a repeated XADD would count twice."""
    try:
        pool = redis.BlockingConnectionPool.from_url(
            redis_url(settings),
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=5,
            socket_connect_timeout=3,
        )
    except ValueError as error:
        raise InputError(f"SYLBUS_REDIS: {error}") from None
    return redis.Redis(connection_pool=pool)


def check(client: Redis, settings: Settings) -> None:
    """Raises a one-line error, without the password, unless Redis answers."""
    url = urlsplit(redis_url(settings))
    place = url.netloc.rpartition("@")[2] or url.path
    try:
        client.ping()
    except redis.AuthenticationError:
        raise InputError(f"Redis at {place} refused the password") from None
    except redis.RedisError as error:
        hint = "" if settings.redis else "; run `sylbus up`, or set SYLBUS_REDIS"
        raise UnavailableError(f"cannot reach Redis at {place} ({error}){hint}") from None


def clock(client: Redis) -> float:
    """Redis's time, which all machines share."""
    seconds, microseconds = client.time()
    return float(seconds + microseconds / 1e6)


def position(entry_id: str) -> tuple[int, int]:
    """A stream entry's id in comparable form: its millisecond, and its place within that."""
    milliseconds, _, place = entry_id.partition("-")
    return int(milliseconds), int(place)
