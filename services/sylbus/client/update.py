"""What a client learns about a call."""

from dataclasses import dataclass

from sylbus.transcript import Utterance
from sylbus.v1 import call_pb2
from sylbus.wire import utterance_from_proto


@dataclass(frozen=True, slots=True)
class Update:
    """A call's state: one comes when it starts, one after each utterance, and one at its end."""

    call: str
    topic: str
    posteriors: dict[str, float]  # most likely first
    utterances: int
    final: bool
    message: call_pb2.Update  # everything else: the call's metadata, alerts, phrases

    @classmethod
    def from_proto(cls, message: call_pb2.Update) -> "Update":
        shares = message.posteriors
        ranked = sorted(sorted(shares), key=shares.__getitem__, reverse=True)  # ties by name
        posteriors = {topic: shares[topic] for topic in ranked}
        return cls(
            message.call.id, message.topic, posteriors, message.utterances, message.final, message
        )

    @property
    def utterance(self) -> Utterance | None:
        """The one behind this update, with digits masked."""
        has_one = self.message.HasField("utterance")
        return utterance_from_proto(self.message.utterance) if has_one else None

    @property
    def heard(self) -> str:
        """That utterance in words, or else in syllables."""
        transcript = self.message.utterance.transcript
        return transcript.text or " . ".join(s.phones for s in transcript.syllables)

    def as_dict(self) -> dict[str, object]:
        message, utterance = self.message, self.message.utterance
        record: dict[str, object] = {
            "call": self.call,
            "topic": self.topic,
            "posteriors": self.posteriors,
            "utterances": self.utterances,
            "final": self.final,
            "topic_now": message.topic_now,
            "seconds": round(message.seconds, 3),
            "failed": message.failed,
            "metadata": dict(message.call.metadata),
        }
        if message.HasField("utterance"):
            times = {"start": round(utterance.start, 3), "end": round(utterance.end, 3)}
            record |= {"channel": utterance.channel, **times, "text": utterance.transcript.text}
        if message.alerts:
            record["alerts"] = [
                {"id": a.id, "rule": a.rule.phrase or a.rule.topic, "heard": a.heard}
                for a in message.alerts
            ]
        if self.final:
            record["end_reason"] = message.end_reason
        return record
