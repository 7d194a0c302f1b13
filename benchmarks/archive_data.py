"""A seeded archive of made-up calls, for timing lists and pages."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from sylbus.archive import store
from sylbus.archive.database import Database
from sylbus.phonetics import transcript_from_text
from sylbus.v1.call_pb2 import CallInfo, Update, Utterance
from sylbus.wire import transcript_to_proto

TOPICS = ("billing", "cancel", "delivery", "fraud", "loan", "outage", "refund", "sales", "other")
QUEUES = ("support", "sales", "retention", "billing")
AGENTS = 50
LINES = (
    "hello thanks for calling how can I help you today",
    "I was charged twice on my last bill and I would like a refund",
    "my parcel was due on Monday and it has not arrived",
    "let me look at your account for a moment",
    "I want to close my account at the end of the month",
    "the internet has been down since this morning",
    "is there anything else I can do for you",
)


def fill(
    data_dir: Path,
    calls: int = 100_000,
    seed: int = 0,
    *,
    days: float = 1.0,
    spoken: int = 200,
    utterances: int = 60,
) -> None:
    """Writes ended calls, call-0 the newest, spread over the last days.

    Only the newest `spoken` calls have their utterances, which lists never read.
    """
    chance, now = random.Random(seed), time.time()
    database = Database(Path(data_dir) / "archive")
    posteriors = []
    for topic in TOPICS * 20:
        weights = {name: chance.random() ** 4 + 3 * (name == topic) for name in TOPICS}
        posteriors.append((topic, {name: w / sum(weights.values()) for name, w in weights.items()}))

    def updates(number: int) -> Iterator[Update]:
        info = CallInfo(
            id=f"call-{number}",
            started_at=now - 300 - (days * 86_400 - 600) * number / calls,
            source="grpc",
            roles={0: "caller", 1: "agent"},
            metadata={
                "agent": f"agent-{chance.randrange(AGENTS)}",
                "queue": chance.choice(QUEUES),
                "recording_url": f"https://recordings.example/{number}.wav",
            },
        )
        for n in (*range(utterances if number < spoken else 0), utterances):
            topic, shares = chance.choice(posteriors)
            update = Update(call=info, revision=n + 2, topic=topic, topic_now=topic)
            update.posteriors.update(shares)
            update.posteriors_now.update(shares)
            update.utterances, update.seconds = min(n + 1, utterances), 5 * min(n + 1, utterances)
            update.published_at = info.started_at + update.seconds
            if n == utterances:
                update.final, update.end_reason = True, "hangup"
            else:
                said = transcript_from_text(chance.choice(LINES), 5.0 * n)
                update.utterance.CopyFrom(
                    Utterance(
                        call=info.id,
                        channel=n % 2,
                        sequence=n // 2,
                        start=5 * n,
                        end=said.syllables[-1].end,
                        transcript=transcript_to_proto(said),
                    )
                )
            yield update

    for last in range(calls, 0, -5000):
        with database.writing() as db:
            numbers = range(last - 1, max(last - 5000, 0) - 1, -1)
            store.store(db, (update for number in numbers for update in updates(number)))
    database.close()
