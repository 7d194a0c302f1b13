"""A client's connection to a service."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its C core would add to our one-line errors

import grpc

from sylbus.rpc.status import plain_errors
from sylbus.settings import Settings

Stub = TypeVar("Stub")

MOST_MESSAGE_BYTES = 256 * 2**20  # a topic model travels in one message

_OPTIONS = [
    ("grpc.max_receive_message_length", MOST_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 10_000),  # a cut network sends no reset
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_http_proxy", 0),
]


def _credentials(settings: Settings) -> grpc.ChannelCredentials | None:
    if not (settings.tls or settings.tls_ca or settings.tls_cert):
        return None
    if settings.tls_ca:
        return grpc.ssl_channel_credentials(settings.tls_ca.read_bytes())
    return grpc.ssl_channel_credentials()


def channel(settings: Settings, address: str) -> grpc.Channel:
    if credentials := _credentials(settings):
        return grpc.secure_channel(address, credentials, _OPTIONS)
    return grpc.insecure_channel(address, _OPTIONS)


def async_channel(settings: Settings, address: str) -> grpc.aio.Channel:
    if credentials := _credentials(settings):
        return grpc.aio.secure_channel(address, credentials, _OPTIONS)
    return grpc.aio.insecure_channel(address, _OPTIONS)


def authorization(settings: Settings) -> tuple[tuple[str, str], ...]:
    """The metadata to send with every call."""
    if not settings.token:
        return ()
    return (("authorization", f"Bearer {settings.token.get_secret_value()}"),)


@contextmanager
def connected(
    settings: Settings, service: str, stub: Callable[[grpc.Channel], Stub]
) -> Iterator[Stub]:
    """A stub for a few calls, whose failures come out as Sylbus's errors."""
    address = settings.address(service)
    with channel(settings, address) as opened, plain_errors(address):
        yield stub(opened)
