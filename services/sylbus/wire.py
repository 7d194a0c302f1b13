"""Between the library's records and their protobuf messages."""

from collections.abc import Iterable

from sylbus.transcript import Syllable, Transcript, Utterance, Word
from sylbus.v1 import call_pb2 as pb


def rounded(seconds: float) -> float:
    """To the millisecond, for JSON. `round(seconds, 3)` goes through text, which is slow."""
    return round(seconds * 1000) / 1000


def transcript_to_proto(transcript: Transcript) -> pb.Transcript:
    message = pb.Transcript(text=transcript.text)
    for w in transcript.words:
        message.words.add(text=w.text, start=w.start, end=w.end, confidence=w.confidence)
    for field, syllables in (
        (message.syllables, transcript.syllables),
        (message.alternative, transcript.alternative),
    ):
        for s in syllables:
            field.add(
                phones=s.phones, start=s.start, end=s.end, confidence=s.confidence, word=s.word
            )
    return message


def transcript_from_proto(message: pb.Transcript) -> Transcript:
    words = tuple(Word(w.text, w.start, w.end, _confidence(w)) for w in message.words)
    return Transcript(
        message.text, words, _syllables(message.syllables), _syllables(message.alternative)
    )


def utterance_to_proto(u: Utterance) -> pb.Utterance:
    return pb.Utterance(
        call=u.call,
        channel=u.channel,
        sequence=u.sequence,
        start=u.start,
        end=u.end,
        transcript=transcript_to_proto(u.transcript),
    )


def utterance_from_proto(m: pb.Utterance) -> Utterance:
    transcript = transcript_from_proto(m.transcript)
    return Utterance(m.call, m.channel, m.sequence, m.start, m.end, transcript)


def _syllables(messages: Iterable[pb.Syllable]) -> tuple[Syllable, ...]:
    return tuple(
        Syllable(s.phones, s.start, s.end, _confidence(s), s.word if s.HasField("word") else None)
        for s in messages
    )


def _confidence(message: pb.Word | pb.Syllable) -> float:
    return message.confidence if message.HasField("confidence") else 1.0
