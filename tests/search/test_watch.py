import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError
from sylbus.privacy import mask_digits
from sylbus.search import Watchlist
from sylbus.transcript import Transcript, Utterance

RULES = {"close": "close my account", "boss": "supervisor"}


def follow(watchlist, transcripts):
    state, matches = b"", []
    for transcript in transcripts:
        found, state = watchlist.follow(transcript, state)
        matches += found
    return matches


def test_each_occurrence_matches_once_in_order(heard):
    transcript = heard("Supervisor! Close my account or get a supervisor", start=60)
    matches = Watchlist(RULES).matches(transcript)
    assert [(m.rule, m.heard, m.score) for m in matches] == [
        ("boss", "supervisor", 1),
        ("close", "close my account", 1),
        ("boss", "supervisor", 1),
    ]
    assert matches[0].start == 60


def test_a_misheard_phrase_matches_unless_its_rule_is_strict(heard):
    transcript = heard("please clothes my a count", "please close my account", confidence=0.5)
    assert [m.heard for m in Watchlist(RULES).matches(transcript)] == ["clothes my a count"]
    assert Watchlist(RULES, {"close": 1.0}).matches(transcript) == []


@pytest.mark.parametrize("text", ["open my account", "close my door", "that is super", ""])
def test_other_speech_does_not_match(heard, text):
    assert Watchlist(RULES).matches(heard(text)) == []


def test_syllables_alone_match(heard):
    (match,) = Watchlist(RULES).matches(Transcript(syllables=heard("a supervisor").alternative))
    assert match.heard == "/S UW . P ER . V AY . Z ER/"


@given(st.sets(st.integers(1, 11)))
def test_a_phrase_matches_once_wherever_the_pauses_fall(heard, cuts):
    words = "yes close my account close my account and get the supervisor now".split()  # noqa: SIM905
    edges = [0, *sorted(cuts), len(words)]
    transcripts, time = [], 0.0
    for first, last in pairwise(edges):
        transcripts.append(heard(" ".join(words[first:last]), start=time))
        time = transcripts[-1].words[-1].end + 0.5
    matches = follow(Watchlist(RULES, {"close": 0.6}), transcripts)
    assert [match.rule for match in matches] == ["close", "close", "boss"]


def test_a_phrase_spans_a_short_pause_only(heard):
    watchlist = Watchlist(RULES)
    (match,) = follow(watchlist, [heard("close my"), heard("account", start=1.5)])
    assert (match.heard, match.start) == ("close my account", 0)
    assert follow(watchlist, [heard("close my"), heard("account", start=30)]) == []


def test_masked_digits_never_match(heard):
    utterance = Utterance("call", 0, 0, 0, 5, heard("close my seven seven seven account"))
    masked, _ = mask_digits(utterance, b"")
    assert Watchlist({**RULES, "n": "seven seven"}).matches(masked.transcript) == []


def test_bad_rules_are_refused():
    with pytest.raises(InputError, match="empty"):
        Watchlist({"a": ""})
    with pytest.raises(InputError, match="from 0 to 1"):
        Watchlist({"a": "refund"}, {"a": 2})


def test_no_phrases_cost_no_numba():
    code = "import sys, sylbus.search as s; s.Watchlist({}); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
