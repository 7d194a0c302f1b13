import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.phonetics import spoken_words, transcript_from_text, transcript_from_words
from sylbus.recognizers.contract.suite import check_transcript
from sylbus.transcript import Word


def test_text_shares_its_span_by_phones():
    transcript = transcript_from_text("Cancel 2.", 10, 18)
    assert transcript.text == "Cancel 2."
    assert transcript.words == (Word("cancel", 10, 16), Word("two", 16, 18))
    assert [(s.phones, s.start, s.end, s.word) for s in transcript.syllables] == [
        ("K AE N", 10, 13, 0),
        ("S AH L", 13, 16, 0),
        ("T UW", 16, 18, 1),
    ]
    assert transcript_from_text("Cancel 2.").words[-1].end == pytest.approx(0.64)


def test_timed_words_keep_their_own_times():
    written = [Word(" Pay", 0, 1, 0.5), Word("$2", 2, 3), Word("million,", 3, 4), Word("OK", 5, 6)]
    transcript = transcript_from_words(written)
    assert transcript.text == "Pay $2 million, OK"
    pay, two, million, dollars, ok = transcript.words
    assert (pay, ok) == (Word("pay", 0, 1, 0.5), Word("ok", 5, 6))
    assert (two.start, million.text, dollars.end) == (2, "million", 4)


@given(
    st.lists(st.sampled_from(["the", "$3", "million", "5", "p.m.", "-", "한국", "", "555-0100"]))
)
def test_any_words_make_a_well_formed_transcript(texts):
    timed = transcript_from_words(Word(text, i, i + 0.9) for i, text in enumerate(texts))
    for transcript in (timed, transcript_from_text(" ".join(texts), 0, len(texts))):
        check_transcript(transcript, len(texts), gives_words=True)
        assert [word.text for word in transcript.words] == spoken_words(transcript.text)
