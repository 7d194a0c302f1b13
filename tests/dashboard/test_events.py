"""The event stream, as a program sees it."""

from contextlib import suppress

from websockets import ConnectionClosed

from sylbus.bus import keys
from tests.dashboard.viewers import flood, messages, stalled_viewer, viewer

LOST = [(0, "I have lost my credit card.")]


def next_of(stream, kind):
    return next(message for message in stream if message["type"] == kind)


def finals(stream, wanted):
    """Reads until these calls have ended. Returns the messages."""
    read, wanted = [], set(wanted)
    while wanted:
        read.append(next(stream))
        wanted -= {call["call"] for call in read[-1].get("calls", ()) if call["final"]}
    return read


def reach(stream, name, revision):
    """Reads until a call has this revision, in the snapshot or just after it."""
    calls = (call for message in stream for call in message.get("calls", ()))
    next(call for call in calls if (call["call"], call["revision"]) == (name, revision))


def test_updates_follow_the_snapshot_once_each(stack):
    stack.say("counted", LOST, finish=False)
    with viewer(stack) as connection:
        stream = messages(connection)
        reach(stream, "counted", 2)
        connection.send('{"follow": "counted"}')
        stack.say("not followed", LOST)
        last = stack.say("counted", [(1, "Pay $20, please.")])
        read = finals(stream, ["counted"])
    calls = [c for message in read for c in message.get("calls", ()) if c["call"] == "counted"]
    assert [(call["revision"], call["final"]) for call in calls] == [(3, False), (4, True)]
    assert calls[-1]["posteriors"] == {t: round(p, 4) for t, p in last.posteriors.items()}
    assert [m["moment"]["text"] for m in read if m["type"] == "moment"] == ["Pay $20, please."]


def test_missed_results_outlast_the_event_stream_and_the_archives_absence(stack):
    with viewer(stack) as connection:
        cursor = next(messages(connection))["cursor"]
    stack.stop("archive")
    try:
        stack.say("missed", LOST)
        stack.redis.xtrim(keys.EVENTS, 0, approximate=False)  # as after two minutes
        with viewer(stack, f"?after={cursor}") as connection:
            stream = messages(connection)
            assert next_of(stream, "cursor")["cursor"] == cursor  # it waits for the archive
            stack.start("archive")
            assert finals(stream, ["missed"])[-1]["type"] == "missed"
            assert any(m["cursor"] > cursor for m in stream if m["type"] == "cursor")
    finally:
        if "archive" not in stack.children:
            stack.start("archive")


def test_the_aggregators_absence_is_told(stack):
    with viewer(stack) as connection:
        stream = messages(connection)
        next_of(stream, "snapshot")
        stack.kill("aggregator")
        try:
            assert "the aggregator service" in next_of(stream, "offline")["error"]
            stack.say("meanwhile", LOST, wait=False)
        finally:
            stack.start("aggregator")
        assert any(m["type"] == "snapshot" for m in finals(stream, ["meanwhile"]))


def test_a_call_that_redis_has_lost_does_not_stay_live(stack):
    stack.say("lost", [], finish=False)
    with viewer(stack) as connection:
        stream = messages(connection)
        reach(stream, "lost", 1)
        stack.redis.zrem(keys.LIVE, "lost")
        assert "lost" not in [call["call"] for call in next_of(stream, "snapshot")["calls"]]


def test_a_stalled_viewer_holds_up_nobody_and_misses_no_result(stack):
    with stalled_viewer(stack) as stalled, viewer(stack) as reading:
        stream, late = messages(reading), messages(stalled)
        next_of(stream, "snapshot")
        cursor, calls = next_of(late, "snapshot")["cursor"], []
        for call in flood(stack, "flood"):
            assert {m["type"] for m in finals(stream, [call])} <= {"updates", "cursor"}
            calls.append(call)
        with suppress(ConnectionClosed):  # on a slow machine it has missed a ping by now
            assert any(message["type"] == "snapshot" for message in finals(late, calls))
    with viewer(stack, f"?after={cursor}") as again:
        assert finals(messages(again), calls)[-1]["type"] == "missed"
