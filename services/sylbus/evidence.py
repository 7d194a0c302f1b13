"""Between a topic model's evidence and its protobuf message."""

import numpy as np

from sylbus.topics import Evidence, Phrase
from sylbus.v1 import call_pb2 as pb


def evidence_to_proto(evidence: Evidence) -> pb.Evidence:
    message = pb.Evidence(values=evidence.values.tolist())
    for p in evidence.phrases:
        message.phrases.add(first=p.first, last=p.last, topic=p.topic, weight=p.weight)
    return message


def evidence_from_proto(message: pb.Evidence) -> Evidence:
    phrases = tuple(Phrase(p.first, p.last, p.topic, p.weight) for p in message.phrases)
    return Evidence(np.array(message.values[:], np.float32), phrases)
