"""What a client asks of the archive, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sylbus.client.update import Update
from sylbus.v1 import archive_pb2 as pb
from sylbus.wire import rounded


@dataclass(frozen=True, slots=True)
class Filter:
    """Which calls. A time without a zone is local."""

    topic: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    live: bool | None = None
    alerted: bool = False
    call: str | None = None

    def to_proto(self) -> pb.CallFilter:
        return pb.CallFilter(
            topic=self.topic or "",
            since=self.since.timestamp() if self.since else None,
            until=self.until.timestamp() if self.until else None,
            metadata=self.metadata,
            live=self.live,
            alerted=self.alerted,
            id=self.call or "",
        )


@dataclass(frozen=True, slots=True)
class CallRecord:
    """A call in the archive, ended or in progress."""

    call: str
    started_at: datetime
    topic: str  # the corrected one, if a person gave one
    corrected: bool
    latest: Update
    history: tuple[Update, ...] | None = None  # one for each utterance; None in lists

    @classmethod
    def from_summary(
        cls, summary: pb.CallSummary, history: tuple[Update, ...] | None = None
    ) -> "CallRecord":
        latest, topic = summary.latest, summary.corrected_topic
        started_at, update = _local(latest.call.started_at), Update.from_proto(latest)
        return cls(latest.call.id, started_at, topic or latest.topic, bool(topic), update, history)

    @classmethod
    def from_call(cls, call: pb.Call) -> "CallRecord":
        for update in call.history:
            update.call.CopyFrom(call.summary.latest.call)
        return cls.from_summary(call.summary, tuple(map(Update.from_proto, call.history)))

    def as_dict(self) -> dict[str, object]:
        message = self.latest.message
        record = self.latest.as_dict() | {
            "topic": self.topic,
            "corrected": self.corrected,
            "started_at": self.started_at.isoformat(),
            "source": message.call.source,
            "model": message.call.model,
            "alert_count": message.alert_count,
        }
        if self.history is not None:
            record["history"] = [_utterance(update) for update in self.history]
        return record


@dataclass(frozen=True, slots=True)
class Hit:
    """One place where a query was heard. Its texts are syllables where there are no words."""

    call: str
    channel: int
    start: float
    end: float
    score: float
    speaker: str  # the channel's role, where the source gave one
    before: str
    heard: str
    after: str
    topic: str
    started_at: datetime

    @classmethod
    def from_proto(cls, hit: pb.Hit) -> "Hit":
        return cls(
            *(hit.call.id, hit.channel, hit.start, hit.end, hit.score),
            hit.call.roles.get(hit.channel, ""),
            *(hit.before, hit.heard, hit.after, hit.topic, _local(hit.call.started_at)),
        )


@dataclass(frozen=True, slots=True)
class Ingested:
    """What became of one file."""

    file: str
    state: Literal["queued", "done", "duplicate", "failed"]
    call: str = ""
    error: str = ""


def _local(unix_time: float) -> datetime:
    return datetime.fromtimestamp(unix_time).astimezone()


def _utterance(update: Update) -> dict[str, object]:
    message, said = update.message, update.message.utterance
    transcript = said.transcript
    return {
        "channel": said.channel,
        "speaker": message.call.roles.get(said.channel, ""),
        **_times(said.start, said.end),
        "text": transcript.text,
        "words": [
            {"text": w.text, "start": rounded(w.start), "end": rounded(w.end)}
            for w in transcript.words
        ],
        "syllables": [
            {"phones": s.phones, "start": rounded(s.start), "end": rounded(s.end)}
            for s in transcript.syllables
        ],
        "error": said.error,
        "topic": update.topic,
        "posteriors": update.posteriors,
        "topic_now": message.topic_now,
        "phrases": [{"text": p.text, "topic": p.topic} for p in message.phrases],
        "alerts": [
            {"id": a.id, "rule": a.rule.phrase or a.rule.topic, "heard": a.heard, "score": a.score}
            | _times(a.start, a.end)
            for a in message.alerts
        ],
    }


def _times(start: float, end: float) -> dict[str, float]:
    return {"start": rounded(start), "end": rounded(end)}
