"""Starts workers when there is work. They leave by themselves when there is none."""

import json
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress

import rq
from pydantic import SecretStr
from redis import RedisError, WatchError

from sylbus.bus import connection
from sylbus.jobs.queues import WORK, Worker, open_queue, revive, vouch
from sylbus.jobs.settings import JobSettings
from sylbus.jobs.webhooks import RECEIVERS

_THREADS_PER_RECEIVER = 4
_RESTART_SECONDS = 1
_VOUCH_SECONDS = 1


class Crew:
    def __init__(self, settings: JobSettings) -> None:
        self._settings = settings
        self._redis = connection.connect(settings)  # its own, as RQ lengthens the timeouts
        self._work = open_queue(self._redis)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}  # by worker name
        self._threads: dict[str, list[threading.Thread]] = {}
        self._next_start = self._next_vouch = 0.0
        self._stopped = False

    def tend(self) -> None:
        names = [WORK, *(name.decode() for name in self._redis.smembers(RECEIVERS))]
        queues = [open_queue(self._redis, name) for name in names]
        pipe = self._redis.pipeline(transaction=False)
        for queue in queues:
            pipe.llen(queue.key).exists(*_other_keys(queue))
        counts = pipe.execute()
        self._reap()
        self._vouch()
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
        for name, process in list(self._processes.items()):
            process.kill()
            process.wait()
            with suppress(RedisError):
                vouch(self._work, name, alive=False)

    def _vouch(self) -> None:
        if time.monotonic() > self._next_vouch:
            for name in list(self._processes):
                vouch(self._work, name, alive=True)
            for receiver, threads in self._threads.items():
                for thread in threads:
                    vouch(open_queue(self._redis, receiver), thread.name, alive=True)
            self._next_vouch = time.monotonic() + _VOUCH_SECONDS

    def _reap(self) -> None:
        for name, process in list(self._processes.items()):
            if process.poll() is not None:
                vouch(self._work, name, alive=False)
                self._processes.pop(name).communicate()
                if process.returncode:
                    self._next_start = time.monotonic() + _RESTART_SECONDS
        alive = {name: [t for t in ts if t.is_alive()] for name, ts in self._threads.items()}
        self._threads = {name: threads for name, threads in alive.items() if threads}

    def _start_processes(self, waiting: int) -> None:
        if self._stopped or time.monotonic() < self._next_start:
            return
        for _ in range(min(waiting, self._settings.job_workers - len(self._processes))):
            name = secrets.token_hex(8)
            command = [sys.executable, "-P", "-m", "sylbus.jobs.worker", name]
            process = self._processes[name] = subprocess.Popen(command, 0, stdin=subprocess.PIPE)
            line = json.dumps(dict(self._settings), default=_plain) + "\n"
            with suppress(BrokenPipeError):
                process.stdin.write(line.encode())  # type: ignore[union-attr]

    def _start_threads(self, queue: rq.Queue, waiting: int) -> None:
        """Each receiver has its own, so one that hangs holds up no other."""

        def work() -> None:
            with suppress(RedisError):
                Worker(queue, threading.current_thread().name).serve()

        threads = self._threads.setdefault(queue.name, [])
        for _ in range(min(waiting, _THREADS_PER_RECEIVER - len(threads))):
            threads.append(threading.Thread(target=work, name=secrets.token_hex(8), daemon=True))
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
