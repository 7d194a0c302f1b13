"""Writing calls. Every step is safe to repeat."""

import time
from collections.abc import Iterable
from sqlite3 import Connection

from sylbus import search
from sylbus.errors import ConflictError, NotFoundError
from sylbus.v1.archive_pb2 import Call, CallName, CallSummary
from sylbus.v1.call_pb2 import CallInfo, Update
from sylbus.wire import transcript_from_proto

_SCORES = ("topic", "posteriors", "topic_now", "posteriors_now", "phrases")


def store(db: Connection, updates: Iterable[Update]) -> None:
    """Adds updates, in any order and any number of times."""
    keys: dict[tuple[str, float], int] = {}
    newest: dict[int, Update] = {}
    for update in updates:
        name = (update.call.id, update.call.started_at)
        key = keys[name] = keys.get(name) or _key_for(db, update.call)
        if update.HasField("utterance") or update.alerts:
            _add_update(db, key, update)
        if update.revision >= newest.get(key, update).revision:
            newest[key] = update
    for key, update in newest.items():
        _set_latest(db, key, update, replacing=update.revision - 1)


def find(db: Connection, name: CallName) -> tuple[int, CallSummary]:
    """A call's key and summary."""
    started_at = name.started_at if name.HasField("started_at") else None
    row = db.execute(
        "SELECT key, latest, corrected FROM calls WHERE id = ? AND started_at = "
        "coalesce(?, started_at) ORDER BY started_at DESC LIMIT 1",
        (name.id, started_at),
    ).fetchone()
    if row is None:
        raise unknown(name.id)
    return row[0], CallSummary(latest=Update.FromString(row[1]), corrected_topic=row[2])


def unknown(call: str) -> NotFoundError:
    return NotFoundError(f"no call has the id {call[:256]!r}")


def name_of(info: CallInfo) -> CallName:
    return CallName(id=info.id, started_at=info.started_at)


def correct(db: Connection, name: CallName, topic: str) -> CallSummary:
    key, summary = find(db, name)
    db.execute(
        "UPDATE calls SET corrected = ?, topic = ? WHERE key = ?",
        (topic, topic or summary.latest.topic, key),
    )
    summary.corrected_topic = topic
    return summary


def replace_scores(db: Connection, scored: Call) -> None:
    """Takes the posteriors, the phrases and the model's version, and nothing else."""
    info = scored.summary.latest.call
    key, summary = find(db, name_of(info))
    if not summary.latest.final:
        raise ConflictError(f"call {info.id} is still in progress")
    news = {update.revision: update for update in scored.history}
    for row, record in db.execute(
        "SELECT key, record FROM updates WHERE call = ?", [key]
    ).fetchall():
        update = Update.FromString(record)
        if update.revision in news:
            _copy_scores(news[update.revision], update)
            update.utterance.model = info.model
            db.execute(
                "UPDATE updates SET record = ? WHERE key = ?", (update.SerializeToString(), row)
            )
    _copy_scores(scored.summary.latest, summary.latest)
    summary.latest.call.model = info.model
    _set_latest(db, key, summary.latest, replacing=summary.latest.revision)


def end_lost(db: Connection, name: CallName) -> None:
    """Ends a call whose final update will never come."""
    try:
        key, summary = find(db, name)
    except NotFoundError:  # erased meanwhile
        return
    if not summary.latest.final:
        summary.latest.MergeFrom(Update(final=True, end_reason="error", published_at=time.time()))
        _set_latest(db, key, summary.latest, replacing=summary.latest.revision)


def _key_for(db: Connection, info: CallInfo) -> int:
    name = (info.id, info.started_at)
    if row := db.execute("SELECT key FROM calls WHERE id = ? AND started_at = ?", name).fetchone():
        return int(row[0])
    key = db.execute(
        "INSERT INTO calls (id, started_at, revision, model, alerts, topic, latest) "
        "VALUES (?, ?, -1, '', 0, '', x'')",
        name,
    ).lastrowid
    db.executemany(
        "INSERT INTO labels VALUES (?, ?, ?, ?, '')",
        [(*label, info.started_at, key) for label in info.metadata.items()],
    )
    return key or 0


def _add_update(db: Connection, key: int, update: Update) -> None:
    added = db.execute(
        "INSERT OR IGNORE INTO updates (call, revision, record) VALUES (?, ?, ?)",
        (key, update.revision, _without(update, "call")),
    )
    transcript = update.utterance.transcript
    if added.rowcount and (transcript.syllables or transcript.alternative):
        sound = search.encode(transcript_from_proto(transcript))
        db.execute("INSERT INTO sounds VALUES (?, ?, ?)", (added.lastrowid, key, sound))


def _set_latest(db: Connection, key: int, update: Update, replacing: int) -> None:
    """Replaces a summary whose revision is at most `replacing`."""
    db.execute(
        "UPDATE calls SET ended_at = ?, revision = ?, model = ?, alerts = ?, latest = ?, "
        "topic = coalesce(nullif(corrected, ''), ?) WHERE key = ? AND revision <= ?",
        (
            update.published_at if update.final else None,
            update.revision,
            update.call.model,
            update.alert_count,
            _without(update, "utterance", "phrases", "alerts"),
            update.topic,
            key,
            replacing,
        ),
    )


def _without(update: Update, *fields: str) -> bytes:
    copy = Update()
    copy.CopyFrom(update)
    for field in fields:
        copy.ClearField(field)  # type: ignore[arg-type]
    return copy.SerializeToString()


def _copy_scores(source: Update, target: Update) -> None:
    for field in _SCORES:
        target.ClearField(field)  # type: ignore[arg-type]
    target.MergeFrom(Update(**{field: getattr(source, field) for field in _SCORES}))
