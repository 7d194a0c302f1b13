"""A worker process. It reads its settings on standard input, and ends when that closes."""

import json
import os
import signal
import sys
import threading

from redis import RedisError

from sylbus.jobs.settings import JobSettings


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    settings = JobSettings.load(**json.loads(sys.stdin.readline()))
    os.nice(settings.job_nice)  # before any thread starts, for each has its own priority
    threading.Thread(target=_leave_with_service, daemon=True).start()

    from sylbus import logs
    from sylbus.jobs.queues import Worker, open_queue
    from sylbus.jobs.workshop import Workshop

    logs.configure("jobs", settings.log_level)
    Workshop.current = Workshop(settings)
    try:
        Worker(open_queue(Workshop.current.redis), sys.argv[1]).serve(settings.job_idle_seconds)
    except RedisError:  # the service starts another when Redis is back
        sys.exit(1)
    finally:
        Workshop.current.close()


def _leave_with_service() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
