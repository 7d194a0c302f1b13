"""Uploaded files by content hash, and the notes that make a recording one call, once."""

import hashlib
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO

from sylbus.archive import store
from sylbus.archive.database import Database
from sylbus.bus.ledger import MOST_INFO_BYTES
from sylbus.errors import InputError, LimitError, NotFoundError, UnavailableError
from sylbus.v1.archive_pb2 import Recording

KEPT_DAYS = 7  # for a file that no worker has taken
RESERVE_BYTES = 2**29  # of the disk, which uploads leave to live calls


class Incoming:
    """A file as it arrives."""

    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        self._file, self._most_bytes = file, most_bytes
        self.hash = hashlib.sha256()

    def add(self, content: bytes, salt: bytes) -> None:
        if self._file.tell() + len(content) > self._most_bytes:
            raise LimitError(f"larger than {self._most_bytes >> 20:,} MB (SYLBUS_MAX_UPLOAD_MB)")
        if shutil.disk_usage(self._file.name).free < RESERVE_BYTES:
            raise UnavailableError("the archive's disk is too full for uploads")
        self.hash.update(salt + content)
        self._file.write(content)

    def flush(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


class Files:
    def __init__(self, database: Database, most_bytes: int) -> None:
        self._database, self._most_bytes = database, most_bytes
        self._folder = database.path.with_name("uploads")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for partial in self._folder.glob("*.part"):
            partial.unlink()

    def path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise InputError(f"{digest[:80]!r} is not a SHA-256 digest")
        return self._folder / digest

    @contextmanager
    def receiving(self) -> Iterator[Incoming]:
        """The file gets its name only if all of it comes."""
        try:
            with tempfile.NamedTemporaryFile(
                dir=self._folder, suffix=".part", delete=False
            ) as file:
                try:
                    yield (incoming := Incoming(file, self._most_bytes))
                    os.replace(file.name, self.path(incoming.hash.hexdigest()))
                finally:
                    Path(file.name).unlink(missing_ok=True)
        except OSError as error:
            raise UnavailableError(f"cannot store the upload: {error.strerror}") from None

    def announce(self, wish: Recording) -> Recording:
        uploaded = self.path(wish.digest).exists()
        if wish.call.ByteSize() > MOST_INFO_BYTES - 1024:
            raise LimitError(f"a call's metadata may take at most {MOST_INFO_BYTES - 1024} bytes")
        if not math.isfinite(wish.call.started_at):
            raise InputError("a recording's start must be a finite time")
        with self._database.writing() as db:
            with suppress(NotFoundError):
                known = self.describe(wish.digest)
                if known.archived or uploaded:
                    return known
            stem = "".join(c if c.isprintable() else "_" for c in PurePath(wish.name).stem[:200])
            recording = Recording(digest=wish.digest, name=wish.name[:1000], raw=wish.raw)
            call = recording.call
            call.id, call.source, call.recorded = f"{stem}-{wish.digest[:12]}", "ingest", True
            call.started_at = wish.call.started_at or time.time()
            call.metadata.update(wish.call.metadata)
            call.roles.update(wish.call.roles)
            db.execute(
                "INSERT OR REPLACE INTO recordings VALUES (?, ?, ?, ?)",
                (wish.digest, call.id, call.started_at, recording.SerializeToString()),
            )
        recording.uploaded = uploaded
        return recording

    def describe(self, digest: str) -> Recording:
        with self._database.reading() as db:
            row = db.execute("SELECT record FROM recordings WHERE digest = ?", [digest]).fetchone()
            if row is None:
                raise NotFoundError("the recording was erased, or never announced")
            recording = Recording.FromString(row[0])
            with suppress(NotFoundError):
                latest = store.find(db, store.name_of(recording.call))[1].latest
                recording.archived = latest.end_reason == "hangup"
        recording.uploaded = self.path(digest).exists()
        return recording

    def delete(self, digest: str) -> None:
        self.path(digest).unlink(missing_ok=True)
        with self._database.writing() as db:
            db.execute(
                "DELETE FROM recordings WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM calls c "
                "WHERE c.id = recordings.id AND c.started_at = recordings.started_at)",
                [digest],
            )

    def delete_stale(self) -> None:
        for path in self._folder.glob("?" * 64):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    self.delete(path.name)
