from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sylbus.aggregator.alerts import Lookout
from sylbus.aggregator.tally import Tally
from sylbus.evidence import evidence_to_proto
from sylbus.phonetics import transcript_from_text
from sylbus.topics import starter_model
from sylbus.v1.call_pb2 import CallInfo, Rule, Utterance
from sylbus.wire import transcript_to_proto

LINES = [
    (1, "Hello, how can I help you today?"),
    (0, "I lost my debit card yesterday."),
    (1, "I'm sorry. What is the card number?"),
    (0, "4111 2222"),
    (0, "3333 4444"),
    (0, "I think the card was stolen, and I want to speak to a supervisor."),
    (1, "I will block it and send you a replacement card."),
]


@cache
def utterances():
    made, counts = [], [0, 0]
    for at, (channel, text) in enumerate(LINES):
        transcript = transcript_from_text(text, 4.0 * at, 4.0 * at + 3)
        made.append(
            Utterance(
                call="c",
                channel=channel,
                sequence=counts[channel],
                start=4.0 * at,
                end=4.0 * at + 3,
                transcript=transcript_to_proto(transcript),
                evidence=evidence_to_proto(starter_model().score(transcript)),
            )
        )
        counts[channel] += 1
    return made


def fold(arrivals, rules=(), **info):
    """Each arrival meets a new Tally, as if another copy of the service took it."""
    lookout, updates, state, latest = Lookout(rules), [], b"", b""
    for utterance in arrivals:
        tally = Tally(starter_model(), lookout, state, latest)
        updates += tally.begin(CallInfo(id="c", **info))
        updates += tally.add(utterance)
        updates += tally.end("hangup", {0: 4, 1: 3}, 30)
        state, latest = tally.state(), tally.latest.SerializeToString()
    return updates


@settings(max_examples=40)
@given(st.lists(st.integers(0, 6), max_size=8).flatmap(lambda r: st.permutations([*range(7), *r])))
def test_any_order_and_any_repeats_give_the_same_final_update(order):
    expected, updates = fold(utterances())[-1], fold(utterances()[at] for at in order)
    assert [u.revision for u in updates] == list(range(1, 10))
    assert [u.final for u in updates] == [False] * 8 + [True]
    for channel, count in ((0, 4), (1, 3)):
        own = [u.utterance.sequence for u in updates[1:-1] if u.utterance.channel == channel]
        assert own == list(range(count))
    expected.published_at = updates[-1].published_at
    assert updates[-1] == expected
    assert (expected.topic, dict(expected.last_sequence)) == ("lost_card", {0: 3, 1: 2})


def test_no_final_update_while_an_utterance_is_missing():
    assert not any(update.final for update in fold(utterances()[1:]))


def test_nothing_that_leaves_holds_the_card_number():
    shown = "".join(
        map(str, (u.utterance.transcript.text + str(u.phrases) for u in fold(utterances())))
    )
    assert "debit card" in shown
    for update in fold(utterances())[4:6]:
        transcript = update.utterance.transcript
        assert set(transcript.text) <= set("# ")
        assert (
            {w.text for w in transcript.words} == {s.phones for s in transcript.syllables} == {"#"}
        )
        assert all(set(phrase.text) <= set("# ") for phrase in update.phrases)
        assert not update.utterance.HasField("evidence")


def test_an_utterance_that_was_set_aside_is_reported_and_holds_up_nothing():
    lost = Utterance(call="c", channel=1, sequence=0, error="set aside")
    updates = fold([lost, *utterances()[1:]])
    assert updates[1].utterance.error == "set aside"
    assert (updates[-1].final, updates[-1].utterances, updates[-1].failed) == (True, 7, 1)


RULES = [
    Rule(id="p", phrase="speak to a supervisor", webhook="http://127.0.0.1/secret"),
    Rule(id="t", topic="lost_card", above=0.6),
]


def test_each_rule_fires_once_under_repeats_and_shows_no_webhook():
    updates = fold([u for u in utterances() for _ in range(2)], RULES)
    alerts = [alert for update in updates for alert in update.alerts]
    assert [(a.rule.id, a.rule.webhook) for a in alerts] == [("t", ""), ("p", "")]
    assert alerts[1].heard == "speak to a supervisor"
    assert 20 < alerts[1].start < alerts[1].end <= 23.01
    assert updates[-1].alert_count == 2


def test_a_recording_raises_no_alerts():
    assert fold(utterances(), RULES, recorded=True)[-1].alert_count == 0


def test_posteriors_are_those_of_identify():
    expected = starter_model().identify("\n".join(text for _, text in LINES))
    assert dict(fold(utterances())[-1].posteriors) == pytest.approx(expected)


def test_a_phrase_from_another_language_stops_no_other_rule():
    rules = [Rule(id="old", phrase="카드 분실"), Rule(id="new", phrase="debit card")]
    assert {a.rule.id for update in fold(utterances(), rules) for a in update.alerts} == {"new"}
