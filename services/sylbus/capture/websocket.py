"""The WebSocket listener: who may connect, and whole messages for its two protocols."""

import base64
import ipaddress
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import parse_qsl, urlsplit

from picows import WSCloseCode, WSFrame, WSListener, WSMsgType, WSTransport, WSUpgradeRequest
from pydantic import ValidationError

from sylbus.capture.connection import Connection
from sylbus.errors import InputError, LimitError, SylbusError, UnavailableError

MOST_MESSAGE_BYTES = 2**20
_TEXT, _BINARY, _MORE = WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.CONTINUATION
_CLOSE = WSMsgType.CLOSE


class WebSocket(Connection):
    """A protocol over WebSocket overrides `on_text` and `on_binary`."""

    socket: WSTransport

    def on_text(self, message: bytes) -> None:
        raise InputError("this address takes no text messages")

    def on_binary(self, message: bytes) -> None:
        raise InputError("this address takes no binary messages")

    def end(self, error: SylbusError | None) -> None:
        if not self.transport.is_closing():
            code = WSCloseCode.POLICY_VIOLATION if error else WSCloseCode.OK
            if isinstance(error, LimitError | UnavailableError):
                code = WSCloseCode.TRY_AGAIN_LATER
            reason = str(error or "").encode()[:120].decode(errors="ignore")
            self.socket.send_close(code, reason.encode())
        super().end(error)


class Listener(WSListener):
    def __init__(self, connection: WebSocket) -> None:
        self._connection = connection
        self._kind = _BINARY
        self._fragments = bytearray()

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._connection.socket = transport
        self._connection.attach(transport.underlying_transport)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        connection, kind = self._connection, frame.msg_type
        if kind == _CLOSE:
            connection.hang_up()
            connection.end(None)
        if connection.over or (connection.leg and connection.leg.closed):
            return  # audio after the hang-up
        if kind == _TEXT or kind == _BINARY:  # noqa: SIM109 (runs for every frame)
            self._kind = kind
        elif kind != _MORE:
            return
        message = frame.get_payload_as_bytes()
        try:
            if self._fragments or not frame.fin:
                self._fragments += message
                if len(self._fragments) > MOST_MESSAGE_BYTES:
                    raise InputError(f"a message may take at most {MOST_MESSAGE_BYTES} bytes")
                if not frame.fin:
                    return
                message, self._fragments = bytes(self._fragments), bytearray()
            if self._kind == _TEXT:
                connection.on_text(message)
            else:
                connection.on_binary(message)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = ".".join(map(str, first["loc"]))[:60]
            cause = "unknown event" if first["type"] == "union_tag_invalid" else first["msg"]
            connection.fail(InputError(f"bad message: {place} {cause}"))
        except SylbusError as error:
            connection.fail(error)

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._connection.hang_up()


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def target(request: WSUpgradeRequest) -> tuple[str, dict[str, str]]:
    """The path, without a final slash, and the query."""
    path, _, query = request.path.decode(errors="replace").partition("?")
    return path.rstrip("/"), dict(parse_qsl(query))


def shown_token(request: WSUpgradeRequest, query: dict[str, str]) -> str:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":  # jambonz can send nothing else: the password is the token
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value or query.get("token", "")


def from_a_web_page(request: WSUpgradeRequest) -> bool:
    """A browser lets any site open a WebSocket to this machine, but it names that site."""
    try:
        origin = urlsplit(request.headers.get("Origin", "ws:"))
        if origin.scheme in ("ws", "wss") or origin.hostname == "localhost":
            return False
        return not ipaddress.ip_address(origin.hostname or "").is_loopback
    except ValueError:
        return True
