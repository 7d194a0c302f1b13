"""Starts workers when there is work. They leave by themselves when there is none."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

import rq
from pydantic import SecretStr
from redis import RedisError, WatchError

from sylbus.bus import connection
from sylbus.jobs.queues import WORK, Worker, open_queue, revive
from sylbus.jobs.settings import JobSettings
from sylbus.jobs.webhooks import RECEIVERS

_THREADS_PER_RECEIVER = 4
_RESTART_SECONDS = 3


class Crew:
    def __init__(self, settings: JobSettings) -> None:
        self._settings = settings
        self._redis = connection.connect(settings)  # its own, as RQ lengthens the timeouts
        self._processes: list[subprocess.Popen[bytes]] = []
        self._threads: dict[str, list[threading.Thread]] = {}
        self._next_start = 0.0
        self._stopped = False

    def tend(self) -> None:
        names = [WORK, *(name.decode() for name in self._redis.smembers(RECEIVERS))]
        queues = [open_queue(self._redis, name) for name in names]
        pipe = self._redis.pipeline(transaction=False)
        for queue in queues:
            pipe.llen(queue.key).exists(*_other_keys(queue))
        counts = pipe.execute()
        self._reap()
        for queue, waiting, others in zip(queues, counts[::2], counts[1::2], strict=True):
            if others:
                revive(queue)
            if queue.name == WORK:
                self._start_processes(waiting)
            elif waiting:
                self._start_threads(queue, waiting)
            elif not others:
                self._retire(queue)

    def stop(self) -> None:
        """Unfinished jobs go to the next worker, as after a kill."""
        self._stopped = True
        for process in self._processes:
            process.kill()
            process.wait()

    def _reap(self) -> None:
        for process in [p for p in self._processes if p.poll() is not None]:
            process.communicate()
            self._processes.remove(process)
            if process.returncode:
                self._next_start = time.monotonic() + _RESTART_SECONDS
        alive = {name: [t for t in ts if t.is_alive()] for name, ts in self._threads.items()}
        self._threads = {name: threads for name, threads in alive.items() if threads}

    def _start_processes(self, waiting: int) -> None:
        if self._stopped or time.monotonic() < self._next_start:
            return
        for _ in range(min(waiting, self._settings.job_workers - len(self._processes))):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sylbus.jobs.worker"], bufsize=0, stdin=subprocess.PIPE
            )
            self._processes.append(process)
            line = json.dumps(dict(self._settings), default=_plain) + "\n"
            with suppress(BrokenPipeError):
                process.stdin.write(line.encode())  # type: ignore[union-attr]

    def _start_threads(self, queue: rq.Queue, waiting: int) -> None:
        """Each receiver has its own, so one that hangs holds up no other."""

        def work() -> None:
            with suppress(RedisError):
                Worker(queue).serve()

        threads = self._threads.setdefault(queue.name, [])
        for _ in range(min(waiting, _THREADS_PER_RECEIVER - len(threads))):
            threads.append(threading.Thread(target=work, daemon=True))
            threads[-1].start()

    def _retire(self, queue: rq.Queue) -> None:
        held = (queue.key, *_other_keys(queue))
        with self._redis.pipeline() as pipe, suppress(WatchError):
            pipe.watch(*held)
            if not pipe.exists(*held):
                pipe.multi()
                pipe.srem(RECEIVERS, queue.name).srem(queue.redis_queues_keys, queue.key)
                pipe.delete(queue.failed_job_registry.key).execute()


def _other_keys(queue: rq.Queue) -> tuple[str, ...]:
    """Where RQ holds a job that is neither waiting nor over."""
    registries = (queue.started_job_registry, queue.scheduled_job_registry)
    return (queue.intermediate_queue_key, *(registry.key for registry in registries))


def _plain(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
