import gzip
import random
import re
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sylbus.archive import database as module
from sylbus.archive import lessons, queries, store
from sylbus.archive.database import Database
from sylbus.archive.finder import Finder, context
from sylbus.errors import InputError, LimitError, UnavailableError
from sylbus.v1 import archive_pb2 as pb
from sylbus.v1.call_pb2 import Syllable, Transcript
from tests.archive.made_up import updates


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "archive")) as database:
        yield database


def put(database, *calls):
    with database.writing() as db:
        store.store(db, [update for call in calls for update in call])


def everything(db):
    keys, _ = queries.page_of_keys(db, pb.CallFilter(), 1000, "")
    return [queries.whole(db, key) for key in keys]


def test_any_order_and_any_repeats_give_the_same_calls(database):
    made = [
        *updates("a", ["my bill is wrong", "I was charged twice"], agent="x"),
        *updates("a", ["where is my parcel"], started_at=2000, topic="delivery", agent="y"),
    ]

    def stored(batches):
        with database.writing() as db:
            for batch in batches:
                store.store(db, batch)
            sounds = db.execute("SELECT count(*) FROM sounds").fetchone()[0]
            found = everything(db), queries.facets(db), sounds
            db.rollback()
        return found

    calls, _, sounds = expected = stored([made])
    assert [(c.summary.latest.topic, len(c.history)) for c in calls] == [
        ("delivery", 1),
        ("billing", 2),
    ]
    assert sounds == 3

    @settings(max_examples=25)
    @given(st.permutations(made * 2), st.integers(1, 5))
    def check(shuffled, size):
        assert stored([shuffled[n : n + size] for n in range(0, len(shuffled), size)]) == expected

    check()


def test_filters_pages_and_the_mix_agree_with_plain_python(database):
    chance = random.Random(0)
    calls = [
        {
            "call": f"c{n}",
            "started_at": float(chance.randrange(40)),  # with ties
            "topic": chance.choice("ab"),
            "final": chance.random() < 0.8,
            "alerts": chance.randrange(2),
            "agent": chance.choice("xy"),
            "queue": chance.choice("pq"),
        }
        for n in range(120)
    ]
    put(database, *(updates(**call) for call in calls))
    with database.writing() as db:
        for call in calls:
            call["corrected"] = chance.random() < 0.2
            if not call["final"]:
                call["topic"], call["alerts"] = "other", 0
            if call["corrected"]:
                call["topic"] = store.correct(db, pb.CallName(id=call["call"]), "b").corrected_topic
    labels = st.fixed_dictionaries(
        {}, optional={"agent": st.sampled_from("xyz"), "queue": st.sampled_from("pq")}
    )
    options = {
        "topic": (st.sampled_from(["a", "b", "other"]), lambda c, v: c["topic"] == v),
        "since": (st.integers(0, 20), lambda c, v: c["started_at"] >= v),
        "until": (st.integers(20, 41), lambda c, v: c["started_at"] < v),
        "metadata": (labels, lambda c, v: v.items() <= c.items()),
        "live": (st.booleans(), lambda c, v: c["final"] != v),
        "alerted": (st.booleans(), lambda c, v: c["alerts"] or not v),
        "corrected": (st.booleans(), lambda c, v: c["corrected"] or not v),
        "id": (st.just("c7"), lambda c, v: c["call"] == v),
        "not_model": (st.sampled_from(["m1", "m2"]), lambda c, v: v != "m1"),
        "ended_since": (st.integers(0, 30), lambda c, v: c["final"] and c["started_at"] + 2 >= v),
    }

    @settings(max_examples=300)
    @given(st.sets(st.sampled_from(sorted(options)), max_size=4), st.integers(1, 30), st.data())
    def check(names, limit, data):
        chosen = {name: data.draw(options[name][0]) for name in sorted(names)}
        passing = [c for c in calls if all(options[n][1](c, v) for n, v in chosen.items())]
        newest_first = sorted(passing, key=lambda call: call["started_at"])[::-1]
        request = pb.ListCallsRequest(filter=pb.CallFilter(**chosen), limit=limit)
        with database.reading() as db:
            pages = [queries.list_calls(db, request)]
            while pages[-1].next_page:
                request.page = pages[-1].next_page
                pages.append(queries.list_calls(db, request))
        listed = [summary.latest.call.id for page in pages for summary in page.calls]
        assert listed == [call["call"] for call in newest_first]
        assert pages[0].total == len(passing)
        if "ended_since" in chosen:
            return
        with database.reading() as db:
            span = pb.CallFilter(**{"since": 0, "until": 41} | chosen)
            mix = queries.mix(db, pb.MixRequest(filter=span, step=7))
        for bucket in mix.buckets:
            inside = [c["topic"] for c in passing if 0 <= c["started_at"] - bucket.start < 7]
            assert dict(bucket.calls) == Counter(inside)
        assert sum(sum(bucket.calls.values()) for bucket in mix.buckets) == len(passing)

    check()


def test_facets_count_values_and_mark_those_with_too_many(database):
    put(database, *(updates(f"c{n}", queue="ab"[n % 3 > 0], url=str(n)) for n in range(210)))
    with database.writing() as db:
        db.execute("DELETE FROM calls WHERE id = 'c0'")
        queue, url = queries.facets(db).metadata
    assert [(count.value, count.calls) for count in queue.values] == [("b", 140), ("a", 69)]
    assert (queue.more, url.more, len(url.values)) == (False, True, 200)


@pytest.mark.parametrize(
    ("ask", "request_", "error"),
    [
        (queries.list_calls, pb.ListCallsRequest(page="nonsense"), InputError),
        (queries.list_calls, pb.ListCallsRequest(limit=1001), LimitError),
        (queries.mix, pb.MixRequest(step=1), LimitError),
        (queries.mix, pb.MixRequest(step=-1), InputError),
        (queries.mix, pb.MixRequest(filter={"since": float("nan")}), InputError),
        (lessons.set_lesson, pb.Lesson(topic=" ", phrases=["a"]), InputError),
        (lessons.set_lesson, pb.Lesson(topic="a", phrases=["a" * 1001]), LimitError),
    ],
)
def test_bad_requests_are_refused(database, ask, request_, error):
    with pytest.raises(error), database.writing() as db:
        ask(db, request_)


def test_a_correction_outlasts_later_updates_and_can_be_taken_back(database):
    *early, final = updates("a", ["my bill"])
    put(database, early)
    with database.writing() as db:
        store.correct(db, pb.CallName(id="a"), "fraud")
        store.store(db, [final])
        assert [count.value for count in queries.facets(db).topics] == ["fraud"]
        store.correct(db, pb.CallName(id="a"), "")
        assert [count.value for count in queries.facets(db).topics] == ["billing"]


def test_wiping_leaves_no_copy_of_a_deleted_row(database):
    chance = random.Random(0)
    gone = set(chance.sample(range(1000), 500))
    with database.writing() as db:
        db.execute("CREATE TABLE notes (call INTEGER, text BLOB)")
        db.execute("CREATE INDEX notes_by_call ON notes (call)")
        for n in range(20_000):
            call = n // 20 + chance.randrange(20)
            text = b"<%d>" % call * chance.choice([20, 90, 150, 300, 1500])
            db.execute("INSERT INTO notes VALUES (?, ?)", (call, text))
        for call in sorted(gone, key=lambda _: chance.random()):
            db.execute("DELETE FROM notes WHERE call = ?", [call])
        kept = db.execute("SELECT * FROM notes").fetchall()

    database.wipe()
    with database.reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT * FROM notes").fetchall() == kept
    content = b"".join(path.read_bytes() for path in database.path.parent.iterdir())
    assert {int(n) for n in set(re.findall(rb"<(\d+)>", content))} == {call for call, _ in kept}


def test_wiping_beside_readers_and_a_writer_harms_nothing(database, monkeypatch):
    monkeypatch.setattr(module, "_PAGES_AT_ONCE", 16)
    made = [updates(f"c{n}", ["my bill is too high"] * 5, url=f"<{n}>") for n in range(150)]

    def write():
        for n, call in enumerate(made):
            put(database, call)
            with database.writing() as db:
                db.execute("DELETE FROM calls WHERE id = ? AND key % 3", [f"c{n // 2}"])

    def read():
        while not writer.done():
            with database.reading() as db:
                assert all(len(call.history) == 5 for call in everything(db))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        readers = [pool.submit(read) for _ in range(2)]
        while not writer.done():
            database.wipe()
    assert [work.result() for work in (writer, *readers)] == [None] * 3
    with database.reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert len(everything(db)) == 100


def test_a_full_or_locked_file_is_unavailable_and_recovers(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_BUSY_SECONDS", 0.05)
    call = updates("a", ["my bill is much too high this month"] * 50)
    with closing(Database(tmp_path)) as database:
        with closing(sqlite3.connect(database.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(UnavailableError, match="locked"):
                put(database, call)
        with database.writing() as db:
            db.execute("PRAGMA max_page_count = 1")  # stays at what there is
        with pytest.raises(UnavailableError, match="full"):
            put(database, call)
        with database.writing() as db:
            db.execute("PRAGMA max_page_count = 100000")
            store.store(db, call)
            assert len(everything(db)[0].history) == 50


def test_a_newer_or_damaged_file_is_refused_untouched(tmp_path):
    path = tmp_path / "archive.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {module.VERSION + 1}")
    for content, message in ((path.read_bytes(), "newer Sylbus"), (b"x" * 9000, "not a database")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            Database(tmp_path)
        assert path.read_bytes() == content


@pytest.mark.parametrize("version", range(1, module.VERSION + 1))
def test_an_archive_of_every_version_opens(tmp_path, version):
    """The files are never made again: each is what that version really wrote."""
    packed = Path(__file__).with_name(f"version-{version}.db.gz")
    (tmp_path / "archive.db").write_bytes(gzip.decompress(packed.read_bytes()))
    with closing(Database(tmp_path)) as database:
        put(database, updates("new", ["a parcel"], started_at=3000))
        (hit,) = Finder(database).search(pb.SearchRequest(query="charged twice")).hits
        with database.reading() as db:
            _, second, first = everything(db)
            assert lessons.list_lessons(db).lessons[0].phrases == ["my dog ate it"]
    assert (hit.call.id, hit.before, hit.heard) == ("first", "i was", "charged twice")
    assert first.summary.corrected_topic == "refund"
    assert dict(first.summary.latest.call.metadata) == {"agent": "x"}
    assert (len(first.history), second.summary.latest.final) == (2, False)


def test_context_falls_back_to_syllables():
    sounds = ["HH AH", "B EH S", "L AA N", "N AW"]
    said = Transcript(
        syllables=[Syllable(phones=p, start=n, end=n + 1) for n, p in enumerate(sounds)]
    )
    assert context(said, 0.99, 3.01) == ("HH-AH", "B-EH-S L-AA-N", "N-AW")
