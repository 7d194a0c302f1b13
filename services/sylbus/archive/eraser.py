"""Removing calls everywhere: on request, or when the retention period is over."""

import threading
import time
from collections.abc import Sequence

from sylbus.archive import queries, store
from sylbus.archive.database import Database
from sylbus.archive.files import Files
from sylbus.archive.finder import Finder
from sylbus.bus import erasure, keys, outbox
from sylbus.bus.connection import Redis
from sylbus.v1.archive_pb2 import CallName
from sylbus.v1.call_pb2 import CallInfo, Update

_CALLS_AT_ONCE = 50  # in one transaction, so that live calls are stored in between
_Name = tuple[str, float]  # id and start


class Eraser:
    def __init__(self, database: Database, redis: Redis, finder: Finder, files: Files) -> None:
        self._database, self._redis, self._finder, self._files = database, redis, finder, files
        self._lock = threading.RLock()
        # Exists from before a deletion until its traces are gone, so a kill only delays that.
        self._unwiped = database.path.with_name("unwiped")

    def erase(self, name: CallName) -> int:
        """Returns how many calls had that name."""
        with self._lock:
            in_redis = self._start_in_redis(name.id)
            starts = in_redis | self._starts(name.id)
            if name.HasField("started_at"):
                starts &= {name.started_at}
            if starts and in_redis <= starts:
                erasure.erase(self._redis, name.id)
                if not name.HasField("started_at"):
                    with self._database.writing():  # waits for the batch in hand
                        starts |= self._starts(name.id)
            elif starts:  # the id now belongs to another call, which stays
                self._drop_alerts(name)
            if starts:
                self._delete([(name.id, started_at) for started_at in starts])
            if not name.wipe_later:
                self.wipe()
        if not starts:
            raise store.unknown(name.id)
        return len(starts)

    def expire(self, days: float, stopping: threading.Event) -> int:
        """Removes the ended calls that started longer ago. Returns how many."""
        removed = 0
        while not stopping.is_set():
            with self._database.reading() as db:
                names = db.execute(
                    "SELECT id, started_at FROM calls INDEXED BY by_time "
                    "WHERE started_at < ? AND ended_at IS NOT NULL LIMIT ?",
                    (time.time() - days * 86_400, _CALLS_AT_ONCE),
                ).fetchall()
            if not names:
                self.wipe()
                break
            with self._lock:
                self._delete(names)
            removed += len(names)
            time.sleep(0.01)  # Python's locks are not fair to the recorder
        return removed

    def restart(self, digest: str) -> None:
        """Frees a recording's id, and removes what an interrupted attempt left of its call."""
        with self._lock:
            recording = self._files.describe(digest)
            if recording.archived:
                return
            call = recording.call
            if self._redis.exists(keys.call(call.id)):
                erasure.erase(self._redis, call.id)
                self._redis.delete(keys.call(call.id))
            with self._database.writing() as db:
                gone = db.execute(
                    "DELETE FROM calls WHERE id = ? AND started_at = ? RETURNING key",
                    (call.id, call.started_at),
                ).fetchall()
            self._finder.forget(key for (key,) in gone)

    def wipe(self) -> None:
        """Finishes the last deletion, if that is still to be done."""
        with self._lock:
            if self._unwiped.exists():
                self._database.wipe()
                self._unwiped.unlink()

    def _start_in_redis(self, call: str) -> set[float]:
        info, latest = self._redis.hmget(keys.call(call), "info", "latest")
        known = CallInfo.FromString(info) if info else Update.FromString(latest or b"").call
        return {known.started_at} if known.started_at else set()

    def _starts(self, call: str) -> set[float]:
        with self._database.reading() as db:
            rows = db.execute(
                "SELECT started_at FROM calls WHERE id = ? "
                "UNION SELECT started_at FROM recordings WHERE id = ?",
                (call, call),
            )
            return {started_at for (started_at,) in rows}

    def _drop_alerts(self, name: CallName) -> None:
        with self._database.reading() as db:
            history = queries.whole(db, store.find(db, name)[0]).history
        if ids := [alert.id for update in history for alert in update.alerts]:
            self._redis.hdel(outbox.key(name.id), *ids)

    def _delete(self, names: Sequence[_Name]) -> None:
        gone = []
        with self._database.writing() as db:
            self._unwiped.touch()
            for name in names:
                named = "WHERE id = ? AND started_at = ?"
                gone += db.execute(f"DELETE FROM calls {named} RETURNING key", name).fetchall()
                uploads = db.execute(f"DELETE FROM recordings {named} RETURNING digest", name)
                for (digest,) in uploads.fetchall():
                    self._files.path(digest).unlink(missing_ok=True)
        self._finder.forget(key for (key,) in gone)
