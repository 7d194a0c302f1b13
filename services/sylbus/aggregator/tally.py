"""One call's fold: utterances in any order, and any number of times, give the same result."""

import time
from collections.abc import Iterator, Mapping

from sylbus.aggregator.alerts import Lookout
from sylbus.evidence import add_phrases, evidence_from_proto, set_posteriors
from sylbus.privacy import mask_digits
from sylbus.topics import TopicModel
from sylbus.v1.aggregator_pb2 import CallState
from sylbus.v1.call_pb2 import CallInfo, Update, Utterance
from sylbus.wire import transcript_to_proto, utterance_from_proto


class Tally:
    def __init__(self, model: TopicModel, lookout: Lookout, state: bytes, latest: bytes) -> None:
        self._lookout = lookout
        self._state = CallState.FromString(state)
        self._belief = model.belief(self._state.belief)
        self._early = {(u.channel, u.sequence): u for u in self._state.early}
        self.latest = Update.FromString(latest)  # without what belongs to one utterance

    def state(self) -> bytes:
        state = CallState(
            channels=self._state.channels,
            early=self._early.values(),
            belief=self._belief.to_bytes(),
            raised=self._state.raised,
        )
        return state.SerializeToString()

    def begin(self, call: CallInfo) -> Iterator[Update]:
        if not self.latest.revision:
            self.latest.call.CopyFrom(call)
            set_posteriors(self.latest, self._belief)
            yield self._next_update()

    def add(self, utterance: Utterance) -> Iterator[Update]:
        """Counts the utterance when its turn has come, and those that waited for it."""
        channel = self._state.channels[utterance.channel]
        if utterance.sequence >= channel.next:
            self._early.setdefault((utterance.channel, utterance.sequence), utterance)
        while ready := self._early.pop((utterance.channel, channel.next), None):
            channel.next += 1
            yield self._count(ready, channel)

    def end(self, reason: str, counts: Mapping[int, int], seconds: float) -> Iterator[Update]:
        """The final update, once each channel has all of its `counts` utterances in."""
        if not self.latest.final and all(
            self._state.channels[channel].next >= count for channel, count in counts.items()
        ):
            self.latest.final, self.latest.end_reason = True, reason
            self.latest.seconds = max(self.latest.seconds, seconds)
            self.latest.last_sequence.update({c: count - 1 for c, count in counts.items()})
            yield self._next_update()

    def _count(self, utterance: Utterance, channel: CallState.Channel) -> Update:
        latest = self.latest
        latest.utterances += 1
        latest.seconds = max(latest.seconds, utterance.end)
        shown = Utterance()
        shown.CopyFrom(utterance)
        for spent in ("audio", "transcript", "evidence"):
            shown.ClearField(spent)
        if utterance.error:
            latest.failed += 1
            return self._next_update(Update(utterance=shown))

        evidence = evidence_from_proto(utterance.evidence)
        self._belief.add(utterance.channel, utterance.start, utterance.end, evidence)
        set_posteriors(self.latest, self._belief)
        masked, channel.masking = mask_digits(utterance_from_proto(utterance), channel.masking)
        shown.transcript.CopyFrom(transcript_to_proto(masked.transcript))
        news = Update(utterance=shown)
        add_phrases(news, evidence, masked.transcript)
        if not latest.call.recorded:
            news.alerts.extend(self._lookout.alerts(masked, latest, self._state))
            latest.alert_count += len(news.alerts)
        return self._next_update(news)

    def _next_update(self, news: Update | None = None) -> Update:
        self.latest.revision += 1
        self.latest.published_at = time.time()
        update = news or Update()
        update.MergeFrom(self.latest)
        return update
