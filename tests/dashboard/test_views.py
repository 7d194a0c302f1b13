import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.dashboard import views
from sylbus.phonetics import transcript_from_text
from sylbus.v1.aggregator_pb2 import Member, Status
from sylbus.v1.call_pb2 import CallInfo
from sylbus.wire import transcript_to_proto


def test_a_written_word_spans_its_spoken_ones():
    heard = transcript_to_proto(transcript_from_text("Pay $20, Ann."))
    assert [word.text for word in heard.words] == ["pay", "twenty", "dollars", "ann"]
    span = round(heard.words[1].start, 3), round(heard.words[2].end, 3)
    assert views.written_words(heard)[1] == ("$20,", *span)


@given(st.lists(st.sampled_from(["I", "i'm", "$20", "—", "card,", "3.5%", "é", "a-b", "#", "?"])))
def test_every_written_word_is_kept_in_order(tokens):
    timed = views.written_words(transcript_to_proto(transcript_from_text(" ".join(tokens))))
    assert [text for text, _, _ in timed] == tokens
    assert all(start <= end for _, start, end in timed)
    assert [start for _, start, _ in timed] == sorted(start for _, start, _ in timed)


@pytest.mark.parametrize(
    ("url", "linked"),
    [
        ("https://recordings.example/a.wav?b=c", True),
        ("HTTP://recordings.example/a", True),
        ("javascript:alert(1)//https://a", False),
        ("//recordings.example/a", False),
        ("file:///a.wav", False),
        ("https://", False),
        ("https://[", False),
    ],
)
def test_only_a_web_address_is_a_link(url, linked):
    assert views.info(CallInfo(metadata={"recording_url": url}))["recording"] == url * linked


def test_large_numbers_stay_numbers():
    status = views.plain(Status(members=[Member(memory_bytes=2**40, counters={"a": 1})]))
    assert status["members"][0]["memory_bytes"] == 2**40
    assert (status["members"][0]["counters"], status["missing"]) == ({"a": 1}, [])
