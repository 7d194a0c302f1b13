import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.phonetics import load_lexicon, numbers, spoken_spans, spoken_words

SAID = {
    "Hello, World!": "hello world",
    "It\u2019s a well-known 'fact'.": "it's a well known fact",
    "Café naïve Straße Łódź": "cafe naive strasse lodz",
    "Cafe\u0301s": "cafes",
    "0 and 13 and 101": "zero and thirteen and one hundred one",
    "1,250,000": "one million two hundred fifty thousand",
    "3.14159265": "three point one four one five nine two six five",
    "-5 or .5 or 12.5%": "minus five or point five or twelve point five percent",
    "1500 or 50000": "fifteen hundred or fifty thousand",
    "1999, 2005 and 1905": "nineteen ninety nine two thousand five and nineteen oh five",
    "1990-1995": "nineteen ninety to nineteen ninety five",
    "the 1990s, her 80's": "the nineteen nineties her eighties",
    "1st 22nd 12th 30th 100TH": "first twenty second twelfth thirtieth one hundredth",
    "1/2 or ¾": "one half or three quarters",
    "$1": "one dollar",
    "$25.50.": "twenty five dollars and fifty cents",
    "$0.01 or $.99": "one cent or ninety nine cents",
    "$1,200.00": "one thousand two hundred dollars",
    "$0": "zero dollars",
    "$12345": "twelve thousand three hundred forty five dollars",
    "$2.5 million, $5k": "two point five million dollars five thousand dollars",
    "£1.20 or 20€": "one pound and twenty pence or twenty euros",
    "2 $5 bills": "two five dollars bills",
    "12345 dollars": "twelve thousand three hundred forty five dollars",
    "9:05": "nine oh five",
    "3pm or 10:30 a.m.": "three p m or ten thirty a. m",
    "5:00 or 17:00": "five o'clock or seventeen hundred",
    "I am 5 amps short": "i am five amps short",
    "2024-03-05": "march fifth twenty twenty four",
    "3/5/24": "march fifth twenty four",
    "25/12/2020": "december twenty fifth twenty twenty",
    "March 5, 2024": "march fifth twenty twenty four",
    "Sept. 21 or Jan 2": "september twenty first or january second",
    "May 2020": "may twenty twenty",
    "888-333-2222": "eight eight eight three three three two two two two",
    "+1 (212) 555-0100": "plus one two one two five five five zero one zero zero",
    "212.555.0100": "two one two five five five zero one zero zero",
    "4000 1200 2019 0005": "four zero zero zero one two zero zero two zero one nine zero zero zero five",  # noqa: E501
    "PIN 4821, zip 90210, 007": "pin four eight two one zip nine zero two one zero zero zero seven",
    "911 is 24/7": "nine one one is twenty four seven",
    "1 kg, 2.1 kg, 30 mins": "one kilogram two point one kilograms thirty minutes",
    "Mr. and Mrs. Lee, Dr Who etc.": "mister and missus lee doctor who et cetera",
    "12 Main St. in St. Louis": "twelve main street in saint louis",
    "e.g. Wi-Fi": "for example wifi",
    "I said no. Take No. 12 or #3": "i said no take number twelve or number three",
    "the U.S.A., S-M-I-T-H": "the u s a. s m i t h",
    "My ID is AB12": "my i d is a. b twelve",
    "an ATM under GDPR": "an atm under g d p r",
    "two IDs for COVID": "two i d's for covid",
    "3-5 business days": "three to five business days",
    "GIVE IT TO US": "give it to us",
    "bob@example.com & co": "bob at example dot com and co",
    "": "",
    "... ♪ 🙂": "",
}


@pytest.mark.parametrize(("written", "said"), SAID.items())
def test_how_text_is_said(written, said):
    assert " ".join(spoken_words(written)) == said


def test_each_word_knows_where_it_was_written():
    text = "Łódź: $25, card 4111 2222."
    sources = [text[start:end] for _, start, end in spoken_spans(text)]
    assert sources == ["Łódź", *["$25"] * 3, "card", *["4111"] * 4, *["2222"] * 4]


fragments = st.sampled_from(
    [
        *"0123456789 .,:/-$€%'()#aAkKMpI²٣",
        "St",
        "st",
        "th",
        "May ",
        "pm",
        "kg",
        "Dr.",
        "e.g.",
        "No.",
    ]
)
texts = st.lists(fragments, max_size=30).map("".join) | st.text() | st.sampled_from(list(SAID))


@given(texts)
def test_any_text_gives_ordered_words_without_digits(text):
    spans = spoken_spans(text)
    assert [span.word for span in spans] == spoken_words(text)
    assert [span.start for span in spans] == sorted(span.start for span in spans)
    for word, start, end in spans:
        assert 0 <= start < end <= len(text)
        assert not re.search(r"[\d\s]", word)
        load_lexicon().syllables(word)
    covered = {i for _, start, end in spans for i in range(start, end)}
    assert all(i in covered for i, c in enumerate(text) if c.isdecimal()), "a digit went unsaid"


@given(st.integers(0, 10**15 - 1))
def test_a_cardinal_reads_back_as_its_number(n):
    values = {numbers.cardinal(k): k for k in (*range(20), *range(20, 100, 10))}
    scales = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
    total = group = 0
    for word in spoken_words(f"{n:,} apples")[:-1] if n != 911 else numbers.cardinal(n).split():
        if word in scales:
            total, group = total + group * scales[word], 0
        else:
            group = group * 100 if word == "hundred" else group + values[word]
    assert total + group == n


@pytest.mark.parametrize("piece", ["1", "1 ", "1,", "1.", "1-", "a'", "A.", "a\u0301", "$1"])
def test_long_runs_are_read_whole(piece):
    text = piece * 20_000
    assert spoken_spans(text)[-1].end >= len(text) - 1
