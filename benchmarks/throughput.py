"""How many utterances a second each part carries, with a recognizer that costs nothing.

    python -m benchmarks.throughput

Each service in turn works off a backlog alone. Utterances are 2.5 s of 8 kHz audio, spread over
500 calls, and Redis writes every one to disk before it answers.
"""

import json
import random
import tempfile
import time

import psutil

from sylbus.bus import keys
from sylbus.bus.models import ModelStore
from sylbus.v1.call_pb2 import Audio, CallInfo, Utterance
from tests.stack import Stack, until

CALLS, EACH = 500, 24


def cpu(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(p.cpu_times()[:2]) for p in (process, *process.children(recursive=True)))


def main() -> None:
    settings = {"recognizer": "checksum", "call_timeout": 3600, "scrub_seconds": 0}
    no_rewrites = ("--auto-aof-rewrite-percentage", "0")  # a backlog this long is not usual
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, redis_options=no_rewrites, max_wait=3600, **settings) as stack,
    ):
        redis, chance, rates = stack.redis, random.Random(0), {}
        ModelStore(redis).offer(None)
        legs = [stack.ledger.open(CallInfo(id=f"call-{n}"), "key", (0, 1)) for n in range(CALLS)]
        redis_before = cpu(stack.server.process.pid)
        for turn in range(EACH):
            for leg in legs:
                utterance = Utterance(channel=turn % 2, sequence=turn // 2, start=4 * turn)
                utterance.end = utterance.start + 2.5
                utterance.audio.CopyFrom(Audio(pcm=chance.randbytes(40_000), sample_rate=8000))
                stack.ledger.publish(leg, utterance, utterance.end)
        for service in ("decoder", "scorer", "aggregator", "archive"):
            queue = keys.QUEUES[service]
            stack.start(service, wait=False)
            until(lambda queue=queue: redis.xlen(queue) < 0.95 * CALLS * EACH)
            pid = stack.children[service].process.pid
            left, began, before = redis.xlen(queue), time.monotonic(), cpu(pid)
            until(lambda queue=queue: not redis.xlen(queue), 300)
            rates[service] = {
                "a second": round(left / (time.monotonic() - began)),
                "a CPU second": round(left / (cpu(pid) - before)),
            }
            stack.stop(service)
        spent = cpu(stack.server.process.pid) - redis_before
        rates["redis"] = {"a CPU second": round(CALLS * EACH / spent)}
        print(json.dumps(rates))


if __name__ == "__main__":
    main()
