"""A client's plain requests: the archive, jobs, alert rules and topic models."""

import json
import secrets
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from google.protobuf.empty_pb2 import Empty

from sylbus.audio.pcm import RawFormat
from sylbus.client.ingestion import Ingestion, list_recordings
from sylbus.client.records import CallRecord, Filter, Hit, Ingested
from sylbus.errors import InputError, NotFoundError, SylbusError, UnavailableError
from sylbus.progress import progress_bar, track
from sylbus.rpc.channels import authorization, connected
from sylbus.rpc.transfer import Transfer
from sylbus.settings import Settings
from sylbus.v1 import aggregator_pb2 as aggregator
from sylbus.v1 import archive_pb2 as archive
from sylbus.v1.aggregator_pb2_grpc import AggregatorStub
from sylbus.v1.archive_pb2_grpc import ArchiveStub
from sylbus.v1.call_pb2 import CallInfo, Rule
from sylbus.v1.jobs_pb2 import Job, JobNames, RescoreRequest, TrainRequest
from sylbus.v1.jobs_pb2_grpc import JobsStub
from sylbus.wire import transcript_to_proto

if TYPE_CHECKING:
    from sylbus.topics import Example, Options, TopicModel

T = TypeVar("T")

_TIMEOUT = 120
_PAGE = 1000
_PATIENCE_SECONDS = 30  # for a service that is restarting
_ALL = Filter()


class Requests:
    """Every method raises the errors of `sylbus.errors`. Threads may share one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._token = authorization(settings)

    def status(self) -> aggregator.Status:
        """Every service's health and backlog."""
        with self._aggregator_stub() as stub:
            return stub.GetStatus(Empty(), _TIMEOUT, self._token)

    # The archive

    def calls(self, where: Filter = _ALL, *, limit: int | None = None) -> Iterator[CallRecord]:
        """Live and past calls, newest first, without their history.

        Warns if the archive is so far behind that the newest updates are missing.
        """
        request, left = archive.ListCallsRequest(filter=where.to_proto()), limit
        with self._archive_stub() as stub:
            while left is None or left > 0:
                request.limit = min(left or _PAGE, _PAGE)
                page = stub.ListCalls(request, _TIMEOUT, self._token)
                if page.behind:
                    warnings.warn(
                        "the archive is behind: the newest calls are missing", stacklevel=2
                    )
                yield from map(CallRecord.from_summary, page.calls)
                if not page.next_page:
                    return
                request.page, left = page.next_page, left and left - len(page.calls)

    def call(self, call: str, started_at: datetime | None = None) -> CallRecord:
        """One call with its history: the latest with this id, unless `started_at` names another."""
        with self._archive_stub() as stub:
            name = self._name(call, started_at)
            return CallRecord.from_call(stub.GetCall(name, _TIMEOUT, self._token))

    def export(self, where: Filter = _ALL) -> Iterator[CallRecord]:
        """Calls with their history, newest first. Warns as `calls` does."""
        next(self.calls(where, limit=1), None)
        with self._archive_stub() as stub:
            yield from map(
                CallRecord.from_call, stub.ExportCalls(where.to_proto(), None, self._token)
            )

    def search(
        self, query: str, where: Filter = _ALL, *, limit: int = 20, min_score: float | None = None
    ) -> list[Hit]:
        """Where a word, a phrase or a pronunciation such as "/B EH S L AA N/" was heard."""
        if limit < 1:
            raise InputError(f"the number of hits must be at least 1, not {limit}")
        request = archive.SearchRequest(
            query=query, filter=where.to_proto(), limit=min(limit, 2**31), min_score=min_score
        )
        with self._archive_stub() as stub:
            return [Hit.from_proto(hit) for hit in stub.Search(request, _TIMEOUT, self._token).hits]

    def erase(
        self, call: str, started_at: datetime | None = None, *, wipe_later: bool = False
    ) -> int:
        """Removes every call with this id, or only one, everywhere. Returns how many.

        Of many erasures, all but the last can `wipe_later`, to share one pass over the file.
        """
        name = self._name(call, started_at)
        name.wipe_later = wipe_later
        with self._archive_stub() as stub:
            return stub.Erase(name, None, self._token).calls

    def correct(self, call: str, topic: str | None, started_at: datetime | None = None) -> None:
        """Says what a call was really about, for `retrain`. None takes that back."""
        correction = archive.Correction(call=self._name(call, started_at), topic=topic or "")
        with self._archive_stub() as stub:
            stub.CorrectTopic(correction, _TIMEOUT, self._token)

    def teach(self, topic: str, phrases: Sequence[str]) -> None:
        """Sets a topic's example phrases, for `retrain`. An empty list removes them."""
        with self._archive_stub() as stub:
            stub.SetLesson(archive.Lesson(topic=topic, phrases=phrases), _TIMEOUT, self._token)

    # Jobs

    def ingest(
        self,
        paths: str | Path | Iterable[str | Path],
        *,
        wait: bool = True,
        raw: RawFormat | None = None,
        metadata: Mapping[str, str] | None = None,
        roles: Sequence[str] = (),
        file_times: bool = False,
        on_file: Callable[[Ingested], object] = lambda _: None,
    ) -> list[Ingested]:
        """Adds files and folders to the archive. A bad file is reported, not raised."""

        def submit(digest: str) -> Job:
            with self._jobs_stub() as stub:
                return stub.Ingest(archive.Upload(digest=digest), _TIMEOUT, self._token)

        self.jobs([])  # fails now, before any upload, if nobody would take the work
        files = list_recordings([paths] if isinstance(paths, str | Path) else paths)
        info = CallInfo(metadata=metadata, roles=dict(enumerate(roles)))
        ingestion = Ingestion(
            Transfer(self.settings),
            lambda digest: _patiently(lambda: submit(digest)),
            lambda ids: _patiently(lambda: self.jobs(ids)),
        )
        outcomes = []
        for outcome in ingestion.run(files, info, raw, file_times, wait):
            outcomes.append(outcome)
            on_file(outcome)
        return outcomes

    def rescore(self, where: Filter = _ALL, *, model: str = "") -> Job:
        """Starts scoring ended calls with a stored model, by default the active one."""
        request = RescoreRequest(model=model, filter=where.to_proto())
        with self._jobs_stub() as stub:
            return stub.Rescore(request, _TIMEOUT, self._token)

    def retrain(self) -> Job:
        """Starts teaching the active model the phrases and corrections. Activates nothing."""
        with self._jobs_stub() as stub:
            return stub.Retrain(Empty(), _TIMEOUT, self._token)

    def train(
        self, examples: Sequence["Example"], options: "Options | None" = None, *, name: str = ""
    ) -> "TopicModel":
        """Trains on the workers, which share the recordings. The model is stored, not activated."""
        from sylbus.topics.labels import learnable

        self.jobs([])
        request = TrainRequest(name=name, options=json.dumps(asdict(options) if options else {}))
        uploads, salt = Transfer(self.settings), secrets.token_bytes(16)
        digests: dict[Path, str] = {}
        try:
            for e in track(learnable(examples), "Uploading"):
                sent = request.examples.add(id=e.id, topic=e.topic, text=e.text, group=e.group)
                sent.transcripts.extend(map(transcript_to_proto, e.transcripts or ()))
                if e.audio and not e.transcripts and not (options and options.source == "text"):
                    if e.audio not in digests:
                        with e.audio.open("rb") as file:
                            digests[e.audio] = uploads.put(file, salt)
                    sent.MergeFrom(
                        TrainRequest.Example(channel=e.channel, start=e.start, end=e.end)
                    )
                    sent.audio, sent.audio_name = digests[e.audio], e.audio.name
            with self._jobs_stub() as stub:
                job = stub.Train(request, None, self._token)
        except BaseException:
            for digest in digests.values():
                uploads.delete(digest)
            raise
        return self.model(self.wait(job).model)

    def jobs(self, ids: Sequence[str]) -> list[Job]:
        """How jobs stand. Those that ended over an hour ago are left out."""
        with self._jobs_stub() as stub:
            return list(stub.GetJobs(JobNames(ids=ids), _TIMEOUT, self._token).jobs)

    def wait(self, job: Job) -> Job:
        """The job once it is done. If it fails, raises its error."""
        name = job.id
        with progress_bar(name.partition("-")[0].capitalize()) as advance:
            while job.state != "done":
                if job.state == "failed":
                    raise SylbusError(job.error)
                time.sleep(0.2)
                if not (found := _patiently(lambda: self.jobs([name]))):
                    raise NotFoundError(f"the job {name} is no longer known")
                job = found[0]
                advance(job.done, job.total)
        return job

    # Alerts

    def add_rule(
        self,
        *,
        phrase: str | None = None,
        topic: str | None = None,
        above: float = 0.8,
        webhook: str = "",
    ) -> Rule:
        """Watches live calls for a phrase, or for a topic's posterior to pass `above`."""
        if (phrase is None) == (topic is None):
            raise InputError("a rule needs either a phrase or a topic")
        rule = Rule(phrase=phrase or "") if topic is None else Rule(topic=topic, above=above)
        rule.webhook = webhook
        with self._aggregator_stub() as stub:
            return stub.AddRule(rule, _TIMEOUT, self._token)

    def remove_rule(self, id: str) -> None:
        with self._aggregator_stub() as stub:
            stub.RemoveRule(aggregator.RuleName(id=id), _TIMEOUT, self._token)

    def rules(self) -> list[Rule]:
        with self._aggregator_stub() as stub:
            found = stub.ListRules(Empty(), _TIMEOUT, self._token).rules
        return sorted(found, key=lambda rule: (rule.topic, rule.phrase, rule.id))

    def webhook_secret(self) -> str:
        """The key with which a receiver checks signatures."""
        with self._jobs_stub() as stub:
            return stub.GetWebhookSecret(Empty(), _TIMEOUT, self._token).secret

    # Topic models

    def models(self) -> list[aggregator.ModelInfo]:
        """The stored models, newest first."""
        with self._aggregator_stub() as stub:
            return list(stub.ListModels(Empty(), _TIMEOUT, self._token).models)

    def model(self, version: str = "") -> "TopicModel":
        """A stored model, by default the active one."""
        from sylbus.topics import TopicModel

        with self._aggregator_stub() as stub:
            file = stub.GetModel(aggregator.ModelName(version=version), _TIMEOUT, self._token)
        return TopicModel.from_bytes(file.content)

    def push_model(
        self, model: "TopicModel", name: str, *, activate: bool = True
    ) -> aggregator.ModelInfo:
        request = aggregator.PushModelRequest(
            content=model.to_bytes(), name=name, activate=activate
        )
        with self._aggregator_stub() as stub:
            return stub.PushModel(request, _TIMEOUT, self._token)

    def activate_model(self, version: str) -> aggregator.ModelInfo:
        """Scores new calls with a stored model. Calls in progress keep theirs."""
        with self._aggregator_stub() as stub:
            return stub.ActivateModel(aggregator.ModelName(version=version), _TIMEOUT, self._token)

    def _name(self, call: str, started_at: datetime | None) -> archive.CallName:
        if started_at is None:
            return archive.CallName(id=call)
        for record in self.calls(Filter(call=call)):  # a datetime is coarser than the stored time
            if record.started_at == started_at.astimezone():
                return archive.CallName(id=call, started_at=record.latest.message.call.started_at)
        raise NotFoundError(f"no call {call[:256]!r} started at {started_at.isoformat()}")

    def _aggregator_stub(self) -> AbstractContextManager[AggregatorStub]:
        return connected(self.settings, "aggregator", AggregatorStub)

    def _archive_stub(self) -> AbstractContextManager[ArchiveStub]:
        return connected(self.settings, "archive", ArchiveStub)

    def _jobs_stub(self) -> AbstractContextManager[JobsStub]:
        return connected(self.settings, "jobs", JobsStub)


def _patiently(ask: Callable[[], T]) -> T:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return ask()
        except UnavailableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
