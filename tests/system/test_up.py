"""`sylbus up` as a user runs it, with the default recognizer."""

import json
import os
import signal
import socket
from contextlib import suppress

import psutil
import pytest

from sylbus.demo import CALLS
from sylbus.settings import Settings
from tests.stack import Stack, free_ports, until, up

TOPICS = {
    "dental-visit": "appointment",
    "late-parcel": "order_status",
    "missing-card": "lost_card",
}
DEMO = {path.stem: path for path in CALLS}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("up"), max_wait=60)
    with up(stack):
        yield stack


def records(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def archived(stack):
    """The calls, once the archive no longer warns that it is behind."""
    until(lambda: not stack.run("calls").stderr)
    return records(stack.run("calls", "--json"))


def gone(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, processes))


def test_the_demo_calls_end_on_their_topics_and_identify_agrees(stack):
    files = [DEMO[name] for name in TOPICS]
    updates = records(stack.run("send", "--json", *files))
    finals = {u["call"].rpartition("-")[0]: u for u in updates if u["final"]}
    assert {name: u["topic"] for name, u in finals.items()} == TOPICS
    assert len(updates) == sum(u["utterances"] + 1 for u in finals.values())
    for found in records(stack.run("identify", "--json", *files)):
        assert found["posteriors"] == pytest.approx(finals[found["call"]]["posteriors"], abs=0.01)
    listed = {call["call"]: call["topic"] for call in archived(stack)}
    assert all(listed[u["call"]] == u["topic"] for u in finals.values())


def test_a_real_call_ends_on_lost_card(stack, data):
    updates = records(stack.run("send", "--json", data / "speech/dev/calls/lost-card.wav"))
    assert (updates[0]["topic"], updates[-1]["topic"]) == ("other", "lost_card")


def test_bench_reports_and_leaves_no_calls_behind(stack):
    (report,) = records(stack.run("bench", "--calls", 3, "--seconds", 8, "--json"))
    assert (report["calls"], report["completed"], report["refused"]) == (3, 3, 0)
    assert report["utterances"] > 3 and report["delay_p95"] > 0
    assert 0.2 < report["speech_share"] < 0.95
    assert report["services"]["decoder"]["memory_mb"] > 50
    assert not [c for c in archived(stack) if c["call"].startswith("bench")]


def test_data_is_private_to_its_owner(stack):
    for path in stack.settings.data_dir.rglob("*"):
        with suppress(FileNotFoundError):  # Redis may be rewriting its files
            assert not path.stat().st_mode & 0o077, path


def test_a_service_that_dies_is_restarted(stack):
    def scorers():
        report = json.loads(stack.run("status", "--json").stdout)
        return {m["pid"] for m in report["members"] if m["service"] == "scorer"}

    (first,) = scorers()
    os.kill(first, signal.SIGKILL)
    assert until(lambda: scorers() - {first})
    assert stack.run("status").returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_process_behind(tmp_path, number):
    with up(Stack(tmp_path), "--recognizer", "checksum", "--decoders", "2") as process:
        children = psutil.Process(process.pid).children(recursive=True)
        assert sum(child.cmdline()[-2:] == ["serve", "decoder"] for child in children) == 2
        process.send_signal(number)
        if process.wait() == 0:
            assert gone(children)
        assert process.returncode == (0 if number == signal.SIGINT else -number)
        until(lambda: gone(children))


def one_line(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_a_busy_port(tmp_path):
    stack = Stack(tmp_path)
    with socket.create_server(("127.0.0.1", stack.settings.capture_port)):
        assert f"{stack.settings.capture_port}: Address already in use" in one_line(stack.run("up"))


@pytest.mark.parametrize("command", [["up"], ["serve", "scorer"]])
def test_an_unreachable_redis_is_named_without_its_password(tmp_path, command):
    place = f"127.0.0.1:{free_ports(1)[0]}"
    line = one_line(Stack(tmp_path).run(*command, "--redis", f"redis://:hunter2@{place}"))
    assert f"cannot reach Redis at {place}" in line and "hunter2" not in line


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({}, ["up", "--topics", "nothing.sylbus"], "nothing.sylbus"),
        ({}, ["up", "--recognizer", "nothing"], "no recognizer is called"),
        ({}, ["up", "--decoders", "0"], "SYLBUS_DECODERS"),
        ({"host": "0.0.0.0"}, ["up"], "needs a token"),
        ({}, ["status"], "cannot reach"),
        ({}, ["status", "--server", "localhost:1"], "SYLBUS_SERVER: give only a host"),
    ],
)
def test_what_cannot_start_says_why(tmp_path, options, arguments, cause):
    assert cause in one_line(Stack(tmp_path, **options).run(*arguments))


def test_an_unreachable_hub(tmp_path):
    stack = Stack(tmp_path, cache_dir=tmp_path / "cache")
    stack.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{free_ports(1)[0]}", "HF_HOME": str(tmp_path)}
    assert "openai/whisper-base" in one_line(stack.run("up", "--decoders", "2"))


@pytest.mark.parametrize(
    ("server", "address"),
    [("calls.example", "calls.example:1"), ("::1", "[::1]:1"), ("[::1]", "[::1]:1")],
)
def test_a_server_is_a_name_or_an_address(server, address):
    assert Settings.load(server=server, jobs_port=1).address("jobs") == address


@pytest.mark.parametrize("labels", [["queue"], ["=cards"], ["queue=cards", "queue=loans"]])
def test_labels_that_would_be_misread_are_refused(tmp_path, labels):
    result = Stack(tmp_path).run("calls", *(f"--metadata={label}" for label in labels))
    assert (result.returncode, "--metadata" in result.stderr) == (2, True)
