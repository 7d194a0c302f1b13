"""Ingest, training and re-scoring, with the default recognizer on synthetic speech."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psutil
import pytest

from sylbus import topics
from sylbus.bus import keys, models
from sylbus.client.records import Filter
from sylbus.errors import InputError, SylbusError
from sylbus.jobs.queues import Worker, open_queue
from sylbus.jobs.settings import JobSettings
from sylbus.jobs.workshop import Workshop
from sylbus.phonetics import transcript_from_text
from sylbus.recognizers.base import Recognizer, RecognizerError
from sylbus.rpc.transfer import Transfer
from sylbus.v1.archive_pb2 import Recording
from sylbus.v1.call_pb2 import Utterance
from tests.audio import sounds
from tests.stack import until

PETS = [
    "my dog needs a vaccination",
    "the cat has to see the vet",
    "is my puppy covered for the vet",
    "my dog swallowed a sock",
    "the vet wants to vaccinate my cat",
]


def spoken(path, words):
    path.parent.mkdir(exist_ok=True)
    sounds.save(path, sounds.say(words))
    return path


def uploads(stack):
    return list((stack.settings.data_dir / "archive" / "uploads").iterdir())


def workers(stack):
    return psutil.Process(stack.children["jobs"].process.pid).children()


@pytest.fixture
def active(client):
    """The model to begin with, which is active again afterwards."""
    version = client.model().version
    yield version
    client.activate_model(version)


def test_a_killed_workers_half_call_is_redone_whole(stack, client, tmp_path):
    path, transfer = spoken(tmp_path / "half.wav", "What is my balance?"), Transfer(stack.settings)
    with path.open("rb") as file:
        digest = transfer.put(file)
    call = transfer.announce(Recording(digest=digest, name=path.name)).call
    leg = stack.ledger.open(call, digest, [0])  # as an earlier attempt left it
    stack.ledger.publish(leg, Utterance(end=1, transcript={"text": "stale"}), 1, keys.TRANSCRIPTS)
    until(lambda: [r for r in client.calls(Filter(call=call.id)) if r.latest.utterances])

    stack.children["scorer"].process.send_signal(signal.SIGSTOP)  # so the job cannot finish
    try:
        assert client.ingest(path, wait=False)[0].state == "queued"
        until(lambda: client.jobs([f"ingest-{digest[:32]}"])[0].state == "running")
        (worker,) = workers(stack)
        worker.kill()
    finally:
        stack.children["scorer"].process.send_signal(signal.SIGCONT)
    assert client.ingest(path)[0].state == "done"
    (record,) = client.export(Filter(call=call.id))
    assert [update.heard for update in record.history] == ["What is my balance?"]
    assert record.latest.message.end_reason == "hangup"


def test_a_folder_is_ingested_once_and_bad_files_are_named(stack, client, tmp_path):
    sounds.save(tmp_path / "monday.wav", sounds.call())
    shutil.copy(tmp_path / "monday.wav", tmp_path / "same again.wav")
    sounds.save(tmp_path / "silence.wav", sounds.call()[0, :8000])
    (tmp_path / "broken.wav").write_text("not sound")
    (tmp_path / "notes.txt").write_text("not a recording")
    rule = client.add_rule(phrase="debit card")

    def ingest():
        options = ("--roles", "caller,agent", "-m", "batch=one", "--wait", "--json")
        done = stack.run("ingest", tmp_path, tmp_path / "absent.wav", *options)
        assert done.returncode == 1
        assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
            str(tmp_path / name) for name in ("broken.wav", "absent.wav")
        ]
        return sorted(json.loads(line)["state"] for line in done.stdout.splitlines())

    assert ingest() == ["done", "done", "duplicate", "failed", "failed"]
    assert not uploads(stack)
    assert ingest() == ["duplicate"] * 3 + ["failed"] * 2
    client.remove_rule(rule.id)

    silence, monday = client.calls(Filter(metadata={"batch": "one"}))
    assert (silence.latest.utterances, silence.latest.message.seconds) == (0, 1)
    assert monday.call.startswith("monday-")
    assert (monday.topic, monday.latest.utterances) == ("lost_card", 4)
    assert not monday.latest.message.alert_count
    (hit,) = client.search("yesterday", Filter(call=monday.call))
    assert hit.speaker == "caller"
    assert 4.2 < hit.start < 5.5

    client.erase(monday.call)
    assert [outcome.state for outcome in client.ingest(tmp_path / "monday.wav")] == ["done"]


def test_training_shares_recordings_among_workers(stack, client, active, tmp_path):
    for n, words in enumerate(PETS[:3]):
        spoken(tmp_path / "pets" / f"{n}.wav", words)
    for n, words in enumerate(["the roof is leaking", "rain comes through the roof"]):
        spoken(tmp_path / "roofs" / f"{n}.wav", words)
    (tmp_path / "roofs" / "written.txt").write_text("tiles fell off the roof")
    for worker in workers(stack):  # a warm one could do it all before another starts
        worker.kill()
    stack.start(
        "jobs:2",
        SYLBUS_JOB_IDLE_SECONDS="600",
        SYLBUS_JOBS_PORT="0",
        SYLBUS_DATA_DIR=str(tmp_path / ".elsewhere"),
        SYLBUS_REDIS=f"unix://{stack.settings.redis_socket}",
    )
    try:
        model = client.train(topics.read_examples(tmp_path), name="house")
        assert psutil.Process(stack.children["jobs:2"].process.pid).children()
        until(lambda: not open_queue(stack.redis).started_job_registry.get_job_count(False))
    finally:
        stack.stop("jobs:2")
    assert model.about["examples"] == {"pets": 3, "roofs": 3}
    assert model.identify("my roof has a leak")["roofs"] > 0.5
    assert {m.version: m.active for m in client.models()}[model.version] is False
    assert not uploads(stack)

    (tmp_path / "pets" / "0.wav").write_text("not sound")
    with pytest.raises(SylbusError, match=r"^0\.wav: "):
        client.train(topics.read_examples(tmp_path))
    assert not uploads(stack)


def test_workers_never_learn_the_test_split(client):
    texts = {"pets": PETS, "roofs": ["the roof is leaking", "tiles fell off"]}
    examples = [topics.Example(text, topic, text) for topic in texts for text in texts[topic]]
    held = topics.Example("held", "roofs", "rain comes through", split="test")
    assert client.train([*examples, held]).about["examples"] == {"pets": 5, "roofs": 2}


def test_teaching_is_measured_on_unseen_examples_and_can_be_undone(stack, client, active):
    with pytest.raises(SylbusError, match="nothing to learn"):
        client.wait(client.retrain())
    stack.say("vet", [(0, "my dog is ill and I took him to the vet")])
    client.correct("vet", "pets")
    client.teach("pets", PETS)
    job = client.wait(client.retrain())
    assert client.model().version == job.comparison.old_model == active
    assert (job.comparison.examples, job.comparison.old_accuracy) == (6, 0)
    assert job.comparison.new_accuracy >= 0.5
    assert "pets" in client.activate_model(job.model).topics

    client.teach("roofs", ["the roof is leaking", "rain comes through the roof"])
    assert client.wait(client.retrain()).comparison.examples == 2  # the model knows the others

    client.teach("pets", [])
    client.correct("vet", None)
    assert "pets" not in client.model(client.wait(client.retrain()).model).topics


def test_the_model_that_teaching_starts_from_is_kept(stack, client, active, monkeypatch):
    client.teach("roofs", ["the roof is leaking", "rain comes through the roof"])
    client.activate_model(client.wait(client.retrain()).model)
    monkeypatch.setattr(models, "MOST_KEPT", 1)  # as after twenty retrainings
    other = topics.train({"pets": PETS, "taxi": ["send a cab", "a taxi please"]})
    models.ModelStore(stack.redis).put(other.to_bytes(), "newest")
    assert {m.version for m in client.models()} == {active, client.model().version, other.version}


def test_rescoring_live_calls_is_refused_and_not_taken_for_all(client):
    with pytest.raises(InputError, match="in progress"):
        client.rescore(Filter(live=True))


def test_rescoring_gives_what_a_live_call_would_have(stack, client, active):
    lines = [(0, "my dog needs the vet"), (1, "is the roof leaking too"), (0, "no only the cat")]
    stack.say("before", lines, metadata={"batch": "rescore"})
    other = topics.train({"pets": PETS, "roofs": ["the roof is leaking", "tiles fell off"]})
    client.push_model(other, "other")
    stack.say("after", lines, metadata={"batch": "rescore"})

    done = stack.run("rescore", "-m", "batch=rescore", "--json")
    assert json.loads(done.stdout)["calls"] == 1
    before, after = client.call("before"), client.call("after")
    assert before.latest.message.call.model == other.version
    assert before.topic == "pets"
    for old, new in zip(
        (*before.history, before.latest), (*after.history, after.latest), strict=True
    ):
        assert old.posteriors == pytest.approx(new.posteriors)
        assert dict(old.message.posteriors_now) == pytest.approx(dict(new.message.posteriors_now))
        assert old.message.phrases == new.message.phrases


def test_an_utterance_that_keeps_failing_is_set_aside_and_told(
    stack, client, tmp_path, monkeypatch
):
    class Flaky(Recognizer):
        clips = 0

        def recognize(self, clips):
            self.clips += 1
            if self.clips % 4 == 0:
                raise RecognizerError("it crashed")
            return [transcript_from_text("hello")]

    stack.stop("jobs")
    stack.start("jobs", SYLBUS_JOB_WORKERS="0")  # the only worker is the one below
    shop = Workshop(JobSettings(**dict(stack.settings)))
    shop.recognizer = Flaky()
    monkeypatch.setattr(Workshop, "current", shop, raising=False)
    sounds.save(tmp_path / "flaky.wav", sounds.call()[:, 1:])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.ingest, tmp_path / "flaky.wav")
        until(lambda: Worker(open_queue(shop.redis), uuid4().hex).serve() or waiting.done())
    (outcome,) = waiting.result()
    assert (outcome.state, shop.recognizer.clips) == ("done", 12)
    assert outcome.error.endswith("failed on 1 of 4 utterances")
    assert client.call(outcome.call).latest.message.failed == 1


def test_an_idle_worker_leaves(stack, client):
    stack.stop("jobs")
    stack.start("jobs", SYLBUS_JOB_IDLE_SECONDS="1")
    assert not workers(stack)
    assert client.wait(client.rescore(Filter(call="none"))).done == 0
    until(lambda: not workers(stack))
    assert psutil.Process(stack.children["jobs"].process.pid).memory_info().rss < 200e6
