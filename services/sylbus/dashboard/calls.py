"""The API for calls: lists, transcripts, search, corrections and erasure."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query
from fastapi.responses import JSONResponse, Response
from google.protobuf.empty_pb2 import Empty
from pydantic import FiniteFloat

from sylbus.dashboard import views
from sylbus.dashboard.backend import Backend
from sylbus.errors import InputError
from sylbus.v1 import archive_pb2 as pb


async def _filter(
    topic: str = "",
    since: FiniteFloat | None = None,
    until: FiniteFloat | None = None,
    label: Annotated[tuple[str, ...], Query(description="NAME=VALUE of the metadata")] = (),
    live: bool | None = None,
    alerted: bool = False,
    corrected: bool = False,
    id: str = "",
) -> pb.CallFilter:
    if not all("=" in pair for pair in label):
        raise InputError("label: give it as NAME=VALUE, such as agent=Ana")
    return pb.CallFilter(
        topic=topic,
        since=since,
        until=until,
        metadata=dict(pair.split("=", 1) for pair in label),
        live=live,
        alerted=alerted,
        corrected=corrected,
        id=id,
    )


async def _name(
    id: Annotated[str, Query(min_length=1)], started_at: FiniteFloat | None = None
) -> pb.CallName:
    return pb.CallName(id=id, started_at=started_at)


Filter = Annotated[pb.CallFilter, Depends(_filter)]
Name = Annotated[pb.CallName, Depends(_name)]
Limit = Annotated[int, Query(ge=1, le=1000)]


def routes(backend: Backend) -> APIRouter:
    api, ask, archive = APIRouter(), backend.ask, backend.archive

    @api.get("/calls")
    async def list_calls(which: Filter, limit: Limit = 50, page: str = "") -> JSONResponse:
        request = pb.ListCallsRequest(filter=which, limit=limit, page=page)
        found = await ask(archive.ListCalls, request)
        return JSONResponse(
            {
                "calls": [views.archived(call) for call in found.calls],
                "next_page": found.next_page,
                "total": None if page else found.total,
                "behind": found.behind,
            }
        )

    @api.get("/call")
    async def get_call(name: Name) -> Response:
        call = await ask(archive.GetCall, name)

        def write() -> Response:
            moments = map(views.moment, call.history)  # a list would keep the collector busy
            content = views.dumps({**views.archived(call.summary), "moments": moments})
            return Response(content, media_type="application/json")

        return await asyncio.to_thread(write)  # a long call must not hold up the live updates

    @api.delete("/call")
    async def erase_call(name: Name) -> JSONResponse:
        return JSONResponse(views.plain(await ask(archive.Erase, name)))

    @api.put("/call/topic")
    async def correct_topic(
        name: Name, topic: Annotated[str, Body(embed=True, max_length=1000)]
    ) -> JSONResponse:
        corrected = await ask(archive.CorrectTopic, pb.Correction(call=name, topic=topic))
        return JSONResponse(views.archived(corrected))

    @api.get("/facets")
    async def get_facets() -> JSONResponse:
        return JSONResponse(views.plain(await ask(archive.GetFacets, Empty())))

    @api.get("/mix")
    async def get_mix(which: Filter, step: Annotated[float, Query(gt=0)] = 3600) -> JSONResponse:
        if not (which.HasField("since") or which.HasField("until")):
            which.until = (time.time() // 3600 + 1) * 3600  # so that stretches are whole hours
        mix = await ask(archive.GetMix, pb.MixRequest(filter=which, step=step))
        return JSONResponse(views.plain(mix))

    @api.get("/search")
    async def search(
        q: str, which: Filter, limit: Limit = 20, min_score: FiniteFloat | None = None
    ) -> JSONResponse:
        request = pb.SearchRequest(query=q, filter=which, limit=limit, min_score=min_score)
        hits = (await ask(archive.Search, request)).hits
        return JSONResponse({"hits": [{**views.plain(h), **views.info(h.call)} for h in hits]})

    return api
