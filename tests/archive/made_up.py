"""Updates as the aggregator would publish them."""

from sylbus.phonetics import transcript_from_text
from sylbus.v1.call_pb2 import CallInfo, Update, Utterance
from sylbus.wire import transcript_to_proto


def updates(call, lines=(), *, started_at=1000.0, topic="billing", final=True, alerts=0, **labels):
    info = CallInfo(
        id=call, started_at=started_at, metadata=labels, roles={0: "caller"}, model="m1"
    )
    made = [Update(topic="other", posteriors={"other": 1})]
    for n, line in enumerate(lines):
        transcript = transcript_from_text(line, 5.0 * n)
        said = Utterance(
            call=call,
            sequence=n,
            start=5 * n,
            end=transcript.syllables[-1].end,
            transcript=transcript_to_proto(transcript),
        )
        made.append(Update(topic=topic, posteriors={topic: 1}, utterances=n + 1, utterance=said))
    if final:
        made.append(Update(topic=topic, posteriors={topic: 1}, utterances=len(lines), final=True))
        made[-1].end_reason, made[-1].alert_count = "hangup", alerts
    for revision, update in enumerate(made, 1):
        update.MergeFrom(Update(call=info, revision=revision, published_at=started_at + revision))
    return made
