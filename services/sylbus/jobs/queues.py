"""RQ as Sylbus uses it: JSON only, no forking, and a dead worker's job is soon redone."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import rq
from rq.exceptions import DuplicateJobError
from rq.executions import WORKER_EXECUTIONS_KEY_TEMPLATE
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer
from rq.timeouts import TimerDeathPenalty

from sylbus.bus.connection import Redis
from sylbus.v1 import jobs_pb2 as pb

WORK = "sylbus-work"  # one queue, because RQ takes a job safely only from a single one
REMEMBERED_SECONDS = 3600
ABANDONED_SECONDS = 10  # without a heartbeat
_RETRY_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 300]
_STATES = {JobStatus.STARTED: "running", JobStatus.FINISHED: "done", JobStatus.FAILED: "failed"}


def open_queue(redis: Redis, name: str = WORK) -> rq.Queue:
    return rq.Queue(name, redis, default_timeout=-1, serializer=JSONSerializer)


def submit(
    queue: rq.Queue, id_: str, task: str, *arguments: str, first: bool = False, total: int = 0
) -> pb.Job:
    """Queues a function of this package, unless a job of that name is still to end."""
    if job := queue.fetch_job(id_):
        if job.get_status(refresh=False) not in (JobStatus.FINISHED, JobStatus.FAILED):
            return describe(job)
        job.delete()
    with suppress(DuplicateJobError):  # another request was quicker
        queue.enqueue_call(
            f"sylbus.jobs.{task}",
            arguments,
            job_id=id_,
            description=task,
            meta={"total": total},
            unique=True,
            at_front=first,
            retry=rq.Retry(len(_RETRY_SECONDS), _RETRY_SECONDS, enqueue_at_front=True),
            result_ttl=REMEMBERED_SECONDS,
            failure_ttl=REMEMBERED_SECONDS,
        )
    return pb.Job(id=id_, state="queued", total=total)


def look_up(redis: Redis, ids: Sequence[str]) -> list[pb.Job]:
    plain = [id_ for id_ in ids if id_.isascii() and id_.replace("-", "").isalnum()]
    return [describe(job) for job in Job.fetch_many(plain, redis, JSONSerializer) if job]


def describe(job: Job) -> pb.Job:
    """A job's `meta` holds the fields of its message."""
    described = pb.Job(id=job.id, state=_STATES.get(job.get_status(False), "queued"), **job.meta)
    if described.state != "failed":
        described.error = ""
    elif not described.error:
        described.error = "it stopped every worker that took it"
    return described


class Worker(rq.SimpleWorker):
    """Runs jobs in its own thread and process, so a loaded model serves the next one too."""

    death_penalty_class = TimerDeathPenalty  # the default needs the main thread

    def __init__(self, queue: rq.Queue, name: str | None = None) -> None:
        super().__init__(
            [queue],
            name,
            connection=queue.connection,
            serializer=JSONSerializer,
            worker_ttl=30,
            prepare_for_work=bool(name),
        )

    def serve(self, idle_seconds: int | None = None) -> None:
        """Works until the queue is empty, or has been for so long."""
        self.work(idle_seconds is None, logging_level="CRITICAL", max_idle_time=idle_seconds)

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return ABANDONED_SECONDS

    def _install_signal_handlers(self) -> None:
        """The service handles signals."""

    def subscribe(self) -> None:
        """RQ's remote commands would cost a thread and a connection each."""


def vouch(queue: rq.Queue, worker: str, *, alive: bool) -> None:
    """Renews a worker's claim on its job, or gives that up.

    The service does this for its workers, which may be too busy or too low in priority.
    """
    redis: Any = queue.connection
    key = WORKER_EXECUTIONS_KEY_TEMPLATE.format(worker)
    if claims := redis.smembers(key):
        until = dict.fromkeys(claims, time.time() + ABANDONED_SECONDS if alive else 0)
        redis.pipeline().zadd(queue.started_job_registry.key, until, xx=True).expire(
            key, 600
        ).execute()


def revive(queue: rq.Queue) -> None:
    """Queues the retries that are due and the jobs of dead workers. One service at a time."""
    redis: Any = queue.connection
    if not redis.set(f"sylbus:jobs:reviving:{queue.name}", 1, nx=True, px=900):
        return
    queue.started_job_registry.cleanup()
    queue.intermediate_queue.cleanup(Worker(queue), queue)
    waiting = queue.scheduled_job_registry
    due = waiting.get_jobs_to_schedule(chunk_size=200)
    pipe = redis.pipeline()
    for id_, job in zip(due, Job.fetch_many(due, redis, JSONSerializer), strict=True):
        if job:
            queue.enqueue_job(job, pipe, at_front=queue.name == WORK)
        waiting.remove(id_, pipeline=pipe)
    pipe.execute()
