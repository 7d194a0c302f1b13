"""Which rules an utterance sets off."""

import hashlib
from collections.abc import Iterable, Iterator

import structlog

from sylbus.errors import InputError, LimitError
from sylbus.search import Query, Watchlist, parse_query
from sylbus.transcript import Utterance
from sylbus.v1.aggregator_pb2 import CallState
from sylbus.v1.call_pb2 import Alert, Rule, Update

log = structlog.get_logger()

# A topic rule can fire again once its posterior has fallen to this share of its threshold, so
# that one hovering around the threshold is one occurrence.
_FALLEN_BACK = 0.5


class Lookout:
    """Immutable: build another when the rules change."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.rules = {rule.id: rule for rule in rules}
        self._phrases = Watchlist(dict(_queries(self.rules.values())))
        self._topics = [rule for rule in self.rules.values() if rule.topic]

    def alerts(self, masked: Utterance, latest: Update, state: CallState) -> Iterator[Alert]:
        """`latest` already counts the utterance. What must be remembered goes into `state`."""

        def alert(rule: Rule, start: float, end: float, score: float, heard: str) -> Alert:
            place = (masked.call, latest.call.started_at, masked.channel, masked.sequence, start)
            return Alert(
                id=hashlib.sha256(repr((rule.id, place)).encode()).hexdigest()[:24],
                rule=Rule(id=rule.id, phrase=rule.phrase)
                if rule.phrase
                else Rule(id=rule.id, topic=rule.topic, above=rule.above),
                call=masked.call,
                channel=masked.channel,
                start=start,
                end=end,
                score=score,
                heard=heard,
            )

        channel = state.channels[masked.channel]
        matches, channel.matching = self._phrases.follow(masked.transcript, channel.matching)
        for m in matches:
            yield alert(self.rules[m.rule], m.start, m.end, m.score, m.heard)

        was_raised, raised = set(state.raised), []
        for rule in self._topics:
            posterior = latest.posteriors.get(rule.topic, 0.0)
            if posterior > rule.above * (_FALLEN_BACK if rule.id in was_raised else 1):
                raised.append(rule.id)
                if rule.id not in was_raised:
                    yield alert(rule, masked.start, masked.end, posterior, masked.transcript.text)
        state.raised[:] = raised


def _queries(rules: Iterable[Rule]) -> Iterator[tuple[str, Query]]:
    for rule in rules:
        try:
            if rule.phrase:
                yield rule.id, parse_query(rule.phrase)
        except (InputError, LimitError):  # it was added under another language or lexicon
            log.error("a watch phrase can no longer be pronounced, and is off", rule=rule.id)
