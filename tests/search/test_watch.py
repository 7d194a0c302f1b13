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


@pytest.mark.parametrize("confidence", [0.7, 1])
@pytest.mark.parametrize(
    "texts",
    [
        ("a bit of milk", "a lot of milk"),
        ("a bit of milk", "a bit of soy milk"),
        ("double shot latte", "triple shot latte"),
        ("I can pay today", "I can't pay today"),
        ("I want to cancel my subscription", "I don't want to cancel my subscription"),
        ("the product is available", "the product is not available"),
        ("the product is available", "the product is unavailable"),
        ("I am very satisfied with it", "I am very dissatisfied with it"),
        ("a sixteen ounce latte", "a sixty ounce latte"),
        ("turn on the overdraft alerts", "turn off the overdraft alerts"),
        ("increase my credit limit", "decrease my credit limit"),
    ],
)
def test_phrases_a_word_apart_fire_only_on_themselves(heard, texts, confidence):
    watchlist = Watchlist({text: text for text in texts})
    for text in texts:
        matches = watchlist.matches(heard(f"well {text} then", confidence=confidence))
        assert [match.rule for match in matches] == [text]


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("close my account", "close my um account"),
        ("close my account", "close uh my account"),
        ("close my account", "close my my account"),
        ("close my account", "close my accounts"),
        ("write to the manager", "right two the manager"),
        ("health care plan", "healthcare plan"),
        ("/S UW P ER V AY Z ER/", "supervisor"),
        ("well um no", "well um no"),
    ],
)
def test_stumbles_plurals_and_words_that_sound_the_same_fire(heard, phrase, text):
    assert [match.heard for match in Watchlist({0: phrase}).matches(heard(text))] == [text]


def test_a_doubtful_word_gives_way_to_the_sound(heard):
    watchlist = Watchlist({0: "a bit of milk"})
    assert watchlist.matches(heard("a lot of milk", "a bit of milk", confidence=0.4))
    assert not watchlist.matches(heard("a lot of milk", "a bit of milk", confidence=0.9))


def test_a_lowest_score_alone_decides(heard):
    assert Watchlist({0: "a bit of milk"}, {0: 0.6}).matches(heard("a lot of milk"))


def test_syllables_alone_match(heard):
    (match,) = Watchlist(RULES).matches(Transcript(syllables=heard("a supervisor").alternative))
    assert match.heard == "/S UW . P ER . V AY . Z ER/"


@given(st.sets(st.integers(1, 11)), st.sampled_from([{}, {"close": 0.6}]))
def test_a_phrase_matches_once_wherever_the_pauses_fall(heard, cuts, scores):
    words = "yes close my account close my account and get the supervisor now".split()  # noqa: SIM905
    edges = [0, *sorted(cuts), len(words)]
    transcripts, time = [], 0.0
    for first, last in pairwise(edges):
        transcripts.append(heard(" ".join(words[first:last]), start=time))
        time = transcripts[-1].words[-1].end + 0.5
    matches = follow(Watchlist(RULES, scores), transcripts)
    assert [match.rule for match in matches] == ["close", "close", "boss"]


def test_a_long_phrase_spans_a_pause_near_its_end(heard):
    opening = "this call may be recorded for quality assurance and for staff training"
    first = heard(opening)
    transcripts = [first, heard("purposes", start=first.words[-1].end + 1)]
    (match,) = follow(Watchlist({0: f"{opening} purposes"}), transcripts)
    assert (match.start, match.score) == (0, 1)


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
