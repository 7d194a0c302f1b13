"""Topic models by content hash, so that workers need no shared disk."""

import json
import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.errors import NotFoundError
from sylbus.v1.aggregator_pb2 import ModelInfo

if TYPE_CHECKING:
    from sylbus.topics import TopicModel

MOST_KEPT = 20


class ModelStore:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self.load = lru_cache(maxsize=4)(self._load)

    def put(self, content: bytes, name: str) -> ModelInfo:
        """Stores a model once it has proved readable."""
        return self._keep(_parse(content), content, name)

    def _keep(self, model: "TopicModel", content: bytes, name: str) -> ModelInfo:
        info = ModelInfo(
            version=model.version, name=name[:200], topics=model.topics, stored_at=time.time()
        )
        pipe = self._redis.pipeline().hsetnx(keys.MODELS, info.version, content)
        pipe.hset(keys.MODEL_INFO, info.version, info.SerializeToString()).execute()
        self._forget_old()
        return info

    def activate(self, version: str) -> ModelInfo:
        """A user's choice, which outlasts restarts."""
        info = next((model for model in self.stored() if model.version == version), None)
        if info is None:
            raise _unknown(version)
        self._redis.hset(keys.MODEL_CHOICE, mapping={"active": version, "chosen": version})
        info.active = True
        return info

    def offer(self, path: Path | None, *, insist: bool = False) -> None:
        """The configured model, or else the starter. A restart does not undo a later choice."""
        from sylbus.topics import STARTER_PATH, TopicModel

        model = TopicModel.load(path or STARTER_PATH)
        version = self._keep(model, model.to_bytes(), path.stem if path else "starter").version
        chosen, before = self._redis.hmget(keys.MODEL_CHOICE, "chosen", "configured")
        if insist or not chosen or (path and before != version.encode()):
            marks = {"active": version, "chosen": "", "configured": version if path else ""}
            self._redis.hset(keys.MODEL_CHOICE, mapping=marks)

    def active(self) -> str:
        return str((self._redis.hget(keys.MODEL_CHOICE, "active") or b"").decode())

    def stored(self) -> list[ModelInfo]:
        active = self.active()
        models = [ModelInfo.FromString(record) for record in self._redis.hvals(keys.MODEL_INFO)]
        for model in models:
            model.active = model.version == active
        return sorted(models, key=lambda model: -model.stored_at)

    def content(self, version: str) -> bytes:
        content: bytes | None = self._redis.hget(keys.MODELS, version)
        if content is None:
            raise _unknown(version)
        return content

    def _load(self, version: str) -> "TopicModel":
        return _parse(self.content(version))

    def _forget_old(self) -> None:
        old = {model.version for model in self.stored()[MOST_KEPT:] if not model.active}
        if old:
            old -= {json.loads(lineage)[0] for lineage in self._redis.hvals(keys.LINEAGE)}
            pipe = self._redis.pipeline(transaction=False)
            for call in self._redis.zrange(keys.LIVE, 0, -1):
                pipe.hget(keys.call(call.decode()), "model")
            old -= {version.decode() for version in pipe.execute() if version}
        if old:
            self._redis.pipeline().hdel(keys.MODELS, *old).hdel(keys.MODEL_INFO, *old).execute()


def _parse(content: bytes) -> "TopicModel":
    from sylbus.topics import TopicModel

    return TopicModel.from_bytes(content)


def _unknown(version: str) -> NotFoundError:
    return NotFoundError(f"no topic model has the version {version[:40]!r}")
