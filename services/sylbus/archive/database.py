"""The SQLite file: its version, its one writer, its readers, and wiping what was deleted."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from sylbus.errors import InputError, UnavailableError

VERSION = 1  # migrations/N.sql leads from version N - 1 to N

_BUSY_SECONDS = 5
_PAGES_AT_ONCE = 2048
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_MOST_PAGES = 2**25 - 1  # so that no page number, which starts other pages, looks like one


class Database:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / "archive.db"
        # Open for good: closing any descriptor of a file drops SQLite's locks on it.
        self._file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        self._lock = threading.RLock()
        self._gate = threading.Lock()  # closed to new readers while the log is emptied
        self._readers: list[sqlite3.Connection] = []
        try:
            self._writer = self._connect()
            self._migrate()
        except sqlite3.Error as error:
            raise InputError(f"cannot open the archive {self.path}: {error}") from None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk when this ends."""
        with self._lock, _as_unavailable(), self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One snapshot. Keep it short, for `wipe` waits for it."""
        with self._gate:
            pass
        with _as_unavailable():
            try:
                reader = self._readers.pop()
            except IndexError:
                reader = self._connect()
            try:
                with reader:
                    reader.execute("BEGIN")
                    yield reader
            finally:
                self._readers.append(reader)

    def wipe(self) -> None:
        """Leaves no trace of deleted rows in the files, and lets writes go on meanwhile.

        `secure_delete` zeroes a row where it lies, but not the copy that stays behind in a page's
        unused middle when SQLite moves the row to another page. VACUUM would, but it needs twice
        the disk and stops all writing. See https://sqlite.org/fileformat.html#b_tree_pages.
        """
        page = 1  # the first holds only the schema
        while True:
            with self._lock, _as_unavailable():
                with self._gate:
                    self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                with self.writing() as writer:
                    # With an empty log and the write lock, nobody else can change the file.
                    if os.path.getsize(f"{self.path}-wal"):
                        raise UnavailableError(
                            "another program is reading the archive's file; "
                            "what was deleted leaves it once that is done"
                        )
                    size = writer.execute("PRAGMA page_size").fetchone()[0]
                    pages = os.pread(self._file, _PAGES_AT_ONCE * size, page * size)
                    for start, end in _stale_gaps(pages, size):
                        os.pwrite(self._file, bytes(end - start), page * size + start)
                    writer.execute("PRAGMA shrink_memory")  # its cache has the old pages
            if len(pages) < _PAGES_AT_ONCE * size:
                return os.fsync(self._file)
            page += _PAGES_AT_ONCE
            time.sleep(0.001)  # or a waiting writer would never win the lock

    def close(self) -> None:
        with self._lock:
            for connection in (*self._readers, self._writer):
                connection.close()
            os.close(self._file)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _migrate(self) -> None:
        found = self._writer.execute("PRAGMA user_version").fetchone()[0]
        if found > VERSION:
            raise InputError(
                f"{self.path} was written by a newer Sylbus (archive version {found}; "
                f"this one reads up to {VERSION})"
            )
        self._writer.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
            f"PRAGMA max_page_count = {_MOST_PAGES}"
        )
        for version in range(found + 1, VERSION + 1):
            steps = files(__package__).joinpath(f"migrations/{version}.sql").read_text()
            self._writer.executescript(f"BEGIN; {steps}; PRAGMA user_version = {version}; COMMIT")


def _stale_gaps(pages: bytes, size: int) -> Iterator[tuple[int, int]]:
    """Between each b-tree page's cell pointers and its cells, where that is not all zeros."""
    for at in range(0, len(pages), size):
        if header := _HEADER_BYTES.get(pages[at]):
            start = at + header + 2 * int.from_bytes(pages[at + 3 : at + 5])
            end = at + int.from_bytes(pages[at + 5 : at + 7])
            if start < end <= at + size and pages[start:end] != bytes(end - start):
                yield start, end


@contextmanager
def _as_unavailable() -> Iterator[None]:
    """A full, locked or damaged file is no fault of what was to be stored, so that must wait."""
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.DataError):
        raise
    except (sqlite3.DatabaseError, OSError) as error:
        raise UnavailableError(f"the archive's file is not available: {error}") from None
