"""The jobs service. Every copy, on any machine, adds workers."""

import hashlib
import io
import json
import secrets

from google.protobuf.empty_pb2 import Empty

from sylbus.bus.connection import Redis
from sylbus.bus.models import ModelStore
from sylbus.errors import InputError, LimitError
from sylbus.jobs import plans, queues, webhooks
from sylbus.jobs.crew import Crew
from sylbus.jobs.settings import JobSettings
from sylbus.rpc.server import Context
from sylbus.rpc.transfer import Transfer
from sylbus.shell import Shell
from sylbus.v1 import jobs_pb2 as pb
from sylbus.v1.archive_pb2 import Upload
from sylbus.v1.jobs_pb2_grpc import add_JobsServicer_to_server

MOST_ASKED = 1000


class Jobs:
    def __init__(self, redis: Redis, settings: JobSettings) -> None:
        self._redis, self._settings = redis, settings
        self._queue, self._uploads = queues.open_queue(redis), Transfer(settings)

    def Ingest(self, upload: Upload, context: Context) -> pb.Job:
        digest = self._uploads.describe(upload.digest).digest
        return queues.submit(self._queue, f"ingest-{digest[:32]}", "ingest.ingest", digest)

    def Rescore(self, request: pb.RescoreRequest, context: Context) -> pb.Job:
        if request.filter.live:
            raise InputError("a call in progress keeps its model; only ended ones are scored again")
        models = ModelStore(self._redis)
        request.model = request.model or models.active()
        models.content(request.model)  # or NotFoundError
        content = request.SerializeToString(deterministic=True)
        name = f"rescore-{hashlib.sha256(content).hexdigest()[:16]}"
        return queues.submit(self._queue, name, "rescore.rescore", content.hex())

    def Retrain(self, request: Empty, context: Context) -> pb.Job:
        return queues.submit(self._queue, "retrain", "teaching.retrain", first=True)

    def Train(self, request: pb.TrainRequest, context: Context) -> pb.Job:
        from sylbus.topics import Options

        try:
            Options(**json.loads(request.options or "{}"))
        except (TypeError, ValueError):
            raise InputError(f"{request.options[:200]!r} are not training options") from None
        if len({example.id for example in request.examples}) < len(request.examples):
            raise InputError("two examples have the same id; ids must differ")
        name, parts = f"train-{secrets.token_hex(8)}", plans.by_recording(request)
        digest = self._uploads.put(io.BytesIO(request.SerializeToString()), salt=name.encode())
        key = plans.plan_key(name)
        self._redis.pipeline().hset(key, "request", digest).expire(
            key, plans.PLAN_SECONDS
        ).execute()
        for n, part in enumerate(parts.values()):
            content = part.SerializeToString().hex()
            queues.submit(self._queue, f"{name}-{n}", "training.decode", name, content)
        return queues.submit(
            self._queue, name, "training.train", name, digest, total=len(parts) + 1
        )

    def GetJobs(self, names: pb.JobNames, context: Context) -> pb.JobList:
        if len(names.ids) > MOST_ASKED:
            raise LimitError(f"ask for at most {MOST_ASKED:,} jobs at once")
        jobs = queues.look_up(self._redis, names.ids)
        for job in jobs:
            if job.id.startswith("train-") and not job.done:
                job.done = max(self._redis.hlen(plans.plan_key(job.id)) - 1, 0)
        return pb.JobList(jobs=jobs)

    def GetWebhookSecret(self, request: Empty, context: Context) -> pb.WebhookSecret:
        return pb.WebhookSecret(secret=webhooks.secret(self._redis, self._settings))


async def start(shell: Shell) -> None:
    settings = JobSettings.load(**dict(shell.settings))
    webhooks.signature(webhooks.secret(shell.redis, settings), "", "", b"")  # refuses a bad one now
    webhooks.Sender.settings, webhooks.Sender.meter = settings, shell.meter
    add_JobsServicer_to_server(Jobs(shell.redis, settings), shell.server)  # type: ignore[arg-type]
    crew = Crew(settings)
    shell.cleanup.callback(crew.stop)
    shell.every(0.2, crew.tend)
    shell.consume(webhooks.Dispatcher(shell.redis, shell.meter))
