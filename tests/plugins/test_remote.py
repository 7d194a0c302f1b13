import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from grpc import StatusCode

from sylbus.errors import InputError, SylbusError, UnavailableError
from sylbus.recognizers.base import RecognizerError, recognize_each
from sylbus.recognizers.registry import load_recognizer
from sylbus.remote import client
from sylbus.v1.recognizer_pb2 import DescribeRequest
from tests.plugins.engines import server
from tests.plugins.engines.fickle import clip
from tests.plugins.engines.server import serving
from tests.stack import free_ports


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", (0.01, 0.01, 0.01))


@contextmanager
def remote(answer, **description):
    with serving(answer, **description) as spec, load_recognizer(spec) as recognizer:
        yield recognizer


def test_text_or_words_alone_get_their_syllables():
    replies = [{"text": "2 cars"}, {"words": [{"text": "Cars,", "start": 0.25, "end": 0.5}]}]
    with remote(lambda *_: replies, batch_size=2) as recognizer:
        text, words = recognizer.recognize([clip(8000), clip(8000)])
    assert [s.phones for s in text.syllables] == ["T UW", "K AA R Z"]
    assert text.syllables[-1].end == 1
    assert [(s.phones, s.start, s.end) for s in words.syllables] == [("K AA R Z", 0.25, 0.5)]


def test_requests_fit_the_servers_batch_and_default_message_size():
    sizes = []

    def answer(clips, context):
        sizes.append(len(clips))
        return [{"text": str(len(audio.pcm) // 2)} for audio in clips]

    lengths = [1, 2, 3, 1_500_000, 1_500_001]
    with remote(answer, batch_size=3) as recognizer:
        assert [int(t.text) for t in recognizer.recognize(list(map(clip, lengths)))] == lengths
        assert sizes == [3, 1, 1]
        with pytest.raises(RecognizerError, match="larger than max"):
            recognizer.recognize([clip(3_000_000)])


@pytest.mark.parametrize("code", [StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED])
def test_a_busy_server_is_tried_again_and_then_waited_for(code):
    refusals = [code] * 6

    def answer(clips, context):
        return context.abort(refusals.pop(), "busy") if refusals else [{"text": "fine"}]

    with remote(answer) as recognizer:
        with pytest.raises(UnavailableError, match="busy"):
            recognize_each(recognizer, [clip(10)])
        assert recognizer.recognize([clip(10)])[0].text == "fine"


@pytest.mark.parametrize("fault", ["hung", "failed"])
def test_a_bad_clip_loses_no_other(monkeypatch, fault):
    monkeypatch.setenv("SYLBUS_RECOGNIZER_TIMEOUT", "2")
    over = threading.Event()

    def answer(clips, context):
        if len(clips[0].pcm) == 40:
            over.wait(60 if fault == "hung" else 0)
            context.abort(StatusCode.INTERNAL, "no such sound")
        return [{"text": "fine"}]

    with remote(answer) as recognizer:
        first, bad, last = recognize_each(recognizer, [clip(10), clip(20), clip(30)])
        over.set()
    assert first.text == last.text == "fine"
    assert isinstance(bad, RecognizerError)
    assert fault in str(bad)


@contextmanager
def fragile_server(port):
    command = [sys.executable, "-P", server.__file__, port]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as process:
        yield process.stdout.readline().strip()


def test_a_clip_that_keeps_killing_the_server_is_given_up():
    with fragile_server(str(*free_ports(1))) as spec:
        recognizer = load_recognizer(spec)
    with pytest.raises(UnavailableError, match="cannot reach"):
        load_recognizer(spec)
    outcomes = []
    with recognizer:
        for _ in range(3):
            with fragile_server(spec.rpartition(":")[2]):
                recognizer._stub.Describe(DescribeRequest(), wait_for_ready=True, timeout=30)
                with pytest.raises(SylbusError) as raised:
                    recognizer.recognize([clip(5000)])
                outcomes.append(raised.value)
    assert list(map(type, outcomes)) == [UnavailableError, UnavailableError, RecognizerError]


@pytest.mark.parametrize(
    "replies",
    [
        [],
        [{"words": [{"text": "a", "start": 2, "end": 1}]}],
        [{"syllables": [{"phones": "AH", "end": float("nan")}]}],
        [{"syllables": [{"phones": "AH", "word": 3}]}],
        [{"text": "word " * 100_000}],
    ],
)
def test_an_impossible_reply_is_refused(replies):
    with remote(lambda *_: replies) as recognizer, pytest.raises(RecognizerError):
        recognizer.recognize([clip(10)])


def test_an_impossible_rate_is_refused():
    with serving(None, sample_rate=0) as spec, pytest.raises(InputError, match="0 Hz"):
        load_recognizer(spec)


@pytest.mark.parametrize(("token", "shown"), [("", "nothing"), ("theirs", "Bearer theirs")])
def test_only_the_remotes_own_token_is_sent(monkeypatch, token, shown):
    monkeypatch.setenv("SYLBUS_TOKEN", "ours")
    monkeypatch.setenv("SYLBUS_REMOTE_TOKEN", token)

    def answer(clips, context):
        return [{"text": dict(context.invocation_metadata()).get("authorization", "nothing")}]

    with remote(answer) as recognizer:
        assert recognizer.recognize([clip(10)])[0].text == shown
