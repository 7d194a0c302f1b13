"""Search: an index in memory that follows the database, and hits with their context."""

import threading
from collections.abc import Iterable
from sqlite3 import Connection

from sylbus import search
from sylbus.archive import queries
from sylbus.archive.database import Database
from sylbus.errors import LimitError
from sylbus.v1 import archive_pb2 as pb
from sylbus.v1.call_pb2 import Transcript, Update

MOST_HITS = 1000
_ROWS_AT_ONCE = 8192


class Finder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._index = search.Index()
        self._loaded = 0  # the last key in the index
        self._lock = threading.Lock()

    def load(self, stopping: threading.Event | None = None) -> None:
        """Adds what was stored since the last time."""
        while not (stopping and stopping.is_set()):
            with self._lock:
                with self._database.reading() as db:
                    rows = db.execute(
                        "SELECT key, call, sound FROM sounds WHERE key > ? ORDER BY key LIMIT ?",
                        (self._loaded, _ROWS_AT_ONCE),
                    ).fetchall()
                if rows:
                    self._index.extend(rows)
                    self._loaded = rows[-1][0]
            if len(rows) < _ROWS_AT_ONCE:
                return

    def forget(self, calls: Iterable[int]) -> None:
        """Takes out calls that have left the database."""
        with self._lock:
            for key in calls:
                self._index.erase(key)

    def search(self, request: pb.SearchRequest) -> pb.Hits:
        query = search.parse_query(request.query)
        if request.limit > MOST_HITS:
            raise LimitError(f"a search gives at most {MOST_HITS:,} hits")
        self.load()
        calls = None
        if request.filter.ByteSize():
            with self._database.reading() as db:
                rows, values = queries.selection(db, request.filter)
                calls = [key for (key,) in db.execute(f"SELECT c.key {rows}", values)]
        lowest = request.min_score if request.HasField("min_score") else None
        found = self._index.search(query, request.limit or 20, lowest, calls)
        with self._database.reading() as db:
            return pb.Hits(hits=[hit for match in found if (hit := _described(db, match))])


def _described(db: Connection, match: "search.Hit") -> pb.Hit | None:
    row = db.execute(
        "SELECT record, latest, topic FROM updates JOIN calls ON calls.key = call "
        "WHERE updates.key = ?",
        [match.id],
    ).fetchone()
    if row is None:  # erased meanwhile
        return None
    update = Update.FromString(row[0])
    before, heard, after = context(update.utterance.transcript, match.start, match.end)
    return pb.Hit(
        call=Update.FromString(row[1]).call,
        topic=row[2],
        channel=update.utterance.channel,
        revision=update.revision,
        start=match.start,
        end=match.end,
        score=match.score,
        before=before,
        heard=heard,
        after=after,
    )


def context(transcript: Transcript, start: float, end: float) -> tuple[str, str, str]:
    """What was said before, during and after a stretch of time."""
    units = [(w.text, w.start, w.end) for w in transcript.words] or [
        (s.phones.replace(" ", "-"), s.start, s.end)
        for s in transcript.syllables or transcript.alternative
    ]
    overlaps = [min(end, stop) - max(start, begin) for _, begin, stop in units]
    # Mostly inside the stretch, or holding most of it; failing that, the nearest.
    inside = [
        n
        for n, (_, begin, stop) in enumerate(units)
        if 2 * overlaps[n] > min(stop - begin, end - start)
    ] or [overlaps.index(max(overlaps))]
    texts, first, last = [unit[0] for unit in units], inside[0], inside[-1] + 1
    return " ".join(texts[:first]), " ".join(texts[first:last]), " ".join(texts[last:])
