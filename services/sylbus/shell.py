"""What every service shares: its gRPC face, health, workers, and an orderly stop.

A service is a module `sylbus.NAME.service` with `async def start(shell: Shell) -> None`.
"""

import asyncio
import gc
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

import psutil
import structlog
import uvloop
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from redis import RedisError

from sylbus import logs
from sylbus.bus import connection, members
from sylbus.bus.consumer import Consumer
from sylbus.bus.stage import Stage
from sylbus.errors import UnavailableError
from sylbus.rpc.channels import MOST_MESSAGE_BYTES
from sylbus.rpc.server import listen
from sylbus.settings import Settings
from sylbus.v1.aggregator_pb2 import Member

log = structlog.get_logger()

DRAIN_SECONDS = 20


class Shell:
    def __init__(self, name: str, settings: Settings, most_bytes: int) -> None:
        self.settings = settings
        self.redis = connection.connect(settings)
        connection.check(self.redis, settings)
        # The dashboard's own port speaks HTTP; its health check takes any other.
        port = 0 if name == "dashboard" else getattr(settings, f"{name}_port")
        self.server, port = listen(settings, port, most_bytes)
        self.meter = members.Meter()
        self.stopping = threading.Event()
        self.cleanup = AsyncExitStack()  # closed last, once the workers and the server are done
        self._member = Member(
            service=name,
            id=f"{name}-{secrets.token_hex(4)}",
            host=socket.gethostname(),
            pid=os.getpid(),
            port=port,
        )
        self._drains: list[Callable[[], Awaitable[object]]] = []
        self._tasks: list[asyncio.Future[Any]] = []
        self._stop: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def consume(self, stage: Stage) -> None:
        """Feeds a stage from its queue, in a thread that finishes its batch before a stop."""
        consumer = Consumer(self.redis, stage, self._member.id, self.meter)
        task = self.spawn(asyncio.to_thread(consumer.run, self.stopping))
        self.on_drain(lambda: task)

    def every(self, seconds: float, chore: Callable[[], object]) -> None:
        """Repeats a blocking chore, through outages."""

        async def repeat() -> None:
            while True:
                with suppress(RedisError, UnavailableError):
                    await asyncio.to_thread(chore)
                await asyncio.sleep(seconds)

        self.spawn(repeat())

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Future[object]:
        """Runs beside the service until it stops. If this fails, so does the service."""
        task = asyncio.ensure_future(work)
        task.add_done_callback(self._stop_if_failed)
        self._tasks.append(task)
        return task

    def on_drain(self, drain: Callable[[], Awaitable[object]]) -> None:
        """Awaited on a stop, while the server and the spawned tasks still run."""
        self._drains.append(drain)

    def stop(self) -> None:
        self.stopping.set()
        if not self._stop.done():
            self._stop.set_result(None)

    async def run(self, start: Callable[["Shell"], Awaitable[None]]) -> None:
        checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, self.server)
        async with self.cleanup:
            try:
                await start(self)
                gc.freeze()  # or each full collection would walk the libraries while calls wait
                for number in (signal.SIGTERM, signal.SIGINT):
                    asyncio.get_running_loop().add_signal_handler(number, self._signalled)
                await self.server.start()
                self.spawn(self._announce(checks))
                log.info("ready", port=self._member.port)
                await self._stop
                await checks.enter_graceful_shutdown()
                with suppress(TimeoutError):
                    drains = asyncio.gather(*(d() for d in self._drains), return_exceptions=True)
                    await asyncio.wait_for(drains, DRAIN_SECONDS)
                await self.server.stop(0.5)
            finally:
                self.stopping.set()
                for task in self._tasks:
                    task.cancel()
                ends = await asyncio.gather(*self._tasks, return_exceptions=True)
                with suppress(RedisError):
                    members.leave(self.redis, self._member.id)
        if failure := next((end for end in ends if isinstance(end, Exception)), None):
            raise failure

    def _stop_if_failed(self, task: asyncio.Future[Any]) -> None:
        if not task.cancelled() and task.exception():
            self.stop()

    def _signalled(self) -> None:
        if self.stopping.is_set():  # the first signal drains, the second stops
            os._exit(1)
        self.stop()

    async def _announce(self, checks: Any) -> None:
        states = health_pb2.HealthCheckResponse
        while True:
            try:
                await asyncio.to_thread(members.announce, self.redis, self._measured())
                await checks.set("", states.SERVING)
            except RedisError:
                await checks.set("", states.NOT_SERVING)
            await asyncio.sleep(1)

    def _measured(self) -> Member:
        member = Member(
            ready=not self.stopping.is_set(),
            delay=self.meter.delay_p95(),
            counters=dict(self.meter.counters),
        )
        member.MergeFrom(self._member)
        for process in _family(int(time.monotonic() / 5)):
            with suppress(psutil.Error):
                member.cpu_seconds += sum(process.cpu_times()[:4])
                member.memory_bytes += process.memory_info().rss
        return member


@lru_cache(1)
def _family(period: int) -> list[psutil.Process]:
    """This process and its children. Finding them reads every process, so it is done rarely."""
    own = psutil.Process()
    return [own, *own.children(recursive=True)]


def serve(name: str, settings: Settings) -> None:
    settings.check_exposure()
    os.umask(0o077)  # whatever a service writes is private to its owner
    logs.configure(name, settings.log_level)
    service = import_module(f"sylbus.{name}.service")

    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
        most_bytes = getattr(service, "MOST_MESSAGE_BYTES", MOST_MESSAGE_BYTES)
        await Shell(name, settings, most_bytes).run(service.start)

    uvloop.run(main())
