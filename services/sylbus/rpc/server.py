"""A service's gRPC face: one port, one token, and errors as status codes."""

import asyncio
import inspect
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
import structlog

from sylbus.bus.connection import OUTAGE
from sylbus.errors import DeniedError, InputError, SylbusError, UnavailableError
from sylbus.logs import where
from sylbus.rpc.channels import MOST_MESSAGE_BYTES
from sylbus.rpc.status import OWN, code_of
from sylbus.settings import Settings, host_port

log = structlog.get_logger()

Context = grpc.aio.ServicerContext[Any, Any]


def listen(
    settings: Settings, port: int, most_bytes: int = MOST_MESSAGE_BYTES
) -> tuple[grpc.aio.Server, int]:
    """A server that is bound but not started, and its port."""
    check_port(settings.host, port)
    server = grpc.aio.server(
        interceptors=[_Guard(settings)],
        options=[
            ("grpc.so_reuseport", 0),  # or a second system would silently take half the calls
            ("grpc.max_receive_message_length", most_bytes),
            ("grpc.http2.min_ping_interval_without_data_ms", 5000),
            ("grpc.keepalive_time_ms", 20_000),
        ],
    )
    address = host_port(settings.host, port)
    try:
        if not settings.tls_cert:
            return server, server.add_insecure_port(address)
        pair = (settings.tls_key or settings.tls_cert).read_bytes(), settings.tls_cert.read_bytes()
        return server, server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        hint = "; check SYLBUS_TLS_CERT and SYLBUS_TLS_KEY" if settings.tls_cert else ""
        raise InputError(f"cannot listen on {address}{hint}") from None


def check_port(host: str, port: int) -> None:
    """gRPC does not say why it cannot bind, so ask the system first."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host_port(host, port)}: {cause}") from None


class _Guard(grpc.aio.ServerInterceptor):
    """Checks the token and turns errors into statuses. Plain `def` methods run in a thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None or handler_call_details.method.startswith("/grpc.health."):
            return handler
        shown = dict(handler_call_details.invocation_metadata).get("authorization", "")
        if not self._settings.accepts(shown.removeprefix("Bearer ")):
            # As a stream, so that the request is refused before it is read.
            return grpc.stream_stream_rpc_method_handler(_guarded(_deny))
        kinds = ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
        kind = next(kind for kind in kinds if getattr(handler, kind))
        return handler._replace(**{kind: _guarded(getattr(handler, kind))})


async def _deny(request: object, context: Context) -> None:
    raise DeniedError("the token is missing or wrong: set SYLBUS_TOKEN")


def _guarded(method: Any) -> Any:
    async def call(request: object, context: Context) -> object:
        async with _as_status(context):
            if inspect.isasyncgenfunction(method):
                async with aclosing(method(request, context)) as replies:
                    async for reply in replies:
                        await context.write(reply)
                return None
            if inspect.iscoroutinefunction(method):
                return await method(request, context)
            return await asyncio.to_thread(method, request, context)

    return call


@asynccontextmanager
async def _as_status(context: Context) -> AsyncIterator[None]:
    try:
        try:
            yield
        except OUTAGE as error:
            raise UnavailableError(f"cannot reach Redis ({error})") from None
    except SylbusError as error:
        await context.abort(code_of(error), str(error)[:1000], (OWN,))
    except grpc.aio.BaseError:
        raise
    except Exception as error:
        log.error("request failed", error=type(error).__name__, at=where(error))
        await context.abort(grpc.StatusCode.INTERNAL, f"internal error ({type(error).__name__})")
