"""Loads each call's state from Redis, folds its new entries in, and stores it again."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sylbus.aggregator.alerts import Lookout
from sylbus.aggregator.rules import RuleBook
from sylbus.aggregator.tally import Tally
from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.bus.erasure import ENDED_SECONDS
from sylbus.bus.feed import MOST_EVENTS
from sylbus.bus.models import ModelStore
from sylbus.bus.stage import Command, Entry, Outcome, UtteranceStage, publish
from sylbus.v1.call_pb2 import Alert, CallInfo, Update, Utterance


class Aggregation(UtteranceStage):
    stream = keys.SCORES

    def __init__(self, redis: Redis, models: ModelStore, rules: RuleBook) -> None:
        self._redis, self._models, self._rules = redis, models, rules

    def process(self, entries: Sequence[Entry]) -> list[Outcome]:
        calls: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            calls[entry.call].append(entry)
        pipe = self._redis.pipeline(transaction=False)
        for call in calls:
            pipe.hgetall(keys.call(call))
        lookout = self._rules.lookout()
        return [
            self._fold(own, fields, lookout)
            for own, fields in zip(calls.values(), pipe.execute(), strict=True)
        ]

    def _fold(
        self, entries: Sequence[Entry], fields: Mapping[bytes, bytes], lookout: Lookout
    ) -> Outcome:
        if b"info" not in fields:  # finished or erased: these are repeats, or unwanted
            return Outcome(entries)
        info = CallInfo.FromString(fields[b"info"])
        info.model = fields[b"model"].decode()
        model = self._models.load(info.model)
        tally = Tally(model, lookout, fields.get(b"state", b""), fields.get(b"latest", b""))
        updates = list(tally.begin(info))
        for entry in entries:
            if entry.data:
                updates += tally.add(Utterance.FromString(entry.data))
        if reason := fields.get(b"ended"):
            counts = {int(k[5:]): int(v) for k, v in fields.items() if k.startswith(b"next:")}
            updates += tally.end(reason.decode(), counts, float(fields.get(b"seconds", 0)))

        key = keys.call(info.id)
        # The turn changes even if nothing else did: a copy that read the call before its end
        # was written must read it again, or neither copy would make the final update.
        marks = ("turn", secrets.token_hex(8), "latest", tally.latest.SerializeToString())
        commands: list[Command] = [("HSET", key, *marks, "counted", tally.latest.utterances)]
        if tally.latest.final:
            commands.append(("HDEL", key, "info", "state"))
            commands += [("EXPIRE", key, ENDED_SECONDS), ("ZREM", keys.LIVE, info.id)]
        else:
            commands.append(("HSET", key, "state", tally.state()))
        for update in updates:
            commands += _announce(update, lookout)
        return Outcome(entries, commands, (key, "turn", fields.get(b"turn", b"")))


def _announce(update: Update, lookout: Lookout) -> Iterator[Command]:
    call = update.call.id
    yield publish(keys.RECORDS, call, update)
    if not update.call.recorded:
        yield publish(keys.EVENTS, call, update, MOST_EVENTS)
    for alert in update.alerts:
        if webhook := lookout.rules[alert.rule.id].webhook:
            delivery = Alert()
            delivery.CopyFrom(alert)
            delivery.rule.webhook = webhook
            yield publish(keys.DELIVERIES, call, delivery)
