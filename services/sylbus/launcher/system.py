"""Starts every service, restarts any that dies, and stops them in order."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import structlog
from filelock import FileLock, Timeout
from redis import RedisError

from sylbus.bus import connection, keys, members
from sylbus.bus.models import ModelStore
from sylbus.errors import InputError
from sylbus.launcher.child import Child, stop, sylbus_command
from sylbus.launcher.redis_server import PrivateRedis
from sylbus.recognizers.registry import find_recognizer
from sylbus.rpc.server import check_port
from sylbus.settings import FIXED_PORTS, SERVICES, Settings

log = structlog.get_logger()

_STEADY_SECONDS = 3  # a child that dies sooner than this after its start waits out the rest
_FLUSH_SECONDS = 5


class Stopped(Exception):
    """A signal asked for the end."""


class System:
    def __init__(self, settings: Settings, redis: connection.Redis, server: Child | None) -> None:
        self._settings, self._redis, self._server = settings, redis, server
        self._services: list[Child] = []
        self._signals = 0
        self._ready = False
        options = ("redis", "recognizer", "topics")  # the rest reach them as they reached us
        given = {f"SYLBUS_{o.upper()}": str(v) for o in options if (v := getattr(settings, o))}
        self._env = {"SYLBUS_LOG_LEVEL": "warning", **os.environ, **given}

    def start(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._signalled)
        # One decoder first: it converts the model, or says once why it cannot.
        for names in (SERVICES, ["decoder"] * (self._settings.decoders - 1)):
            for name in names:
                extra = {} if names is SERVICES else {"SYLBUS_DECODER_PORT": "0"}
                self._services.append(Child(name, sylbus_command("serve", name), self._env | extra))
            self.supervise(until=self._all_ready)
        self._ready = True

    def supervise(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            if self._signals:
                raise Stopped
            for child in filter(None, (self._server, *self._services)):
                if not child.running:
                    self._revive(child)
            time.sleep(0.1)

    def stop(self) -> None:
        """Sources first, so that their last words still find the others at work."""
        stop(child for child in self._services if child.name in ("capture", "dashboard", "jobs"))
        deadline = time.monotonic() + _FLUSH_SECONDS * self._ready
        path = (keys.UTTERANCES, keys.TRANSCRIPTS, keys.SCORES, keys.RECORDS)
        with suppress(RedisError):
            while time.monotonic() < deadline and any(map(self._redis.xlen, path)):
                time.sleep(0.05)
        stop(self._services)

    def _revive(self, child: Child) -> None:
        status = child.process.returncode
        if not self._ready and status > 0:
            raise SystemExit(status)  # it has said why
        if time.monotonic() > child.started + _STEADY_SECONDS:
            log.warning("restarting", child=child.name, status=status)
            child.kill()
            child.start()

    def _all_ready(self) -> bool:
        with suppress(RedisError):
            ready = {(m.service, m.pid) for m in members.present(self._redis) if m.ready}
            return all((child.name, child.process.pid) in ready for child in self._services)
        return False

    def _signalled(self, number: int, frame: object) -> None:
        self._signals += 1
        if self._signals > 1:  # the first drains, the second stops
            for child in self._services:
                child.process.kill()


@contextmanager
def running(settings: Settings) -> Iterator[System]:
    """A system whose services are all ready. A signal ends the block quietly."""
    settings.check_exposure()
    find_recognizer(settings.recognizer)
    for name in FIXED_PORTS:
        check_port(settings.host, getattr(settings, f"{name}_port"))
    os.umask(0o077)
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.data_dir / "up.lock", timeout=0))
        except Timeout:
            raise InputError(f"another `sylbus up` is using {settings.data_dir}") from None
        server = None
        if not settings.redis:
            server = PrivateRedis(settings)
            stack.callback(server.close)
            server.wait_until_ready()
        redis = connection.connect(settings)
        connection.check(redis, settings)
        if settings.topics:
            ModelStore(redis).offer(settings.topics, insist=True)
        system = System(settings, redis, server)
        stack.callback(system.stop)
        try:
            system.start()
        except Stopped:
            raise SystemExit(0) from None
        with suppress(Stopped):
            yield system
