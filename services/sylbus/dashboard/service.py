"""Serves the dashboard over HTTP, inside the shell's event loop."""

import asyncio
import logging
import socket
import ssl
from contextlib import nullcontext
from typing import Any

import structlog
import uvicorn

from sylbus.dashboard import app
from sylbus.dashboard.backend import Backend
from sylbus.dashboard.hub import Hub
from sylbus.errors import InputError
from sylbus.logs import where
from sylbus.rpc.server import check_port
from sylbus.settings import host_port
from sylbus.shell import Shell

log = structlog.get_logger()

MOST_SOCKET_MESSAGE_BYTES = 2**20


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    def capture_signals(self) -> Any:
        return nullcontext()  # the shell has them

    async def main_loop(self) -> None:
        await self.stopping.wait()  # uvicorn's own would wake ten times a second


class _Failures(logging.Handler):
    """Uvicorn's tracebacks, without their messages, which may hold a call's words."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            log.error("request failed", error=type(error).__name__, at=where(error))


async def start(shell: Shell) -> None:
    settings = shell.settings
    backend = Backend(settings, shell.cleanup)
    hub = Hub(backend)
    config = uvicorn.Config(
        app.create(settings, backend, hub),
        lifespan="off",
        log_config=None,
        access_log=False,  # a search's address holds its words
        proxy_headers=False,
        server_header=False,
        ws_max_size=MOST_SOCKET_MESSAGE_BYTES,
        ws_per_message_deflate=False,  # it would compress each update again for each viewer
        timeout_keep_alive=60,
        timeout_graceful_shutdown=1,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    logging.getLogger("uvicorn").addHandler(_Failures())
    try:
        config.load()
    except ssl.SSLError:
        raise InputError("cannot use SYLBUS_TLS_CERT and SYLBUS_TLS_KEY") from None

    check_port(settings.host, settings.dashboard_port)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.dashboard_port), family=family)
    server = _Server(config)
    serving = shell.spawn(server.serve([listener]))
    shell.spawn(hub.run())

    async def drain() -> None:
        server.stopping.set()
        await serving

    shell.on_drain(drain)
    address = host_port(settings.host, listener.getsockname()[1])
    log.info("serving", url=f"{'https' if settings.tls_cert else 'http'}://{address}/")
