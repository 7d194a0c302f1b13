"""The alert rules, which all aggregators share through Redis."""

import hashlib
import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

from sylbus.aggregator.alerts import Lookout
from sylbus.bus import keys
from sylbus.bus.connection import Redis
from sylbus.errors import InputError, LimitError, NotFoundError
from sylbus.phonetics import transcript_from_text
from sylbus.search import Watchlist
from sylbus.v1.call_pb2 import Rule

MOST_RULES = 10_000
_MOST_URL_CHARACTERS = 2000


class RuleBook:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._revision: bytes | None = None
        self._lookout = Lookout()

    def lookout(self) -> Lookout:
        """For the rules as they stand now."""
        if (revision := self._redis.get(keys.RULES_REVISION)) != self._revision:
            self._lookout, self._revision = Lookout(self.rules()), revision
        return self._lookout

    def rules(self) -> list[Rule]:
        rules = map(Rule.FromString, self._redis.hvals(keys.RULES))
        return sorted(rules, key=lambda rule: (rule.phrase, rule.topic, rule.id))

    def add(self, given: Rule, topics: Sequence[str]) -> Rule:
        rule = _checked(given, topics)
        meaning = (rule.phrase.casefold(), rule.topic, rule.above, rule.webhook)
        rule.id = hashlib.sha256(repr(meaning).encode()).hexdigest()[:10]
        if record := self._redis.hget(keys.RULES, rule.id):
            return Rule.FromString(record)
        if self._redis.hlen(keys.RULES) >= MOST_RULES:
            raise LimitError(f"there may be at most {MOST_RULES} rules")
        pipe = self._redis.pipeline().hset(keys.RULES, rule.id, rule.SerializeToString())
        pipe.set(keys.RULES_REVISION, secrets.token_hex(8)).execute()
        return rule

    def remove(self, rule_id: str) -> None:
        pipe = self._redis.pipeline().hdel(keys.RULES, rule_id)
        if not pipe.set(keys.RULES_REVISION, secrets.token_hex(8)).execute()[0]:
            raise NotFoundError(f"no rule has the id {rule_id[:40]!r}")


def _checked(given: Rule, topics: Sequence[str]) -> Rule:
    if given.webhook and not _is_web_address(given.webhook):
        raise InputError("a webhook must be an http:// or https:// URL")
    if given.WhichOneof("kind") != "topic":
        phrase = " ".join(given.phrase.split())
        # Trying it both checks it and compiles the matcher here, where no call waits for that.
        Watchlist({"": phrase}).matches(transcript_from_text("a trial"))
        return Rule(phrase=phrase, webhook=given.webhook)
    named = [topic for topic in topics if topic.casefold() == given.topic.strip().casefold()]
    if not named:
        choices = ", ".join(topics[:30])
        raise InputError(f"the active model has no topic {given.topic[:80]!r}; it has {choices}")
    if not 0 < given.above < 1:
        raise InputError(f"a topic's threshold must lie between 0 and 1, not {given.above:g}")
    return Rule(topic=named[0], above=given.above, webhook=given.webhook)


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        whole = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return whole and text.isprintable() and len(text) <= _MOST_URL_CHARACTERS
