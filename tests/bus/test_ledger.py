import asyncio

import pytest

from sylbus.bus import feed, keys
from sylbus.bus.erasure import erase
from sylbus.bus.ledger import Ledger
from sylbus.bus.stage import publish
from sylbus.errors import ConflictError, InputError, LimitError, NotFoundError, UnavailableError
from sylbus.v1.call_pb2 import CallInfo, Update, Utterance

CALL = CallInfo(id="c")


@pytest.fixture
def redis(redis_stack):
    redis_stack.redis.hset(keys.MODEL_CHOICE, "active", "v1")
    return redis_stack.redis


@pytest.fixture
def ledger(redis, redis_stack):
    return redis_stack.ledger


def ended(redis):
    return redis.hget(keys.call("c"), "ended")


def test_a_repeated_utterance_is_queued_once_and_a_gap_is_refused(ledger, redis):
    leg = ledger.open(CALL, "key", [0])
    assert [ledger.publish(leg, Utterance(sequence=n), 1) for n in (0, 0, 1, 0)] == [1, 1, 2, 2]
    queued = [Utterance.FromString(f[b"data"]) for _, f in redis.xrange(keys.UTTERANCES)]
    assert [(u.call, u.sequence, u.model) for u in queued] == [("c", 0, "v1"), ("c", 1, "v1")]
    with pytest.raises(ConflictError, match="lost"):
        ledger.publish(leg, Utterance(sequence=5), 1)


def test_no_client_writes_into_anothers_call(ledger):
    leg = ledger.open(CALL, "key", [0])
    for key, channels, resume in (
        ("other", [1], "never"),
        ("other", [0], "may"),
        ("key", [0], "never"),
    ):
        with pytest.raises(ConflictError, match="another connection"):
            ledger.open(CALL, key, channels, resume=resume)
    with pytest.raises(ConflictError):
        ledger.publish(leg, Utterance(channel=1), 1)


def test_an_id_that_has_just_been_used_says_so(ledger):
    ledger.finish(ledger.open(CALL, "key", [0]), 1)
    with pytest.raises(ConflictError, match="free again in five minutes"):
        ledger.open(CALL, "other", [0])


def test_resuming_fences_the_old_connection(ledger, redis):
    old = ledger.open(CALL, "key", [0])
    ledger.publish(old, Utterance(), 2.5)
    new = ledger.open(CALL, "key", [0], resume="must")
    assert (new.next_sequence, new.heard) == ({0: 1}, {0: 2.5})
    with pytest.raises(ConflictError, match="resumed"):
        ledger.publish(old, Utterance(sequence=1), 3)
    ledger.finish(old, 3)
    assert not ended(redis)
    with pytest.raises(NotFoundError):
        ledger.open(CallInfo(id="unknown"), "key", [0], resume="must")


def test_a_call_ends_when_its_last_leg_does(ledger, redis):
    first = ledger.open(CALL, "key", expected=2)
    ledger.finish(first, 1)
    assert not ended(redis)
    second = ledger.open(CALL, "key", expected=2)
    assert list(second.next_sequence) == [1]
    ledger.finish(second, 2)
    assert ended(redis) == b"hangup"


def test_a_lost_source_times_out(ledger, redis):
    leg = ledger.open(CALL, "key", [0])
    ledger.expire()
    assert not ended(redis)
    redis.zadd(keys.LEASES, {"c": 0})
    ledger.expire()
    assert ended(redis) == b"timeout"
    with pytest.raises(ConflictError, match="ended"):
        ledger.renew(leg)


def test_under_overload_new_calls_are_refused_and_accepted_ones_go_on(ledger, redis, redis_stack):
    leg = ledger.open(CALL, "key", [0])
    one_only = Ledger(redis, redis_stack.settings.model_copy(update={"max_calls": 1}))
    with pytest.raises(LimitError, match="SYLBUS_MAX_CALLS"):
        one_only.open(CallInfo(id="new"), "key", [0])
    redis.xadd(keys.UTTERANCES, {"call": "c", "data": ""}, id="1-1")
    with pytest.raises(LimitError, match=r"decoder is .* behind"):
        ledger.open(CallInfo(id="new"), "key", [0])
    assert ledger.publish(leg, Utterance(), 1) == 1
    assert ledger.open(CALL, "key", [0], resume="must").next_sequence == {0: 1}


@pytest.mark.parametrize("name", ["", "a\nb", "x" * 257])
def test_impossible_ids(ledger, name):
    with pytest.raises(InputError):
        ledger.open(CallInfo(id=name), "key")


def test_an_outage_is_unavailable_and_loses_nothing(ledger, redis_stack):
    leg = ledger.open(CALL, "key", [0])
    ledger.publish(leg, Utterance(), 1)
    redis_stack.stop_redis()
    with pytest.raises(UnavailableError):
        ledger.publish(leg, Utterance(sequence=1), 2)
    redis_stack.start_redis()
    assert ledger.publish(leg, Utterance(sequence=1), 2) == 2


def test_erasing_takes_one_call_out_of_every_stream(ledger, redis):
    legs = [ledger.open(CallInfo(id=name), "key", [0]) for name in ("c", "kept")]
    for sequence in range(300):
        for leg in legs:
            ledger.publish(leg, Utterance(sequence=sequence), 1)
    assert erase(redis, "c")
    assert [fields[b"call"] for _, fields in redis.xrange(keys.UTTERANCES)] == [b"kept"] * 300
    assert feed.latest(redis, "c").end_reason == "erased"
    with pytest.raises(ConflictError):
        ledger.publish(legs[0], Utterance(sequence=300), 1)


def test_a_watcher_that_stalls_misses_nothing(redis):
    def announce(revisions):
        for revision in revisions:
            update = Update(revision=revision, final=revision == 1500)
            redis.execute_command(*publish(keys.EVENTS, "c", update))

    async def watch():
        source = feed.Feed(redis)
        reader = asyncio.create_task(source.run())
        announce([1])
        seen = []
        async for update in source.follow("c", "0-0"):
            seen.append(update.revision)
            if update.revision == 1:
                announce(range(2, 1501))
                await asyncio.sleep(0.3)
        reader.cancel()
        return seen

    assert asyncio.run(watch()) == list(range(1, 1501))
