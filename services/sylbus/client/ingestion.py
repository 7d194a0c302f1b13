"""Handing recordings to the workers."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from sylbus.audio.files import read_file
from sylbus.audio.pcm import RawFormat
from sylbus.client.records import Ingested
from sylbus.errors import InputError, LimitError, NotFoundError
from sylbus.rpc.transfer import Transfer
from sylbus.v1.archive_pb2 import Recording
from sylbus.v1.call_pb2 import CallInfo
from sylbus.v1.jobs_pb2 import Job

_MOST_PENDING = 256  # while waiting, so that a large folder is not on the server's disk at once
_COMPANIONS = re.compile(  # what lies beside recordings, and is none
    r"\.(csv|db|gz|html?|ini|jpe?g|jsonl?|log|md|pdf|png|srt|tsv|txt|vtt|xlsx?|xml|ya?ml|zip)"
)


def list_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """The files named, and those under the folders named, less hidden files and documents."""
    found: list[Path] = []
    for path in map(Path, paths):
        inside = sorted(
            file
            for file in (path.rglob("*") if path.is_dir() else ())
            if not file.is_dir()
            and not _COMPANIONS.fullmatch(file.suffix.lower())
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        found += inside or [path]
    return found


class Ingestion:
    def __init__(
        self,
        uploads: Transfer,
        submit: Callable[[str], Job],
        look_up: Callable[[Sequence[str]], Sequence[Job]],
    ) -> None:
        self._uploads, self._submit, self._look_up = uploads, submit, look_up
        self._pending: dict[str, tuple[Path, Recording]] = {}  # by job

    def run(
        self, paths: Sequence[Path], info: CallInfo, raw: RawFormat | None, dated: bool, wait: bool
    ) -> Iterator[Ingested]:
        seen = set()
        for path in paths:
            try:
                recording = self._hand_over(path, info, raw, dated)
            except (InputError, LimitError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else str(error)
                cause = str(cause).removeprefix(f"{path}: ")
                yield Ingested(str(path), "failed", error=f"{path}: {cause}")
                continue
            if recording.archived or recording.digest in seen:
                yield Ingested(str(path), "duplicate", recording.call.id)
                continue
            seen.add(recording.digest)
            job = self._submit(recording.digest)
            if wait:
                self._pending[job.id] = path, recording
                if len(seen) % 16 == 0:
                    yield from self._collect(_MOST_PENDING)
            else:
                yield Ingested(str(path), "queued", recording.call.id)
        yield from self._collect(0)

    def _hand_over(
        self, path: Path, info: CallInfo, raw: RawFormat | None, dated: bool
    ) -> Recording:
        if path.exists() and not path.is_file():
            raise InputError(
                "it holds no recordings" if path.is_dir() else "it is not a plain file"
            )
        with path.open("rb") as file:
            wish = Recording(
                digest=hashlib.file_digest(file, "sha256").hexdigest(),
                name=os.fsencode(path.name).decode(errors="replace"),
                call=info,
                raw=f"{raw.encoding}:{raw.sample_rate}:{raw.channels}" if raw else "",
            )
            if dated:
                wish.call.started_at = path.stat().st_mtime
            with closing(read_file(path, raw)) as blocks:  # type: ignore[type-var]
                next(blocks)  # most bad files show here, while the user is still looking
            recording = self._uploads.announce(wish)
            if not (recording.archived or recording.uploaded):
                file.seek(0)
                digest = ""
                try:
                    digest = self._uploads.put(file)
                finally:
                    if digest != wish.digest:
                        self._uploads.delete(wish.digest)
                if digest != wish.digest:
                    self._uploads.delete(digest)
                    raise InputError("it is still being written")
        return recording

    def _collect(self, most_left: int) -> Iterator[Ingested]:
        while self._pending:
            jobs = {job.id: job for job in self._look_up(list(self._pending))}
            for id_, (path, recording) in list(self._pending.items()):
                job = jobs.get(id_) or self._forgotten(recording)
                if job.state == "done":
                    lost = job.total - job.done
                    note = f"{path}: the recognizer failed on {lost} of {job.total} utterances"
                    yield Ingested(str(path), "done", recording.call.id, note if lost else "")
                elif job.state == "failed":
                    cause = job.error.removeprefix(f"{recording.name}: ")
                    yield Ingested(str(path), "failed", error=f"{path}: {cause}")
                else:
                    continue
                del self._pending[id_]
            if len(self._pending) <= most_left:
                return
            time.sleep(0.1 + len(self._pending) / 200)

    def _forgotten(self, recording: Recording) -> Job:
        try:
            archived = self._uploads.describe(recording.digest).archived
        except NotFoundError as error:
            return Job(state="failed", error=str(error))
        return Job(state="done") if archived else self._submit(recording.digest)
