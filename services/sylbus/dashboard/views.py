"""Records as the JSON that the API and the event stream carry."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.message import Message
from pydantic_core import to_json

from sylbus.v1.archive_pb2 import CallSummary
from sylbus.v1.call_pb2 import Alert, CallInfo, Phrase, Transcript, Update, Utterance
from sylbus.wire import rounded

Json = dict[str, Any]


def dumps(value: Json) -> str:
    return to_json(value).decode()


def plain(value: Any) -> Any:
    """Any message, with the contract's own field names. Protobuf's JSON would quote big numbers."""
    if isinstance(value, Message):
        given = (f for f in value.DESCRIPTOR.fields if not f.has_presence or value.HasField(f.name))
        return {field.name: plain(getattr(value, field.name)) for field in given}
    if isinstance(value, Mapping):
        return dict(value)
    return value if isinstance(value, str | int | float) else [plain(item) for item in value]


def info(call: CallInfo) -> Json:
    return {
        "call": call.id,
        "started_at": call.started_at,
        "source": call.source,
        "metadata": dict(sorted(call.metadata.items())),
        "roles": {str(channel): role for channel, role in call.roles.items()},
        "model": call.model,
        "recording": _link(call.metadata.get("recording_url", "")),
    }


def summary(update: Update) -> Json:
    """Where a call stands."""
    return {
        **info(update.call),
        "revision": update.revision,
        "topic": update.topic,
        "topic_now": update.topic_now,
        "posteriors": _rounded(update.posteriors),
        "utterances": update.utterances,
        "seconds": round(update.seconds, 2),
        "alert_count": update.alert_count,
        "alerts": [_alert(alert) for alert in update.alerts],
        "final": update.final,
        "end_reason": update.end_reason,
        "published_at": update.published_at,
    }


def archived(call: CallSummary) -> Json:
    return {**summary(call.latest), "corrected_topic": call.corrected_topic}


def moment(update: Update) -> Json:
    """An utterance, and where it left the topics."""
    syllables = update.utterance.transcript.syllables

    def phrase(found: Phrase) -> Json:
        start, end = syllables[found.first].start, syllables[found.last].end
        return {"text": found.text, "topic": found.topic, **_span(start, end)}

    return {
        "revision": update.revision,
        **utterance(update.utterance),
        "posteriors": _rounded(update.posteriors),
        "posteriors_now": _rounded(update.posteriors_now),
        "phrases": [phrase(p) for p in update.phrases if p.first <= p.last < len(syllables)],
        "alerts": [_alert(alert) for alert in update.alerts],
    }


def utterance(said: Utterance) -> Json:
    heard = said.transcript
    return {
        "channel": said.channel,
        **_span(said.start, said.end),
        "text": heard.text,
        "words": written_words(heard),
        "syllables": [(s.phones, rounded(s.start), rounded(s.end)) for s in heard.syllables],
        "error": said.error,
    }


def written_words(heard: Transcript) -> list[tuple[str, float, float]]:
    """Each word as written ("$20,"), with the times of what was spoken ("twenty dollars")."""
    words = [(word.text, rounded(word.start), rounded(word.end)) for word in heard.words]
    spoken = [text for text, _, _ in words]
    written = heard.text.split() or spoken
    if not spoken:
        return [(token, 0.0, 0.0) for token in written]
    bare = [token.lower().strip('.,?!;:"()…') for token in written]
    if bare == spoken:  # the usual case, and far quicker
        return [(token, start, end) for token, (_, start, end) in zip(written, words, strict=True)]
    timed = []
    for kind, i, j, first, stop in SequenceMatcher(None, bare, spoken, False).get_opcodes():
        for offset, token in enumerate(written[i:j]):
            if kind == "equal":
                _, start, end = words[first + offset]
            elif kind == "replace":
                start, end = words[first][1], words[stop - 1][2]
            else:  # written but not spoken, such as a dash
                start = end = words[first - 1][2] if first else words[0][1]
            timed.append((token, start, end))
    return timed


def _alert(alert: Alert) -> Json:
    return {
        "id": alert.id,
        "phrase": alert.rule.phrase,
        "topic": alert.rule.topic,
        "above": alert.rule.above,
        "channel": alert.channel,
        **_span(alert.start, alert.end),
        "score": round(alert.score, 4),
        "heard": alert.heard,
    }


def _span(start: float, end: float) -> Json:
    return {"start": rounded(start), "end": rounded(end)}


def _rounded(posteriors: Mapping[str, float]) -> dict[str, float]:
    return {topic: round(posteriors[topic] * 1e4) / 1e4 for topic in sorted(posteriors)}


def _link(url: str) -> str:
    """A source chooses this text, so only a web address may become a link."""
    try:
        return url if re.match(r"https?://", url, re.IGNORECASE) and urlsplit(url).hostname else ""
    except ValueError:
        return ""
