"""The decoder, the scorer and two aggregators, as processes on a real Redis."""

import json
import time

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from sylbus import Client, metrics
from sylbus.aggregator import chores
from sylbus.bus import feed, keys, members
from sylbus.bus.disk import is_rewriting
from sylbus.bus.models import ModelStore
from sylbus.errors import InputError, NotFoundError
from sylbus.rpc import channels
from sylbus.topics import starter_model, train
from sylbus.v1 import recognizer_pb2, recognizer_pb2_grpc, scorer_pb2, scorer_pb2_grpc
from sylbus.v1.call_pb2 import Audio, CallInfo, Transcript, Update, Utterance
from tests.stack import Stack, until
from tests.stand_ins.checksum import LINES, POISON_SAMPLES

LOST = [(0, "I lost my debit card"), (1, "I will send you a new card")]
PHRASES = {
    "pizza": ["a large pizza with olives", "pepperoni pizza please", "extra cheese pizza"],
    "taxi": ["a taxi to the airport", "send a cab", "book a taxi for noon"],
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, services = tmp_path_factory.mktemp("services"), ("decoder", "scorer", "aggregator")
    # Calls stay open while a test trains or compiles, however long that takes.
    with Stack(folder, services, recognizer="checksum", call_timeout=600, scrub_seconds=1) as stack:
        stack.start("aggregator:2", SYLBUS_AGGREGATOR_PORT="0")
        yield stack


@pytest.fixture
def client(stack):
    with Client(stack.settings) as client:
        yield client


def events(stack, call):
    stream = stack.redis.xrange(keys.EVENTS)
    return [Update.FromString(f[b"data"]) for _, f in stream if f[b"call"] == call.encode()]


def final(stack, call):
    return until(lambda: (last := feed.latest(stack.redis, call)) and last.final and last)


def face(stack, service):
    port = next(m.port for m in members.present(stack.redis) if m.service == service)
    return channels.channel(stack.settings, f"127.0.0.1:{port}")


def test_two_aggregators_give_each_call_one_update_an_utterance_and_one_final(stack):
    calls = [f"shared-{number}" for number in range(20)]
    for call in calls:
        stack.say(call, LOST * 5, wait=False)
    finals = [final(stack, call) for call in calls]
    assert all(dict(f.posteriors) == dict(finals[0].posteriors) for f in finals)
    for call in calls:
        assert [(u.revision, u.final) for u in events(stack, call)] == [
            (n, n == 12) for n in range(1, 13)
        ]
        assert not stack.redis.hexists(keys.call(call), "state")
        assert stack.redis.ttl(keys.call(call)) > 0


def test_a_poison_utterance_is_set_aside_reported_and_later_dropped(stack, monkeypatch):
    leg = stack.ledger.open(CallInfo(id="poison"), "key", [0])
    for sequence, samples in enumerate((8000, POISON_SAMPLES, 9000)):
        audio = Audio(pcm=bytes(2 * samples), sample_rate=8000)
        stack.ledger.publish(leg, Utterance(sequence=sequence, audio=audio), 1)
    stack.ledger.finish(leg, 3)
    assert (final(stack, "poison").utterances, final(stack, "poison").failed) == (3, 1)
    first, bad, last = (update.utterance for update in events(stack, "poison")[1:4])
    assert first.transcript.text in LINES and last.transcript.text in LINES
    assert bad.error.startswith("set aside by the decoder")
    assert not any(u.HasField("audio") for u in (first, bad, last))
    assert stack.redis.xlen(keys.DEAD) == 1
    monkeypatch.setattr(chores, "DEAD_LETTER_SECONDS", -1)
    chores.trim(stack.redis)
    assert stack.redis.xlen(keys.DEAD) == 0


def test_a_call_that_loses_its_source_times_out(stack, client):
    stack.say("lost source", LOST, finish=False)
    stack.redis.zadd(keys.LEASES, {"lost source": 0})
    (*_, last) = client.watch("lost source")
    assert (last.message.end_reason, last.topic, last.utterances) == ("timeout", "lost_card", 2)


def test_a_pushed_model_takes_new_calls_and_outlasts_a_restart(stack, client, tmp_path):
    before = stack.say("old model", LOST[:1], finish=False).call.model
    train(PHRASES).save(path := tmp_path / "mine.sylbus")
    pushed = json.loads(stack.run("topics", "push", path, "--json").stdout)
    try:
        assert stack.say("old model", LOST[1:]).topic == "lost_card"
        assert stack.stop("scorer") == 0
        stack.start("scorer")
        new = stack.say("new model", [(0, "I would like a large pizza with olives")])
        assert (new.topic, new.call.model) == ("pizza", pushed["version"])
    finally:
        assert stack.run("topics", "use", before).returncode == 0
    assert [m.version for m in client.models() if m.active] == [before]
    with pytest.raises(NotFoundError):
        client.activate_model("nothing")


def test_a_scorer_that_joins_leaves_the_configured_model_active(redis_stack, tmp_path):
    models, mine = ModelStore(redis_stack.redis), train(PHRASES)
    mine.save(path := tmp_path / "mine.sylbus")
    redis_stack.start("scorer", SYLBUS_TOPICS=str(path))
    redis_stack.start("scorer:2")
    assert models.active() == mine.version
    for name in ("scorer", "scorer:2"):
        redis_stack.stop(name)
    redis_stack.start("scorer")  # the system is started again, without the setting
    assert models.active() == starter_model().version


def test_rules_come_and_go_while_a_call_runs(stack, client):
    line = [(0, "let me talk to your supervisor")]
    assert stack.say("watched", line, finish=False).alert_count == 0
    rule = client.add_rule(phrase="supervisor", webhook="http://127.0.0.1:9/hook")
    assert client.add_rule(phrase=" Supervisor ", webhook=rule.webhook).id == rule.id
    assert stack.say("watched", line, finish=False).alert_count == 1
    assert stack.redis.xlen(keys.DELIVERIES) == 1
    client.remove_rule(rule.id)
    assert stack.say("watched", line).alert_count == 1


def test_webhooks_that_differ_only_in_case_are_two_rules(client):
    rules = [
        client.add_rule(topic="Balance", above=0.9, webhook=f"http://127.0.0.1:9/{p}") for p in "aA"
    ]
    assert [rule.topic for rule in client.rules()] == ["balance"] * 2
    for rule in rules:
        client.remove_rule(rule.id)


@pytest.mark.parametrize(
    "rule",
    [
        {"phrase": "?!"},
        {"topic": "weather", "above": 0.5},
        {"topic": "balance", "above": 1.5},
        {"phrase": "refund", "webhook": "file:///tmp/x"},
    ],
)
def test_impossible_rules_are_refused(client, rule):
    with pytest.raises(InputError):
        client.add_rule(**rule)


def test_the_grpc_faces(stack):
    with face(stack, "scorer") as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health.SERVING
        request = scorer_pb2.ScoreRequest(transcripts=[Transcript(text="I lost my card")])
        assert scorer_pb2_grpc.ScorerStub(channel).Score(request).topic == "lost_card"
    with face(stack, "decoder") as channel:
        recognize = recognizer_pb2_grpc.RecognizerStub(channel).Recognize
        clip = Audio(pcm=bytes(3200), sample_rate=16000)
        reply = recognize(recognizer_pb2.RecognizeRequest(clips=[clip] * 20))
        assert [t.text in LINES for t in reply.transcripts] == [True] * 20
        with pytest.raises(grpc.RpcError) as refusal:
            recognize(recognizer_pb2.RecognizeRequest(clips=[Audio(pcm=b"odd")]))
        assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_status_and_metrics_name_what_is_missing(stack, client):
    result = stack.run("status", "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["missing"] == ["capture", "archive", "jobs", "dashboard"]
    families = text_string_to_metric_families(metrics.render(client.status()).decode())
    copies = next(family for family in families if family.name == "sylbus_copies")
    assert {s.labels["component"]: s.value for s in copies.samples}["aggregator"] == 2


def test_unmasked_words_leave_rediss_files_and_never_reach_the_logs(stack):
    stack.say("card", [(0, "my number is 4111 5678 9012 3456")])

    def clean():
        time.sleep(0.2)
        files = list((stack.settings.data_dir / "redis").rglob("*.aof"))
        try:
            kept = b"".join(file.read_bytes() for file in files)
        except FileNotFoundError:
            return False
        return files and not is_rewriting(stack.redis) and b"5678 9012" not in kept

    assert until(clean)
    for name in stack.children:
        assert "my number" not in stack.log(name)
        assert all("event" in json.loads(line) for line in stack.log(name).splitlines())
