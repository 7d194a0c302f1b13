"""The aggregator's gRPC face, and what runs beside it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing

from google.protobuf.empty_pb2 import Empty

from sylbus.aggregator import chores
from sylbus.aggregator.rules import RuleBook
from sylbus.aggregator.stage import Aggregation
from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.bus.feed import Feed, newest_cursor
from sylbus.bus.ledger import Ledger
from sylbus.bus.models import ModelStore
from sylbus.bus.status import system_status
from sylbus.shell import Shell
from sylbus.v1 import aggregator_pb2 as pb
from sylbus.v1 import aggregator_pb2_grpc
from sylbus.v1.call_pb2 import Rule, Update


class Servicer(aggregator_pb2_grpc.AggregatorServicer):
    def __init__(self, redis: Redis, feed: Feed, models: ModelStore, rules: RuleBook) -> None:
        self._redis, self._feed, self._models, self._rules = redis, feed, models, rules

    async def Watch(self, request: pb.WatchRequest, context: object) -> AsyncIterator[Update]:
        async with aclosing(self._feed.follow(request.call, request.after)) as updates:
            async for update in updates:
                yield update

    def ListLive(self, request: Empty, context: object) -> pb.LiveCalls:
        cursor = newest_cursor(self._redis)  # first, so that nothing falls between it and the list
        pipe = self._redis.pipeline(transaction=False)
        for call in self._redis.zrange(keys.LIVE, 0, -1):
            pipe.hget(keys.call(call.decode()), "latest")
        updates = [Update.FromString(record) for record in pipe.execute() if record]
        live = [update for update in updates if not update.final and not update.call.recorded]
        return pb.LiveCalls(calls=live, cursor=cursor)

    def GetStatus(self, request: Empty, context: object) -> pb.Status:
        return system_status(self._redis)

    def AddRule(self, request: Rule, context: object) -> Rule:
        topics = [topic for m in self._models.stored() if m.active for topic in m.topics]
        return self._rules.add(request, topics)

    def RemoveRule(self, request: pb.RuleName, context: object) -> Empty:
        self._rules.remove(request.id)
        return Empty()

    def ListRules(self, request: Empty, context: object) -> pb.Rules:
        return pb.Rules(rules=self._rules.rules())

    def PushModel(self, request: pb.PushModelRequest, context: object) -> pb.ModelInfo:
        info = self._models.put(request.content, request.name)
        return self._models.activate(info.version) if request.activate else info

    def ActivateModel(self, request: pb.ModelName, context: object) -> pb.ModelInfo:
        return self._models.activate(request.version)

    def GetModel(self, request: pb.ModelName, context: object) -> pb.ModelFile:
        return pb.ModelFile(content=self._models.content(request.version or self._models.active()))

    def ListModels(self, request: Empty, context: object) -> pb.Models:
        return pb.Models(models=self._models.stored())


async def start(shell: Shell) -> None:
    redis, settings = shell.redis, shell.settings
    feed, models, rules = Feed(redis), ModelStore(redis), RuleBook(redis)
    await asyncio.to_thread(rules.lookout)
    servicer = Servicer(redis, feed, models, rules)
    aggregator_pb2_grpc.add_AggregatorServicer_to_server(servicer, shell.server)
    shell.spawn(feed.run())
    shell.consume(Aggregation(redis, models, rules))
    shell.every(0.5, chores.TimeOuts(redis, Ledger(redis, settings)))
    shell.every(5, lambda: chores.trim(redis))
    if settings.scrub_seconds:
        shell.every(1, lambda: chores.scrub(redis, settings.scrub_seconds))
