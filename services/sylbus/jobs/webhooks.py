"""Alerts to webhooks, signed as https://www.standardwebhooks.com describes."""

import base64
import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

import rq
import structlog

from sylbus.bus import keys, outbox
from sylbus.bus.connection import Redis, position
from sylbus.bus.members import Meter
from sylbus.bus.stage import Command, Entry, Outcome, Stage
from sylbus.errors import InputError, UnavailableError
from sylbus.jobs.queues import open_queue
from sylbus.jobs.settings import JobSettings
from sylbus.v1.call_pb2 import Alert

if TYPE_CHECKING:
    import httpx

log = structlog.get_logger()

RECEIVERS = "sylbus:jobs:receivers"  # the names of the queues that have jobs: one for each URL
MOST_WAITING = 10_000  # for one receiver
_SECRET = "sylbus:jobs:secret"
_PREFIX = "whsec_"
_TIMEOUT_SECONDS = 10
_RETRY_SECONDS = [1, 2, 5, 15, 60, 300, 900, 1800, 3600, 7200]
_KEPT_SECONDS = 6 * 3600


def secret(redis: Redis, settings: JobSettings) -> str:
    """The user's, or else a random one that all workers share."""
    if settings.webhook_secret:
        given = settings.webhook_secret.get_secret_value()
        return given if given.startswith(_PREFIX) else _written(given.encode())
    pipe = redis.pipeline().set(_SECRET, _written(secrets.token_bytes(32)), nx=True).get(_SECRET)
    return str(pipe.execute()[1].decode())


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    try:
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    except ValueError:
        raise InputError(f"SYLBUS_WEBHOOK_SECRET: what follows {_PREFIX} must be base64") from None
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


class Dispatcher(Stage):
    """Turns each alert into one RQ job, in the same step that takes it off its queue."""

    stream = keys.DELIVERIES

    def __init__(self, redis: Redis, meter: Meter) -> None:
        self._redis, self._meter = redis, meter

    def process(self, entries: Sequence[Entry]) -> Sequence[Outcome]:
        return [Outcome([entry], self._commands(entry)) for entry in entries]

    def _commands(self, entry: Entry) -> list[Command]:
        alert = Alert.FromString(entry.data)
        queue = open_queue(self._redis, f"sylbus-webhook-{_short_hash(alert.rule.webhook)}")
        if queue.count + queue.scheduled_job_registry.count >= MOST_WAITING:
            log.error("webhook dropped", call=entry.call, rule=alert.rule.id)
            self._meter.count("webhooks_dropped")
            return []
        pipe, box = self._redis.pipeline(), outbox.key(entry.call)
        queue.enqueue_call(
            deliver,
            (box, alert.id, position(entry.id)[0] / 1000),
            job_id=f"msg_{_short_hash(entry.id + alert.id)}",
            description="webhook",
            retry=rq.Retry(len(_RETRY_SECONDS), _RETRY_SECONDS),
            result_ttl=0,
            failure_ttl=60,
            pipeline=pipe,
        )
        pipe.hset(box, alert.id, entry.data).expire(box, _KEPT_SECONDS).sadd(RECEIVERS, queue.name)
        return [command for command, _ in pipe.command_stack]


class Sender:
    """What deliveries need from the service whose threads they run in."""

    settings: JobSettings
    meter: Meter


def deliver(box: str, alert_id: str, raised_at: float) -> None:
    job = rq.get_current_job()
    assert job
    redis: Redis = job.connection
    if (record := redis.hget(box, alert_id)) is None:  # its call was erased
        return
    alert = Alert.FromString(record)
    failure = _post(alert, job.id, raised_at, secret(redis, Sender.settings))
    if not failure or not job.retries_left:
        redis.hdel(box, alert_id)
    Sender.meter.count("webhooks_failed" if failure else "webhooks_delivered")
    if failure:
        left = job.retries_left
        log.warning("webhook failed", call=alert.call, rule=alert.rule.id, cause=failure, left=left)
        raise UnavailableError(failure)


def _post(alert: Alert, message_id: str, raised_at: float, secret: str) -> str:
    """What went wrong, without the URL, which may hold a password."""
    rule = alert.rule
    watched = {"phrase": rule.phrase} if rule.phrase else {"topic": rule.topic, "above": rule.above}
    fields = ("id", "call", "channel", "start", "end", "score", "heard")
    event = {
        "type": "alert.phrase" if rule.phrase else "alert.topic",
        "timestamp": datetime.fromtimestamp(raised_at, UTC).isoformat(),
        "data": {name: getattr(alert, name) for name in fields}
        | {"rule": {"id": rule.id, **watched}},
    }
    body, now = json.dumps(event).encode(), str(int(time.time()))
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": signature(secret, message_id, now, body),
    }
    try:
        with _client().stream("POST", rule.webhook, content=body, headers=headers) as reply:
            return "" if reply.is_success else f"status {reply.status_code}"
    except Exception as error:
        return type(error).__name__


@cache
def _client() -> "httpx.Client":
    import httpx

    unlimited = httpx.Limits(max_connections=None)  # or dead receivers would take them all
    return httpx.Client(timeout=_TIMEOUT_SECONDS, follow_redirects=False, limits=unlimited)


def _written(key: bytes) -> str:
    return _PREFIX + base64.b64encode(key).decode()


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
