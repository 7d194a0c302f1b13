"""The archive behind a real Redis, scorer and aggregator."""

import csv
import io
import json
import sqlite3
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from sylbus.archive import recorder
from sylbus.archive.database import Database
from sylbus.archive.recorder import Recorder
from sylbus.archive.servicer import Archive
from sylbus.bus import erasure, keys
from sylbus.bus.consumer import Consumer
from sylbus.bus.members import Meter
from sylbus.bus.stage import Entry, publish
from sylbus.client.records import Filter
from sylbus.client.requests import Requests
from sylbus.errors import InputError, LimitError, NotFoundError
from sylbus.rpc.transfer import Transfer
from sylbus.v1.archive_pb2 import CallName, Recording
from tests.archive.made_up import updates
from tests.stack import Stack, until

LOST = [(1, "how can I help you"), (0, "I lost my debit card in Beslan yesterday")]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    services = ("scorer", "aggregator", "archive")
    options = {"token": "secret", "max_upload_mb": 2, "call_timeout": 600}
    with Stack(tmp_path_factory.mktemp("archive"), services, **options) as stack:
        yield stack


@pytest.fixture
def client(stack):
    client = Requests(stack.settings)
    client.search("warm")  # the first time ever, the kernels are compiled
    return client


def queue(stack, made):
    pipe = stack.redis.pipeline()
    for update in made:
        pipe.execute_command(*publish(keys.RECORDS, update.call.id, update))
    pipe.execute()


def on_disk(stack):
    files = (stack.settings.data_dir / "archive").rglob("*")
    lasting = (path for path in files if path.name != "unwiped")  # an empty one that comes and goes
    return b"".join(path.read_bytes() for path in lasting if path.is_file())


def test_a_call_shows_live_and_then_final_with_its_history(stack, client):
    stack.say("shown", LOST, finish=False, metadata={"desk": "7"}, roles={0: "caller"})
    (live,) = client.calls(Filter(live=True, metadata={"desk": "7"}))
    assert (live.call, live.latest.utterances, live.latest.final) == ("shown", 2, False)

    final = stack.say("shown", [(0, "the number is four one one one two two three three")])
    record = client.call("shown")
    assert record.latest.message == final
    assert record.topic == "lost_card"
    assert [update.heard for update in record.history[:2]] == [text for _, text in LOST]
    assert "three" not in record.history[2].heard

    (hit,) = client.search("Bezlan", Filter(call="shown"))
    assert (hit.speaker, hit.heard, hit.after) == ("caller", "beslan", "yesterday")
    assert not client.search("Beslan", Filter(call="shown", topic="balance"))


@pytest.mark.parametrize(
    ("query", "limit", "error"),
    [
        (" ", 5, InputError),
        ("?!", 5, InputError),
        ("a " * 10**5, 5, LimitError),
        ("a", 10**12, LimitError),
    ],
    ids=["empty", "unpronounceable", "huge", "too many hits"],
)
def test_bad_queries_get_clear_answers(client, query, limit, error):
    with pytest.raises(error):
        client.search(query, limit=limit)


def test_a_reused_id_is_another_call(stack, client):
    stack.say("twice", LOST)
    stack.redis.delete(keys.call("twice"))  # as five minutes later
    stack.say("twice", [(0, "what is my balance")])
    new, old = client.calls(Filter(call="twice"))
    assert (new.topic, old.topic) == ("balance", "lost_card")
    assert len(client.call("twice", old.started_at).history) == 2
    assert client.erase("twice", old.started_at) == 1
    assert [record.topic for record in client.calls(Filter(call="twice"))] == ["balance"]
    assert not erasure.is_erased(stack.redis, "twice")


@pytest.mark.parametrize("finish", [True, False])
def test_erasing_leaves_nothing(stack, client, finish):
    call = f"doomed-{finish}"
    stack.say(call, [(0, "my zeppelin is late")], finish=finish, metadata={"who": "Quixote"})
    assert client.search("zeppelin")
    assert b"Quixote" in on_disk(stack)

    assert client.erase(call) == 1
    assert not client.search("zeppelin")
    streams = [stack.redis.xrange(s) for s in (*keys.QUEUES.values(), keys.EVENTS, keys.DEAD)]
    in_redis = repr((streams, stack.redis.hgetall(keys.call(call)))).encode()
    for trace in (b"zeppelin", b"Quixote", b"Z EH"):
        assert trace not in on_disk(stack) + in_redis
    assert call.encode() not in on_disk(stack)
    with pytest.raises(NotFoundError):
        client.erase(call)


def test_erasing_an_unknown_id_does_not_block_it(stack, client):
    with pytest.raises(NotFoundError):
        client.erase("future")
    assert stack.say("future", LOST).final


def test_a_batch_in_hand_does_not_bring_an_erased_call_back(redis_stack, tmp_path):
    queue(redis_stack, updates("gone", ["my bill"]) + updates("kept", ["my bill"]))
    held = [
        Entry(id_.decode(), fields[b"call"].decode(), fields[b"data"])
        for id_, fields in redis_stack.redis.xrange(keys.RECORDS)
    ]
    erasure.erase(redis_stack.redis, "gone")
    with closing(Database(tmp_path / "own")) as database:
        Recorder(database, redis_stack.redis).process(held)
        with database.reading() as db:
            assert db.execute("SELECT id FROM calls").fetchall() == [("kept",)]


def test_a_read_waits_for_earlier_updates(redis_stack, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "PATIENCE_SECONDS", 90)
    redis = redis_stack.redis
    queue(redis_stack, updates("late", ["my bill"]))
    with closing(Database(tmp_path / "own")) as database, ThreadPoolExecutor() as pool:
        stage = Recorder(database, redis)
        archive = Archive(database, stage, None, None)
        reading = pool.submit(archive.GetCall, CallName(id="late"), None)
        assert not wait([reading], 0.2).done
        until(Consumer(redis, stage, "archive", Meter()).step)
        assert reading.result().summary.latest.final


def test_uploads_are_limited_and_erased_with_their_call(stack, client):
    uploads, folder = Transfer(stack.settings), stack.settings.data_dir / "archive" / "uploads"
    with pytest.raises(LimitError, match="2 MB"):
        uploads.put(io.BytesIO(bytes(3 << 20)))
    with pytest.raises(InputError):
        list(uploads.get("../archive.db"))
    digest = uploads.put(io.BytesIO(b"sound" * 300_000))
    assert b"".join(uploads.get(digest)) == b"sound" * 300_000
    call = uploads.announce(Recording(digest=digest, name="monday.wav")).call.id
    assert call.startswith("monday-")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in folder.parent.rglob("*")}
    assert modes == {0o600, 0o700}
    assert client.erase(call) == 1
    assert not list(folder.iterdir())


def test_updates_wait_while_the_file_is_locked(stack, client):
    with closing(sqlite3.connect(stack.settings.data_dir / "archive" / "archive.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        queue(stack, updates("patient", ["my bill"]))
        with pytest.warns(UserWarning, match="behind"):
            assert not list(client.calls(Filter(call="patient")))
        exported = stack.run("export", "--call", "patient")
        assert exported.stderr == "sylbus: the archive is behind: the newest calls are missing\n"
        until(lambda: "locked" in stack.log("archive"))
    stack.settle()
    assert client.call("patient").latest.final
    assert not stack.redis.xlen(keys.DEAD)


def test_the_commands(stack, tmp_path):
    labels = {"team": "cli", "note": '=HYPERLINK("x");=1+1', "phone": "+15550100"}
    stack.say("@cli", LOST, metadata=labels, roles={0: "caller"})

    def run(*arguments):
        done = stack.run(*arguments, "-m", "team=cli")
        assert done.returncode == 0, done.stderr
        return done.stdout

    listed = json.loads(run("calls", "--json", "--since", "1h", "--topic", "lost_card"))
    assert (listed["call"], listed["utterances"], listed["final"]) == ("@cli", 2, True)
    assert listed["posteriors"]["lost_card"] > 0.5
    assert "hangup" in run("calls", "--until", datetime.now().date())
    assert "my [debit card] in" in run("search", "debit", "card")
    assert json.loads(run("export"))["history"][1]["words"][1]["text"] == "lost"
    run("export", "-o", tmp_path / "calls.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "calls.csv").read_text("utf-8-sig")))
    assert (row["call"], row["metadata.note"]) == ("'@cli", "'" + labels["note"])
    assert stat.S_IMODE((tmp_path / "calls.csv").stat().st_mode) == 0o600
    rows = csv.DictReader(io.StringIO(run("export", "--utterances")))
    assert [row["text"] for row in rows] == [text for _, text in LOST]

    done = stack.run("erase", "@cli", "nobody")
    assert b"HYPERLINK" not in on_disk(stack)
    assert (done.returncode, done.stdout) == (1, "Erased @cli.\n")
    assert done.stderr == "sylbus: no call has the id 'nobody'\n"
    before = (tmp_path / "calls.csv").read_bytes()
    done = stack.run("export", "-o", tmp_path / "calls.csv", env=stack.env | {"SYLBUS_TOKEN": "x"})
    assert (done.returncode, (tmp_path / "calls.csv").read_bytes()) == (1, before)


def test_a_kill_loses_and_doubles_nothing_and_a_restart_tidies_up(stack, client):
    now, day = time.time(), 86_400
    queue(stack, updates("ancient", ["the aardvark"], started_at=now - 9 * day))
    queue(stack, updates("orphan", ["hello"], started_at=now, final=False))
    stack.settle()
    assert client.search("aardvark")
    lines = ["the marmalade is cold"] * 10
    made = [u for n in range(90) for u in updates(f"k{n}", lines, started_at=now, batch="kill")]
    writer = threading.Thread(target=queue, args=(stack, made))
    writer.start()
    until(
        lambda: stack.redis.xpending(keys.RECORDS, keys.GROUP)["pending"] or not writer.is_alive()
    )
    stack.kill("archive")
    writer.join()
    queue(stack, made[:300])  # as if their acknowledgement had been lost
    stack.start("archive", SYLBUS_RETENTION_DAYS="7")
    stack.settle()

    stored = list(client.export(Filter(metadata={"batch": "kill"})))
    assert [(len(r.history), r.latest.final) for r in stored] == [(10, True)] * 90
    assert len(client.search("marmalade", limit=1000)) == 900
    until(lambda: not list(client.calls(Filter(until=datetime.now() - timedelta(days=7)))))
    until(lambda: b"aardvark" not in on_disk(stack))
    assert not client.search("aardvark")
    assert until(lambda: client.call("orphan").latest.message.end_reason) == "error"
