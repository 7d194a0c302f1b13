"""Reading calls: filters, pages, facets and the mix of topics."""

import math
import time
from collections import Counter
from sqlite3 import Connection

from sylbus.errors import InputError, LimitError
from sylbus.v1 import archive_pb2 as pb
from sylbus.v1.call_pb2 import Update

MOST_LISTED = 1000
MOST_BUCKETS = 1000
MOST_LABELS = 20  # in one filter
_FACETS, _FACET_VALUES = 100, 200


def selection(db: Connection, wanted: pb.CallFilter) -> tuple[str, list[object]]:
    """FROM and WHERE for rows `c` that have `key`, `started_at` and `topic`, and the values.

    The index is chosen here, as SQLite has no statistics on which of them is the narrowest.
    """
    if len(wanted.metadata) > MOST_LABELS:
        raise LimitError(f"a filter may name at most {MOST_LABELS} labels")
    has = wanted.HasField
    ended = has("live") and not wanted.live
    # Whether it applies, the condition, its values, and an index for it; the narrowest first.
    parts: list[tuple[object, str, list[object], str]] = [
        (wanted.id, "c.id = ?", [wanted.id], "by_id"),
        (wanted.live, "c.ended_at IS NULL", [], "by_end"),
        (wanted.corrected, "c.corrected != ''", [], "if_corrected"),
        (has("ended_since"), "c.ended_at >= ?", [wanted.ended_since], "by_end"),
        (wanted.alerted, "c.alerts > 0", [], "if_alerted"),
        (wanted.topic, "c.topic = ?", [wanted.topic], ""),
        (has("since"), "c.started_at >= ?", [wanted.since], ""),
        (has("until"), "c.started_at < ?", [wanted.until], ""),
        (ended, "c.key NOT IN (SELECT key FROM calls WHERE ended_at IS NULL)", [], ""),
        (
            wanted.not_model,
            "(SELECT model FROM calls WHERE key = c.key) != ?",
            [wanted.not_model],
            "",
        ),
    ]
    conditions = [(text, values) for applies, text, values, _ in parts if applies]
    labels = sorted(wanted.metadata.items(), key=lambda label: _label_count(db, label))
    index = next((index for applies, *_, index in parts if applies), "")
    if labels and not index:
        source = "labels c"
        conditions.append(("c.name = ? AND c.value = ?", [*labels.pop(0)]))
    else:
        source = f"calls c INDEXED BY {index or ('by_topic' if wanted.topic else 'by_time')}"
    labelled = (
        "EXISTS (SELECT 1 FROM labels l WHERE l.name = ? AND l.value = ? "
        "AND l.started_at = c.started_at AND l.key = c.key)"
    )
    conditions += [(labelled, [*label]) for label in labels]
    where = " AND ".join(text for text, _ in conditions) or "1"
    return f"FROM {source} WHERE {where}", [v for _, values in conditions for v in values]


def page_of_keys(
    db: Connection, wanted: pb.CallFilter, limit: int, page: str
) -> tuple[list[int], str]:
    """Keys, newest first, and the next page. Pages stay put while calls come and go."""
    rows, values = selection(db, wanted)
    if page:
        try:
            started_at, key = page.split("_")
            values += [float(started_at), float(started_at), float(key)]
        except ValueError:
            raise InputError(f"{page[:40]!r} is not a page") from None
        rows += " AND c.started_at <= ? AND (c.started_at < ? OR c.key < ?)"
    found = db.execute(
        f"SELECT c.started_at, c.key {rows} ORDER BY c.started_at DESC, c.key DESC LIMIT ?",
        [*values, limit + 1],
    ).fetchall()
    more = "{!r}_{}".format(*found[limit - 1]) if len(found) > limit else ""
    return [key for _, key in found[:limit]], more


def list_calls(db: Connection, request: pb.ListCallsRequest) -> pb.CallPage:
    if request.limit > MOST_LISTED:
        raise LimitError(f"a page holds at most {MOST_LISTED:,} calls")
    keys, more = page_of_keys(db, request.filter, request.limit or 50, request.page)
    page = pb.CallPage(calls=[summary(db, key) for key in keys], next_page=more)
    if not request.page:
        rows, values = selection(db, request.filter)
        page.total = db.execute(f"SELECT count(*) {rows}", values).fetchone()[0]
    return page


def summary(db: Connection, key: int) -> pb.CallSummary:
    row = db.execute("SELECT latest, corrected FROM calls WHERE key = ?", [key]).fetchone()
    return pb.CallSummary(latest=Update.FromString(row[0]), corrected_topic=row[1])


def whole(db: Connection, key: int) -> pb.Call:
    call = pb.Call(summary=summary(db, key))
    for (record,) in db.execute(
        "SELECT record FROM updates WHERE call = ? ORDER BY revision", [key]
    ):
        call.history.add().MergeFromString(record)
    return call


def facets(db: Connection) -> pb.Facets:
    topics = db.execute("SELECT topic, count(*) FROM calls GROUP BY topic ORDER BY 2 DESC, 1")
    found = pb.Facets(topics=[pb.Count(value=topic, calls=n) for topic, n in topics if topic])
    name = ""
    for _ in range(_FACETS):
        name = db.execute("SELECT min(name) FROM label_counts WHERE name > ?", [name]).fetchone()[0]
        if name is None:
            break
        values = db.execute(
            "SELECT value, calls FROM label_counts WHERE name = ? ORDER BY calls DESC, value "
            "LIMIT ?",
            (name, _FACET_VALUES + 1),
        ).fetchall()
        counts = [pb.Count(value=value, calls=n) for value, n in values[:_FACET_VALUES]]
        found.metadata.add(name=name, values=counts, more=len(values) > _FACET_VALUES)
    return found


def mix(db: Connection, request: pb.MixRequest) -> pb.Mix:
    wanted = pb.CallFilter()
    wanted.CopyFrom(request.filter)
    until = wanted.until if wanted.HasField("until") else time.time()
    since = wanted.since if wanted.HasField("since") else until - 86_400
    step = request.step or 3600
    if not (math.isfinite(until - since) and 0 < step < math.inf):
        raise InputError("the mix needs finite times and a step above 0")
    if (until - since) / step > MOST_BUCKETS:
        raise LimitError(f"the mix has at most {MOST_BUCKETS:,} stretches; take a longer step")
    if wanted.HasField("ended_since"):
        raise InputError("the mix counts calls by their start, so it takes no ended_since")
    wanted.ClearField("since")
    wanted.ClearField("until")
    rows, values = selection(db, wanted)
    # Topics are printable, and counting them here is quicker than SQLite's sorting them.
    query = (
        f"SELECT group_concat(c.topic, char(10)) {rows} AND c.started_at >= ? AND c.started_at < ?"
    )
    found = pb.Mix()
    for n in range(math.ceil((until - since) / step - 1e-9)):
        start, end = since + n * step, min(since + (n + 1) * step, until)
        topics = db.execute(query, [*values, start, end]).fetchone()[0]
        found.buckets.add(start=start, calls=Counter(topics.split("\n")) if topics else {})
    return found


def _label_count(db: Connection, label: tuple[str, str]) -> int:
    row = db.execute(
        "SELECT calls FROM label_counts WHERE name = ? AND value = ?", label
    ).fetchone()
    return int(row[0]) if row else 0
