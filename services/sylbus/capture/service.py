"""The capture service: every listener, onto one hub."""

import asyncio
import ssl
from collections.abc import Awaitable
from functools import partial
from http import HTTPStatus
from typing import Protocol, cast

import picows
import structlog

from sylbus.audio import vad
from sylbus.bus.feed import Feed as Updates
from sylbus.capture import rtp, twilio, websocket
from sylbus.capture.audiosocket import AudioSocket
from sylbus.capture.hub import Hub
from sylbus.capture.pcm import Pcm
from sylbus.capture.servicer import Capture
from sylbus.capture.settings import CaptureSettings
from sylbus.errors import DeniedError, InputError, NotFoundError, SylbusError
from sylbus.settings import host_port
from sylbus.shell import Shell
from sylbus.v1.capture_pb2_grpc import CaptureServicer, add_CaptureServicer_to_server

log = structlog.get_logger()

MOST_MESSAGE_BYTES = 4 * 2**20 + 16
_STATUSES = {DeniedError: HTTPStatus.FORBIDDEN, NotFoundError: HTTPStatus.NOT_FOUND}


class _Listening(Protocol):
    def close(self) -> None: ...


async def start(shell: Shell) -> None:
    settings, loop = CaptureSettings.load(), asyncio.get_running_loop()
    vad.model(8000)
    hub, updates = Hub(shell, settings), Updates(shell.redis)
    shell.spawn(updates.run())
    servicer = Capture(hub, updates, rtp.RtpPorts(hub))
    add_CaptureServicer_to_server(cast(CaptureServicer, servicer), shell.server)

    listeners: list[_Listening] = []

    async def listen(port: int, opening: Awaitable[_Listening]) -> None:
        try:
            listeners.append(await opening)
        except OSError as error:
            cause = str(error.strerror).rpartition(": ")[2]
            raise InputError(
                f"cannot listen on {host_port(settings.host, port)}: {cause}"
            ) from None

    tls, port = _tls(settings), settings.websocket_port
    await listen(
        port,
        picows.ws_create_server(
            partial(_route, hub),
            settings.host,
            port,
            ssl=tls,
            backlog=1024,
            max_frame_size=websocket.MOST_MESSAGE_BYTES,
        ),
    )
    by_port = settings.audiosocket_agent_port is not None
    for channel, given in enumerate((settings.audiosocket_port, settings.audiosocket_agent_port)):
        if given is not None:  # without TLS, which Asterisk's AudioSocket does not speak
            factory = partial(AudioSocket, hub, channel if by_port else None)
            await listen(given, loop.create_server(factory, settings.host, given, backlog=1024))
    if settings.rtp_port is not None:
        await listen(settings.rtp_port, rtp.bind(rtp.Port(hub), settings.host, settings.rtp_port))

    async def drain() -> None:
        for listener in listeners:
            listener.close()
        await hub.drain()

    shell.on_drain(drain)


def _tls(settings: CaptureSettings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.tls_cert, settings.tls_key)
    return context


def _route(hub: Hub, request: picows.WSUpgradeRequest) -> picows.WSUpgradeResponseWithListener:
    try:
        listener = websocket.Listener(_adapter(hub, request))
    except SylbusError as error:
        hub.meter.count("connections_refused")
        log.warning(f"WebSocket refused: {error}")
        status = _STATUSES.get(type(error), HTTPStatus.BAD_REQUEST)
        refusal = picows.WSUpgradeResponse.create_error_response(status, f"{error}\n".encode())
        return picows.WSUpgradeResponseWithListener(refusal, None)
    offered = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
    known = [name for name in offered if name in ("audio.jambonz.org", "audio.drachtio.org")]
    headers = {"Sec-WebSocket-Protocol": known[0]} if known else None
    return picows.WSUpgradeResponseWithListener(
        picows.WSUpgradeResponse.create_101_response(headers), listener
    )


def _adapter(hub: Hub, request: picows.WSUpgradeRequest) -> websocket.WebSocket:
    settings, (path, query) = hub.settings, websocket.target(request)
    if path == "/twilio":
        if not settings.twilio_url:
            raise NotFoundError("Twilio is off: set SYLBUS_TWILIO_URL and SYLBUS_TWILIO_AUTH_TOKEN")
        signature = request.headers.get("X-Twilio-Signature", "")
        if not twilio.is_signed(signature, settings.twilio_url, settings.twilio_secret):
            raise DeniedError("the signature does not fit SYLBUS_TWILIO_URL and the auth token")
        return twilio.Twilio(hub)
    if path != "/pcm":
        raise NotFoundError("the addresses are /pcm and /twilio")
    if not settings.accepts(websocket.shown_token(request, query)):
        raise DeniedError("the token is missing or wrong")
    if not settings.token and websocket.from_a_web_page(request):
        raise DeniedError("a web page needs a token to connect: set SYLBUS_TOKEN")
    return Pcm(hub, query)
