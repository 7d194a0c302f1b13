"""The dashboard's connections to the other services."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import grpc

from sylbus.rpc.channels import async_channel, authorization
from sylbus.rpc.status import plain_errors
from sylbus.settings import Settings
from sylbus.v1.aggregator_pb2 import WatchRequest
from sylbus.v1.aggregator_pb2_grpc import AggregatorStub
from sylbus.v1.archive_pb2_grpc import ArchiveStub
from sylbus.v1.call_pb2 import Update
from sylbus.v1.jobs_pb2_grpc import JobsStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Backend:
    def __init__(self, settings: Settings, cleanup: AsyncExitStack) -> None:
        self._token = authorization(settings)
        self._owners: dict[object, str] = {}  # by method: whom an error should name

        def connect(service: str) -> grpc.aio.Channel:
            channel = async_channel(settings, settings.address(service))
            cleanup.push_async_callback(channel.close, None)
            return channel

        self.aggregator = AggregatorStub(connect("aggregator"))
        self.archive = ArchiveStub(connect("archive"))
        self.jobs = JobsStub(connect("jobs"))
        for service in ("aggregator", "archive", "jobs"):
            owner = f"the {service} service at {settings.address(service)}"
            self._owners |= dict.fromkeys(vars(getattr(self, service)).values(), owner)

    async def ask(
        self,
        method: "grpc.aio.UnaryUnaryMultiCallable[Request, Reply]",
        request: Request,
        seconds: float = 30,
    ) -> Reply:
        with plain_errors(self._owners[method]):
            return await method(request, metadata=self._token, timeout=seconds)

    async def watch(self, after: str) -> AsyncIterator[Update]:
        call: Any = self.aggregator.Watch(WatchRequest(after=after), metadata=self._token)
        try:
            with plain_errors(self._owners[self.aggregator.Watch]):
                async for update in call:
                    yield update
        finally:
            call.cancel()
