"""The sentences that the voices read and the trigram learns from."""

import gzip
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

QUERIES = ("banking77", "clinc150", "dstc11-calls")
# Speakers kept for tuning: one LibriSpeech reader and six of speechocean's.
HELD_OUT = ("27", "0024", "1030", "1292", "2438", "9601", "9631")
DIGITS = "zero oh one two three four five six seven eight nine".split()  # noqa: SIM905
# Meeting transcripts split "it 's", and keep broken-off words, which would be read as letters.
DETACHED = re.compile(r" (?=[,.?!]|(?:'(?:s|m|d|re|ve|ll)|n't)\b)")
FRAGMENT = re.compile(r"(?<![\w'])(?:[b-hj-z]|th|wh|sh|ch|st|pr)(?![\w']) ?")


def records(path: Path) -> Iterator[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def queries(data: Path, name: str) -> list[str]:
    """What callers ask. Test splits stay out, because the topic benchmarks use them."""
    rows = records(data / "topics" / f"{name}.jsonl.gz")
    return [row["text"] for row in rows if row.get("split") != "test"]


def meetings(data: Path) -> list[str]:
    text = "\n".join(row["text"] for row in records(data / "text" / "meetings.jsonl.gz"))
    text = FRAGMENT.sub("", DETACHED.sub("", text).replace(" - ", "-"))
    text = re.sub(r"([A-Z])_", r"\1 ", text).replace("@", "")  # T_V_ is spelled; @ is unclear
    return [line for line in re.split(r"\n|(?<=[.?!]) ", text) if re.search("[a-zA-Z]", line)]


def prompts(data: Path, rng: random.Random) -> Iterator[str]:
    """Endless short sentences: talk, queries, rare words and digits."""
    pools = [meetings(data), *(queries(data, name) for name in QUERIES)]
    pools = [
        sorted({line.lower() for line in pool if re.fullmatch(r"[a-zA-Z' ,.?!]+", line)})
        for pool in pools
    ]
    words = sorted(
        {word for pool in pools for line in pool for word in re.findall("[a-z']+", line)}
    )
    while True:
        kind = rng.random()
        if kind < 0.2:  # words in no order, so that the head must listen instead of guessing
            yield " ".join(rng.choices(words, k=rng.randint(1, 6))) + rng.choice(".?,")
        elif kind < 0.22:
            yield " ".join(rng.choices(DIGITS, k=rng.randint(1, 8))) + rng.choice(".,")
        else:
            line = rng.choice(rng.choices(pools, (6, 1, 2, 1))[0]).split()
            length = rng.choice((1, 2, 4, 8, 14, 20, 20, 20))
            start = rng.randint(0, max(0, len(line) - length))
            yield " ".join(line[start : start + length])
