"""What the jobs of one worker process share, and how they report."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import IO, ClassVar, Concatenate, ParamSpec

import rq
import structlog

from sylbus.bus import connection
from sylbus.bus.models import ModelStore
from sylbus.errors import SylbusError, UnavailableError
from sylbus.jobs.settings import JobSettings
from sylbus.logs import where
from sylbus.phonetics import Lexicon, load_lexicon
from sylbus.pipeline import open_recognizer
from sylbus.recognizers.base import Recognizer
from sylbus.rpc.transfer import Transfer

log = structlog.get_logger()

P = ParamSpec("P")


class Workshop:
    current: ClassVar["Workshop"]

    def __init__(self, settings: JobSettings) -> None:
        self.settings = settings
        self.redis = connection.connect(settings)
        self.models = ModelStore(self.redis)
        self.uploads = Transfer(settings)

    @cached_property
    def recognizer(self) -> Recognizer:
        return open_recognizer(self.settings)

    @property
    def lexicon(self) -> Lexicon:
        return load_lexicon(self.settings.lexicon, self.settings.language)

    def close(self) -> None:
        if "recognizer" in vars(self):
            self.recognizer.close()

    @contextmanager
    def fetched(self, digest: str, name: str) -> Iterator[IO[bytes]]:
        """An upload in a file that no folder lists, so that even a kill leaves no audio."""
        with tempfile.TemporaryFile() as file:
            file.writelines(self.uploads.get(digest))
            file.seek(0)
            # For messages, and for the formats that only a suffix tells.
            file.raw.name = name  # type: ignore[attr-defined]
            yield file

    def failures(self) -> int:
        """How many earlier attempts the running job has had."""
        job = rq.get_current_job()
        assert job
        return len(job.retry_intervals or ()) - (job.retries_left or 0)

    def report(self, **fields: object) -> None:
        """Sets fields of the running job's `Job` message."""
        job = rq.get_current_job()
        assert job
        job.meta.update(fields)
        job.save_meta()


def task(work: Callable[Concatenate[Workshop, P], None]) -> Callable[P, None]:
    """A job that is tried again only if something that it needs could not be reached."""

    @wraps(work)
    def run(*arguments: P.args, **named: P.kwargs) -> None:
        job, shop = rq.get_current_job(), Workshop.current
        assert job
        try:
            return work(shop, *arguments, **named)
        except Exception as error:
            # Another exception's message may quote a call.
            kind = type(error).__name__
            cause = str(error) if isinstance(error, SylbusError) else f"internal error ({kind})"
            log.warning("job failed", job=job.id, error=kind, at=where(error))
            if not is_passing(error):
                job.retries_left = 0
        shop.report(error=cause)
        raise SylbusError(cause)

    return run


def is_passing(error: Exception) -> bool:
    return isinstance(error, (UnavailableError, *connection.OUTAGE))


@contextmanager
def unless_retried(clean_up: Callable[[], object]) -> Iterator[None]:
    """Cleans up after a job's last attempt, whether that works or not."""
    job = rq.get_current_job()
    try:
        yield
    except Exception as error:
        if not (is_passing(error) and job and job.retries_left):
            clean_up()
        raise
    clean_up()
