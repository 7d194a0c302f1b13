import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from sylbus.errors import InputError, LimitError
from sylbus.phonetics import load_lexicon, transcript_from_text
from sylbus.search import Index, Watchlist, encode
from sylbus.search import index as index_module
from sylbus.transcript import Transcript

WORDS = """my card was lost on the train please close the account and send a new one to my house
why is there a charge for insurance when I cancelled it yesterday morning transfer balance"""


@pytest.fixture
def index(heard):
    index = Index()
    for n, text in enumerate(["close my account", "I want to write", "that is right", ""]):
        index.add(n, f"call-{n}", encode(heard(text, start=10.0 * n)))
    return index


@pytest.fixture
def sifting(monkeypatch):
    """Makes a small index use its bitmaps, as a large one does."""
    monkeypatch.setattr(index_module, "_SCAN_CELLS", 0)


@pytest.fixture(scope="module")
def talk(heard):
    choose = random.Random(1).choices
    texts = [choose(WORDS.split(), k=1 + n % 15) for n in range(1500)]
    slips = [[word + "s" * (len(word) == 5) for word in text] for text in texts]
    return [encode(heard(" ".join(a), " ".join(b))) for a, b in zip(texts, slips, strict=True)]


def test_the_very_words_score_one_at_their_time(index, heard):
    word = heard("close my account").words[2]
    hit = index.search("Account")[0]
    assert (hit.id, hit.score) == (0, 1)
    assert (hit.start, hit.end) == pytest.approx((word.start, word.end), abs=0.011)


def test_the_spelling_asked_for_comes_before_its_homophone(index):
    assert [hit.id for hit in index.search("write", limit=2)] == [1, 2]
    assert [hit.id for hit in index.search("right", limit=2)] == [2, 1]
    assert [hit.id for hit in index.search("right", min_score=1)] == [2]
    assert {hit.id for hit in index.search("/R AY T/", limit=2)} == {1, 2}


def test_a_name_is_found_across_other_words(index, heard):
    index.add(9, "news", encode(heard("the school in best LAN", confidence=0.5)))
    assert [hit.id for hit in index.search("/B EH S L AE N/")] == [9]


def test_the_second_opinion_finds_what_the_words_missed(index, heard):
    index.add(8, "a", encode(heard("ask for the mortal", "ask for the mortgage", confidence=0.3)))
    index.add(9, "b", encode(heard("ask for the mortal")))
    assert index.search("mortgage")[0].id == 8


def test_syllables_alone_are_searched(index, heard):
    index.add(9, "a", encode(Transcript(syllables=heard("about my mortgage").alternative)))
    assert [hit.id for hit in index.search("mortgage")] == [9]


def test_a_match_does_not_span_utterances(heard):
    index = Index()
    index.extend([(1, "a", encode(heard("lost my debit"))), (2, "b", encode(heard("card today")))])
    assert index.search("debit card", min_score=0.9) == []


def test_calls_restrict_the_hits(index):
    assert [hit.id for hit in index.search("right", calls=["call-1", "other"])] == [1]
    assert index.search("right", calls=[]) == []


@pytest.mark.usefixtures("sifting")
def test_an_erased_call_leaves_no_trace_and_may_come_back(index, heard):
    for call in ("call-0", "call-1", "call-2", "unknown"):
        index.erase(call)
    (segment,) = index._segments
    assert not segment.bitmaps.any()
    assert not segment.columns["code"].any()
    assert (len(index), index.search("account", min_score=0)) == (1, [])
    index.add(7, "call-0", encode(heard("my account")))
    assert [hit.id for hit in index.search("account")] == [7]
    index.erase("call-0")
    index.erase("call-3")
    assert index._segments == []


@pytest.mark.usefixtures("sifting")
@pytest.mark.parametrize(
    "query",
    ["a", "card", "insurance", "canceling", "the count", "lost my card", "transfer balance " * 3],
)
def test_the_index_agrees_with_a_full_scan(talk, query):
    index = Index()
    index.extend((n, n % 7, blob) for n, blob in enumerate(talk))
    for options in ({"limit": 10}, {"limit": 2000, "min_score": 0.9}, {"calls": [3]}):
        assert index.search(query, **options) == index.search(query, **options, exact=True)


@pytest.mark.usefixtures("sifting")
def test_other_calls_do_not_use_up_a_filtered_search(heard, monkeypatch):
    monkeypatch.setattr(index_module, "_CHECK_CELLS", 0)
    index = Index()
    index.add(0, "wanted", encode(heard("ask for Kalinski", confidence=0.4)))
    exact = encode(heard("ask for Kowalski today"))
    index.extend((n, "other", exact) for n in range(1, 200))
    assert [hit.id for hit in index.search("Kowalski", 1, calls=["wanted"])] == [0]


def test_queries_follow_the_users_pronunciations(tmp_path, monkeypatch):
    path = tmp_path / "words.txt"
    path.write_text("SQL S IY K W AH L\n")
    monkeypatch.setenv("SYLBUS_LEXICON", str(path))
    transcript = transcript_from_text("our SQL server", lexicon=load_lexicon(path))
    index = Index()
    index.add(1, "a", encode(transcript))
    assert [hit.score for hit in index.search("SQL")] == [1]
    assert len(Watchlist({0: "SQL server"}).matches(transcript)) == 1


@pytest.mark.parametrize(
    ("language", "texts", "query"),
    [
        ("de", ["ich möchte kündigen", "meine Rechnung ist falsch"], "kündigen"),
        ("ru", ["я потерял карту", "какой у меня баланс"], "карту"),  # noqa: RUF001
        ("ko", ["카드를 잃어버렸어요", "주소를 바꾸고 싶어요"], "잃어버렸어요"),
    ],
)
def test_other_languages_are_searched(monkeypatch, language, texts, query):
    monkeypatch.setenv("SYLBUS_LANGUAGE", language)
    lexicon = load_lexicon(None, language)
    transcripts = [transcript_from_text(text, lexicon=lexicon) for text in texts]
    index = Index()
    index.extend((n, n, encode(transcript)) for n, transcript in enumerate(transcripts))
    assert [(hit.id, hit.score) for hit in index.search(query)] == [(0, 1)]
    assert [len(Watchlist({0: query}).matches(t)) for t in transcripts] == [1, 0]


def test_every_occurrence_is_found_across_lanes_and_segments(talk, heard):
    rare = encode(heard("ask for Zbigniew Kowalski"))
    blobs = [*talk[:20], rare] * 5000
    index = Index()
    index.extend((n, 0, blob) for n, blob in enumerate(blobs))
    assert len(index._segments) == 2
    hits = index.search("Zbigniew Kowalski", limit=10_000, min_score=1)
    assert [hit.id for hit in hits] == list(range(len(blobs) - 1, 0, -21))


@pytest.mark.usefixtures("sifting")
def test_searches_run_beside_additions(talk, index):
    with ThreadPoolExecutor(2) as pool:
        adding = pool.submit(lambda: [index.add(9 + n, "b", b) for n, b in enumerate(talk)])
        for _ in range(30):
            assert index.search("that is right")[0].id == 2
    assert len(adding.result()) + 4 == len(index)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"limit": 0}, InputError),
        ({"limit": 10**6}, LimitError),
        ({"min_score": 70}, InputError),
        ({"min_score": float("nan")}, InputError),
    ],
)
def test_bad_cuts_are_refused(index, options, error):
    with pytest.raises(error):
        index.search("card", **options)


def test_newer_and_damaged_records_are_refused(index, heard):
    blob = encode(heard("hello"))
    with pytest.raises(InputError, match="newer"):
        index.add(9, "a", blob[:2] + b"\x02" + blob[3:])
    for damaged in (b"", blob[:-1], blob[8:], blob + b"\xff" * 8):
        with pytest.raises(InputError, match="damaged"):
            index.add(9, "a", damaged)
    assert len(index) == 4
