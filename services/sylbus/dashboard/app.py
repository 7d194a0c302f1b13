"""The web application: its pages, its API and its two sockets."""

import time
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Body, FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from google.protobuf.empty_pb2 import Empty
from pydantic import FiniteFloat
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from sylbus import errors
from sylbus.dashboard import calls, events, guard, steering, trial
from sylbus.dashboard.assets import PAGES, Assets
from sylbus.dashboard.backend import Backend
from sylbus.dashboard.hub import Hub
from sylbus.settings import Settings

MOST_BODY_BYTES = 4 * 2**20

_STATUSES: dict[type[Exception], int] = {
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 429,
    errors.UnavailableError: 503,
}


async def _explain(request: Request, error: Exception) -> JSONResponse:
    """Every failure is {"error": one line}."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(part for part in first["loc"][1:] if isinstance(part, str)) or "body"
        return JSONResponse({"error": f"{place}: {first['msg']}"}, 400)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    return JSONResponse({"error": str(error)}, _STATUSES.get(type(error), 502))


def _early(request: Request) -> dict[str, str]:
    """A page's slowest data, which a browser can ask for before its scripts have come."""
    path, query, wanted = request.scope["path"], request.query_params, []
    if path == "/":
        wanted = ["facets"] if query else ["mix", "calls?live=false&limit=6", "facets"]
    elif path == "/call":
        name = {part: query[part] for part in ("id", "started_at") if query.get(part)}
        wanted = [f"call?{urlencode(name)}"]
    links = ", ".join(f"</api/{one}>; rel=preload; as=fetch; crossorigin" for one in wanted)
    return {"link": links} if links else {}


def create(settings: Settings, backend: Backend, hub: Hub) -> ASGIApp:
    app = FastAPI(
        title="Sylbus",
        openapi_url="/api/openapi.json",
        docs_url=None,  # these two pages would load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MOST_BODY_BYTES,
        exception_handlers=dict.fromkeys(
            (errors.SylbusError, RequestValidationError, HTTPException), _explain
        ),
    )
    assets = Assets()
    app.add_route(assets.prefix + "{name:path}", assets.serve, include_in_schema=False)
    app.include_router(calls.routes(backend), prefix="/api")
    app.include_router(steering.routes(backend), prefix="/api")
    frames = {path: assets.frame(name) for path, name in PAGES.items()}

    async def page(request: Request) -> HTMLResponse:
        # The frame holds no data. Without the token it shows the sign-in form.
        frame = frames[request.scope["path"]]
        if not guard.admitted(settings, request):
            return HTMLResponse(frame, 401, {"www-authenticate": "Bearer"})
        return HTMLResponse(frame, headers=_early(request))

    for path in PAGES:
        app.add_route(path, page, include_in_schema=False)

    @app.websocket("/api/events")
    async def stream_events(socket: WebSocket, after: FiniteFloat | None = None) -> None:
        await events.stream(socket, hub, backend, after)

    app.add_api_websocket_route("/api/try", trial.Trials(settings).run)

    @app.get("/api/session")
    async def get_session(request: Request) -> dict[str, bool]:
        return {"needed": bool(settings.token), "admitted": guard.admitted(settings, request)}

    @app.post("/api/session", status_code=204)
    async def sign_in(
        request: Request, response: Response, token: Annotated[str, Body(embed=True)]
    ) -> None:
        if not settings.accepts(token.strip()):
            raise HTTPException(401, "that is not the token")
        response.set_cookie(
            guard.cookie_name(settings),
            guard.session(settings, str(int(time.time()) + guard.SESSION_SECONDS)),
            max_age=guard.SESSION_SECONDS,
            httponly=True,
            samesite="strict",
            secure=request.headers.get("origin", str(request.url)).startswith("https:"),
        )

    @app.delete("/api/session", status_code=204)
    async def sign_out(response: Response) -> None:
        response.delete_cookie(guard.cookie_name(settings))

    @app.get("/healthz")
    async def get_health() -> dict[str, bool]:
        return {"ok": True}

    @app.get("/metrics")
    async def get_metrics() -> Response:
        from sylbus.metrics import render

        status = await backend.ask(backend.aggregator.GetStatus, Empty())
        return Response(render(status), media_type="text/plain; version=0.0.4")

    return guard.Guard(app, settings)
