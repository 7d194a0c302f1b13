"""The gRPC face of the archive."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, suppress
from sqlite3 import Connection

from google.protobuf.empty_pb2 import Empty

from sylbus.archive import lessons, queries, store
from sylbus.archive.database import Database
from sylbus.archive.eraser import Eraser
from sylbus.archive.finder import Finder
from sylbus.archive.recorder import Recorder
from sylbus.errors import NotFoundError, UnavailableError
from sylbus.rpc.server import Context
from sylbus.v1 import archive_pb2 as pb

_EXPORTED_AT_ONCE = 16


class Archive:
    def __init__(
        self, database: Database, recorder: Recorder, finder: Finder, eraser: Eraser
    ) -> None:
        self._database, self._recorder = database, recorder
        self._finder, self._eraser = finder, eraser

    def ListCalls(self, request: pb.ListCallsRequest, context: Context) -> pb.CallPage:
        behind = not request.page and not self._recorder.catch_up()
        with self._database.reading() as db:
            page = queries.list_calls(db, request)
        page.behind = behind
        return page

    def GetCall(self, name: pb.CallName, context: Context) -> pb.Call:
        with self._caught_up() as db:
            return queries.whole(db, store.find(db, name)[0])

    async def ExportCalls(self, wanted: pb.CallFilter, context: Context) -> AsyncIterator[pb.Call]:
        def read(page: str) -> tuple[list[pb.Call], str]:
            with self._database.reading() if page else self._caught_up() as db:
                keys, more = queries.page_of_keys(db, wanted, _EXPORTED_AT_ONCE, page)
                return [queries.whole(db, key) for key in keys], more

        page = ""
        while True:
            calls, page = await asyncio.to_thread(read, page)
            for call in calls:
                yield call
            if not page:
                return

    def GetFacets(self, request: Empty, context: Context) -> pb.Facets:
        with self._caught_up() as db:
            return queries.facets(db)

    def GetMix(self, request: pb.MixRequest, context: Context) -> pb.Mix:
        with self._caught_up() as db:
            return queries.mix(db, request)

    def Search(self, request: pb.SearchRequest, context: Context) -> pb.Hits:
        self._recorder.catch_up()
        return self._finder.search(request)

    def Erase(self, name: pb.CallName, context: Context) -> pb.Erased:
        caught_up = self._recorder.catch_up()
        try:
            return pb.Erased(calls=self._eraser.erase(name))
        except NotFoundError:
            if caught_up:
                raise
            raise UnavailableError("the archive is catching up; try again soon") from None

    def CorrectTopic(self, correction: pb.Correction, context: Context) -> pb.CallSummary:
        topic = correction.topic and lessons.topic_name(correction.topic)
        self._recorder.catch_up()
        with self._database.writing() as db:
            return store.correct(db, correction.call, topic)

    def SetLesson(self, lesson: pb.Lesson, context: Context) -> pb.Lessons:
        with self._database.writing() as db:
            lessons.set_lesson(db, lesson)
            return lessons.list_lessons(db)

    def ListLessons(self, request: Empty, context: Context) -> pb.Lessons:
        with self._database.reading() as db:
            return lessons.list_lessons(db)

    def ReplaceScores(self, request: pb.ScoredCalls, context: Context) -> Empty:
        with self._database.writing() as db:
            for call in request.calls:
                with suppress(NotFoundError):
                    store.replace_scores(db, call)
        return Empty()

    def _caught_up(self) -> AbstractContextManager[Connection]:
        self._recorder.catch_up()
        return self._database.reading()
