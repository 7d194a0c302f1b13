"""How a training is shared out: one job for each recording."""

from collections import defaultdict

from sylbus.v1.jobs_pb2 import TrainRequest

PLAN_SECONDS = 7 * 86_400


def plan_key(training: str) -> str:
    """A hash that exists while a training does: from a recording's upload to its transcripts'."""
    return f"sylbus:jobs:plan:{training}"


def by_recording(request: TrainRequest) -> dict[str, TrainRequest]:
    """Each recording's examples, without their text."""
    parts: defaultdict[str, TrainRequest] = defaultdict(TrainRequest)
    for example in request.examples:
        if example.audio:
            parts[example.audio].examples.append(example)
            parts[example.audio].examples[-1].ClearField("text")
    return parts
