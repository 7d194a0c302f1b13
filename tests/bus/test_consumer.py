import threading

import pytest

from sylbus.bus import consumer, keys
from sylbus.bus.consumer import Consumer
from sylbus.bus.members import Meter
from sylbus.bus.stage import Outcome, Stage
from sylbus.errors import UnavailableError
from tests.stack import until


class Doubling(Stage):
    stream = "in"

    def __init__(self, before=lambda entries: None):
        self.before, self.batches = before, []

    def process(self, entries):
        self.batches.append([entry.data for entry in entries])
        self.before(entries)
        return [Outcome([entry], [("RPUSH", "out", entry.data * 2)]) for entry in entries]


@pytest.fixture
def redis(redis_stack, monkeypatch):
    monkeypatch.setattr(consumer, "ABANDONED_MS", 50)
    redis_stack.redis.xgroup_create("in", keys.GROUP, id="0", mkstream=True)
    return redis_stack.redis


def fill(redis, *items):
    for item in items:
        redis.xadd("in", {"call": "c", "data": item})


def drain(redis, stage, name="worker"):
    worker = Consumer(redis, stage, name, Meter())
    until(lambda: worker.step() >= 0 and not redis.xlen("in"))


def out(redis):
    return redis.lrange("out", 0, -1)


def test_a_batch_is_published_acknowledged_and_deleted(redis):
    fill(redis, "a", "b", "c")
    drain(redis, stage := Doubling())
    assert stage.batches == [[b"a", b"b", b"c"]]
    assert out(redis) == [b"aa", b"bb", b"cc"]
    assert redis.xpending("in", keys.GROUP)["pending"] == 0


def test_entries_from_before_the_first_worker_are_not_missed(redis):
    redis.delete("in")
    fill(redis, "a")
    drain(redis, Doubling())
    assert out(redis) == [b"aa"]


def test_a_dead_workers_entries_are_taken_over(redis):
    fill(redis, "a", "b")
    redis.xreadgroup(keys.GROUP, "dead", {"in": ">"})
    drain(redis, Doubling())
    assert out(redis) == [b"aa", b"bb"]


def test_a_frozen_worker_that_wakes_adds_nothing(redis):
    fill(redis, "a", "b")
    frozen = Doubling(lambda entries: drain(redis, Doubling(), "other"))
    Consumer(redis, frozen, "frozen", Meter()).step()
    assert frozen.batches == [[b"a", b"b"]]
    assert out(redis) == [b"aa", b"bb"]


def test_a_slow_worker_renews_its_claim_and_drains_on_a_stop(redis, monkeypatch):
    monkeypatch.setattr(consumer, "RENEW_SECONDS", 0.01)
    fill(redis, "a")
    stop = threading.Event()

    def slowly(entries):
        stop.set()
        redis.xclaim("in", keys.GROUP, "slow", 0, [entries[0].id], idle=10**7, justid=True)
        until(lambda: not redis.xpending_range("in", keys.GROUP, "-", "+", 1, idle=10**7))

    Consumer(redis, Doubling(slowly), "slow", Meter()).run(stop)
    assert out(redis) == [b"aa"]


def test_one_bad_entry_is_set_aside_without_its_neighbours_or_its_words(redis):
    def choke(entries):
        if any(entry.data == b"bad" for entry in entries):
            raise ValueError("my card is 4111")

    fill(redis, "a", "bad", "c")
    drain(redis, Doubling(choke))
    assert out(redis) == [b"aa", b"cc"]
    ((_, letter),) = redis.xrange(keys.DEAD)
    assert letter[b"data"] == b"bad"
    assert letter[b"reason"].endswith(b"ValueError")


def test_an_entry_that_kills_its_workers_takes_no_other_with_it(redis):
    def die(entries):
        if any(entry.data == b"bad" for entry in entries):
            raise SystemExit

    def one_life():
        try:
            Consumer(redis, Doubling(die), "short-lived", Meter()).step()
        except SystemExit:
            return False
        return not redis.xlen("in")

    fill(redis, "a", "bad", "c")
    until(one_life)
    assert sorted(out(redis)) == [b"aa", b"cc"]
    assert [letter[b"data"] for _, letter in redis.xrange(keys.DEAD)] == [b"bad"]


def test_entries_wait_out_an_unavailable_dependency(redis):
    def down(entries):
        raise UnavailableError("later")

    fill(redis, "a")
    for _ in range(2 * consumer.MOST_DELIVERIES):
        with pytest.raises(UnavailableError):
            Consumer(redis, Doubling(down), "worker", Meter()).step()
    drain(redis, Doubling())
    assert out(redis) == [b"aa"]
    assert not redis.exists(keys.DEAD)


def test_work_on_a_changed_guard_is_done_again(redis):
    class Guarded(Stage):
        stream = "in"

        def process(self, entries):
            seen = redis.hget("state", "turn") or b""
            redis.hsetnx("state", "turn", "another copy")
            return [Outcome(entries, [("RPUSH", "out", seen)], ("state", "turn", seen))]

    fill(redis, "a")
    drain(redis, Guarded())
    assert out(redis) == [b"another copy"]
