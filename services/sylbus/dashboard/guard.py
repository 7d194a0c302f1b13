"""Who may use the dashboard: its own pages only, and with the token if there is one."""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sylbus.settings import Settings

SESSION_SECONDS = 30 * 24 * 3600

_OPEN = ("/healthz", "/api/session")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def cookie_name(settings: Settings) -> str:
    return f"sylbus-{settings.dashboard_port}"  # a host's ports share their cookies


def session(settings: Settings, expires: str) -> str:
    """A cookie that proves the token was shown, and does not hold it."""
    key = settings.token.get_secret_value() if settings.token else ""
    return f"{expires}.{hmac.new(key.encode(), expires.encode(), 'sha256').hexdigest()}"


def admitted(settings: Settings, request: HTTPConnection) -> bool:
    if settings.accepts(request.headers.get("authorization", "").removeprefix("Bearer ")):
        return True
    cookie = request.cookies.get(cookie_name(settings), "")
    expires = cookie.partition(".")[0]
    genuine = hmac.compare_digest(cookie.encode(), session(settings, expires).encode())
    return genuine and int(expires) > time.time()


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return "@" not in host and (name == "localhost" or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
            await send(message)

        app = self._refusal(HTTPConnection(scope)) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> JSONResponse | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        # Without a token, only the Host tells our page from another site's that resolves here.
        if not self._settings.token and not _is_local(host):
            return JSONResponse({"error": "any name but localhost needs SYLBUS_TOKEN set"}, 403)
        origin = request.headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return JSONResponse({"error": "requests from other sites are refused"}, 403)
        private = path.startswith(("/api/", "/metrics")) and path not in _OPEN
        if private and not admitted(self._settings, request):
            error = {"error": "the token is missing or wrong"}
            return JSONResponse(error, 401, {"www-authenticate": "Bearer"})
        return None
