"""What a topic model finds, as protobuf messages."""

import numpy as np

from sylbus.topics import Belief, Evidence, Phrase
from sylbus.transcript import Transcript
from sylbus.v1 import call_pb2 as pb


def evidence_to_proto(evidence: Evidence) -> pb.Evidence:
    message = pb.Evidence(values=evidence.values.tolist())
    for p in evidence.phrases:
        message.phrases.add(first=p.first, last=p.last, topic=p.topic, weight=p.weight)
    return message


def evidence_from_proto(message: pb.Evidence) -> Evidence:
    phrases = tuple(Phrase(p.first, p.last, p.topic, p.weight) for p in message.phrases)
    return Evidence(np.array(message.values[:], np.float32), phrases)


def set_posteriors(update: pb.Update, belief: Belief) -> None:
    posteriors, now = belief.posteriors(), belief.now()
    for field, shares in ((update.posteriors, posteriors), (update.posteriors_now, now)):
        field.clear()
        for topic, share in shares.items():  # protobuf's `update` is slower
            field[topic] = share
    update.topic = max(posteriors, key=posteriors.__getitem__)
    update.topic_now = max(now, key=now.__getitem__)


def add_phrases(update: pb.Update, evidence: Evidence, masked: Transcript) -> None:
    """Quotes each phrase, in words where there are any."""
    for p in evidence.phrases:
        syllables = masked.syllables[p.first : p.last + 1]
        if words := [s.word for s in syllables if s.word is not None]:
            text = " ".join(word.text for word in masked.words[words[0] : words[-1] + 1])
        else:
            text = " . ".join(s.phones for s in syllables)
        update.phrases.add(first=p.first, last=p.last, topic=p.topic, weight=p.weight, text=text)
