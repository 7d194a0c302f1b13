"""Calls through a system that is being broken, against the same calls left in peace.

    python -m benchmarks.faults --kills 105 --network

The recognizer's words depend on every sample of a clip, so a cut in another place, or an
utterance lost or counted twice, changes the posteriors. `--network` (Linux, as root) puts the
whole run in a network namespace, with two decoders on hosts of their own whose links get cut.
"""

import argparse
import asyncio
import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.hosts import Hosts
from sylbus.bus import keys, members
from sylbus.client import AsyncClient, Client
from sylbus.demo import CALLS
from sylbus.load.recording import FRAME_SECONDS, Recording
from sylbus.settings import SERVICES
from sylbus.v1.call_pb2 import Audio, CallInfo, Utterance
from tests.stack import Stack, until

REDIS_PORT = 6379  # inside the run's own namespace


class Saboteur:
    def __init__(self, stack: Stack, hosts: Hosts | None, seed: int) -> None:
        self.stack, self.hosts, self.chance = stack, hosts, random.Random(seed)
        self.done: Counter[str] = Counter()

    def start(self, name: str) -> None:
        if self.hosts and name.startswith("decoder"):
            host = int(name.partition(":")[2] or 0)
            url = f"redis://{self.hosts.hub_address(host)}:{REDIS_PORT}"
            self.stack.start(name, wait=False, prefix=self.hosts.prefix(host), SYLBUS_REDIS=url)
        else:
            extra = {"SYLBUS_AGGREGATOR_PORT": "0"} if name == "aggregator:1" else {}
            self.stack.start(name, wait=False, **extra)

    def settle(self) -> None:
        """Does a supervisor's work: one that started during an outage has given up."""

        def ready() -> bool:
            for name, child in list(self.stack.children.items()):
                if not child.running:
                    self.kill(name)
            return all(self.stack.is_ready(name, patient=True) for name in self.stack.children)

        until(ready, 200)

    def run(self, kills: int) -> None:
        names = list(self.stack.children)
        others = ["redis", "freeze", *(["cut", "leave"] if self.hosts else [])]
        plan = [names[n % len(names)] for n in range(kills)] + others * max(1, kills // 15)
        self.chance.shuffle(plan)
        for fault in plan:
            time.sleep(self.chance.uniform(0, 0.5))
            getattr(self, fault, lambda name=fault: self.kill(name))()
            self.done[fault.partition(":")[0]] += 1
            self.settle()

    def kill(self, name: str) -> None:
        self.stack.kill(name)
        self.start(name)

    def redis(self) -> None:
        self.stack.stop_redis()
        time.sleep(self.chance.uniform(0.2, 2))
        self.stack.start_redis()

    def freeze(self) -> None:
        worker = self.stack.children[self.chance.choice(["decoder", "scorer", "aggregator"])]
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(4.5)
        worker.process.send_signal(signal.SIGCONT)

    def cut(self) -> None:
        with self.hosts.cut(self.chance.randrange(2)):
            time.sleep(6)

    def leave(self) -> None:
        assert self.stack.stop("decoder:1") == 0
        self.start("decoder:1")


async def play(client: AsyncClient, name: str, frames: list[bytes], form, pace: float) -> list:
    async with client.stream(form, call=name, wait=60) as call:
        began = time.monotonic()
        for count, frame in enumerate(frames):
            await asyncio.sleep(began + count * FRAME_SECONDS * pace - time.monotonic())
            await call.write(frame)
        call.finish()
        return [update.message async for update in call]


def outcome(final) -> tuple:
    return final.utterances, final.failed, dict(final.posteriors), dict(final.posteriors_now)


async def disturb(saboteur: Saboteur, kills: int, lines: int) -> dict:
    recordings = [Recording.read(path) for path in CALLS]
    async with AsyncClient(saboteur.stack.settings) as client:
        calm = [
            (await play(client, f"calm-{n}", r.frames, r.form, 0))[-1]
            for n, r in enumerate(recordings)
        ]
        storm = asyncio.ensure_future(asyncio.to_thread(saboteur.run, kills))
        calls = {}

        async def line(number: int) -> None:
            recording, turn = recordings[number % len(recordings)], 0
            while not storm.done():
                name, pace = f"storm-{number}-{turn}", 0.25 + number / 100
                updates = await play(client, name, recording.frames, recording.form, pace)
                calls[name], turn = (calm[number % len(recordings)], updates), turn + 1

        await asyncio.gather(storm, *map(line, range(lines)))
    return calls


def audit(stack: Stack, calls: dict) -> dict[str, int]:
    """How many calls break each promise, as their clients and the archive saw them."""
    broken = dict.fromkeys(("posteriors", "updates", "archive"), 0)
    with Client(stack.settings) as client:
        for name, (calm, updates) in calls.items():
            steps = [(n, n == calm.revision) for n in range(1, calm.revision + 1)]
            broken["posteriors"] += outcome(updates[-1]) != outcome(calm)
            broken["updates"] += [(u.revision, u.final) for u in updates] != steps
            record = client.call(name)
            said = [update.message.utterance for update in record.history]
            expected = [(c, n) for c, last in calm.last_sequence.items() for n in range(last + 1)]
            whole = sorted((u.channel, u.sequence) for u in said) == sorted(expected)
            broken["archive"] += not whole or outcome(record.latest.message) != outcome(calm)
    return broken


def run(folder: Path, kills: int, lines: int, seed: int = 0, hosts: Hosts | None = None) -> dict:
    listen = ["--port", str(REDIS_PORT), "--protected-mode", "no"] if hosts else []
    settings = {"recognizer": "checksum:0.05", "max_wait": 120, "call_timeout": 90}
    with Stack(folder, redis_options=listen, **settings) as stack:
        saboteur = Saboteur(stack, hosts, seed)
        for name in (*SERVICES, "decoder:1", "aggregator:1"):
            saboteur.start(name)
        saboteur.settle()
        calls = asyncio.run(disturb(saboteur, kills, lines))
        stack.settle()
        return {
            "faults": dict(saboteur.done),
            "calls": len(calls),
            "utterances": sum(updates[-1].utterances for _, updates in calls.values()),
            "broken": audit(stack, calls),
            "left_in_redis": stack.redis.zcard(keys.LIVE) + stack.redis.xlen(keys.DEAD),
        }


def takeover_seconds(folder: Path) -> float:
    """From killing a decoder that holds an utterance to another decoder's holding it."""
    with Stack(folder, ("scorer", "decoder"), recognizer="checksum:2") as stack:
        stack.start("decoder:1")
        leg = stack.ledger.open(CallInfo(id="call"), "key", [0])
        stack.ledger.publish(leg, Utterance(audio=Audio(pcm=bytes(16000), sample_rate=8000)), 1)

        def holder() -> str:
            held = stack.redis.xpending_range(keys.UTTERANCES, keys.GROUP, "-", "+", 1)
            return held[0]["consumer"].decode() if held else ""

        first = until(holder)
        os.kill(next(m.pid for m in members.present(stack.redis) if m.id == first), signal.SIGKILL)
        began = time.monotonic()
        until(lambda: holder() != first)
        return round(time.monotonic() - began, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=105)
    parser.add_argument("--lines", type=int, default=12, help="calls at once")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--network", action="store_true")
    arguments = parser.parse_args()
    hosts = Hosts(2) if arguments.network else None
    with tempfile.TemporaryDirectory() as folder:
        result = run(Path(folder, "a"), arguments.kills, arguments.lines, arguments.seed, hosts)
        result["takeover_seconds"] = takeover_seconds(Path(folder, "b"))
    print(json.dumps(result))
    sys.exit(any(result["broken"].values()) or result["left_in_redis"] > 0)


if __name__ == "__main__":
    main()
