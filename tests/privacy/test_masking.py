import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.phonetics import transcript_from_text
from sylbus.privacy import MASK, mask_digits
from sylbus.transcript import Syllable, Transcript, Utterance, Word

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def mask_all(transcripts):
    state, results = b"", []
    for n, transcript in enumerate(transcripts):
        masked, state = mask_digits(Utterance("call", 0, n, n, n + 1, transcript), state)
        results.append(masked.transcript)
    return results


def said(text):
    transcript = transcript_from_text(text)
    sounds = tuple(replace(s, word=None) for s in transcript.syllables)
    return replace(transcript, alternative=sounds)


def sounds_only(text):
    return Transcript(syllables=said(text).alternative)


def from_phones(syllables):
    parts = enumerate(syllables.split(" . "))
    return Transcript(syllables=tuple(Syllable(p, n / 5, (n + 1) / 5) for n, p in parts))


@pytest.mark.parametrize(
    ("spoken", "shown"),
    [
        ("My card is 4111 1111 1111 1111, thanks.", "My card is # # # #, thanks."),
        ("It's 4111-1111.", "It's #-#."),
        ("Sure, it's forty two|forty two|um, forty two", "Sure, it's # #|# #|um, # #"),
        ("Four.|One.|Oh.|Seven, got that?", "#.|#.|#.|#, got that?"),
        ("double seven uh oh nine", "# # uh # #"),
        (
            "My account number is for|to won ate|and then six",
            "My account number is #|# # #|and then #",
        ),
        ("The number is 888.|333.|2222.", "The number is #.|#.|#."),
        ("4012 is the first part", "# is the first part"),
        ("the card ending in 2017 please", "the card ending in # please"),
        (
            "four one one one|hold on|let me see|I think 22 comes next",
            "# # # #|hold on|let me see|I think # comes next",
        ),
        ("five five five one|It costs $25 for two weeks.", "# # # #|It costs $25 for two weeks."),
        ("It's 42, did you get that?", "It's #, did you get that?"),
        ("It's a four|then a one|I've got one", "It's a #|then a #|I've got #"),
        ("4111111111111111 dollars", "# dollars"),
        ("four thousand|twelve thirty four", "# #|# # #"),
    ],
)
def test_numbers_are_masked_from_the_first_group(spoken, shown):
    results = mask_all(map(said, spoken.split("|")))
    assert "|".join(result.text for result in results) == shown


@pytest.mark.parametrize(
    "spoken",
    [
        "I lost my debit card.|Can you send me a new one?|Oh, okay.|One moment, please.",
        "My card hasn't come for two weeks.|It was $25.99, or 15% more.",
        "Between $25 and $35.|Three to five business days.|A hundred and twenty five dollars.",
        "I bought a 2017 Ford in 2019.|We open at 9:30 on the twenty first.|At ten thirty a.m.",
        "I want to go to the bank for a loan too.|One of my two sons has it.|A table for two.",
        "Do you take Mastercard too?|What is this card for?|Yes, I've got one.",
        "A twelve ounce double shot latte.|No one came.|Have a good one.",
    ],
)
def test_ordinary_speech_stays_readable(spoken):
    transcripts = [said(text) for text in spoken.split("|")]
    for before, after in zip(transcripts, mask_all(transcripts), strict=True):
        assert replace(after, alternative=()) == replace(before, alternative=())


@given(
    st.lists(st.text("0123456789", min_size=1, max_size=6), min_size=2, max_size=8),
    st.sampled_from(["", "it's ", "my card number is ", "okay, um, "]),
    st.sampled_from(["written", "spelled", "sounds"]),
)
def test_no_digit_survives_however_a_number_is_grouped(groups, opening, form):
    if form != "written":
        groups = [" ".join(DIGITS[int(digit)] for digit in group) for group in groups]
    if form == "sounds":
        opening = "my card number is "
    make = sounds_only if form == "sounds" else said
    transcripts = [make(opening + groups[0]), *map(make, groups[1:])]
    skip = said(opening)
    for before, after in zip(transcripts, mask_all(transcripts), strict=True):
        assert len(after.words) == len(before.words)
        assert len(after.syllables) == len(before.syllables)
        assert not set(after.text[len(skip.text) :]) - {MASK, " "}
        assert {word.text for word in after.words[len(skip.words) :]} <= {MASK}
        assert {s.phones for s in after.syllables[len(skip.syllables) :]} == {MASK}
        assert {s.phones for s in after.alternative} <= {MASK}
        skip = Transcript()


def test_misheard_syllables_are_masked():
    heard = ["F AO . W AA N . S IH K . S EY", "TH AY V . N AY M", "S EH . B IH N . T UW"]
    for result in mask_all(map(from_phones, heard)):
        assert {s.phones for s in result.syllables} == {MASK}


def test_digits_misheard_as_other_words_are_masked():
    doubtful = transcript_from_text("Green line.", confidence=0.7)
    heard = [doubtful, said("four one"), doubtful, said("Green line.")]
    assert [t.text for t in mask_all(heard)] == ["Green line.", "# #", "# #.", "Green line."]


def test_ordinary_syllables_stay():
    heard = [sounds_only("I would like to ask about a loan for my house"), sounds_only("thank you")]
    assert mask_all(heard) == heard


def test_digits_that_only_the_second_opinion_heard_are_masked():
    heard = replace(said("Thank you."), alternative=said("six five nine seven").alternative)
    (result,) = mask_all([heard])
    assert result.text == "Thank you."
    assert {s.phones for s in result.alternative} == {MASK}


def test_times_and_state_do_not_tell_digits_apart():
    results = [
        mask_digits(Utterance("call", 0, 0, 0, 2, transcript_from_text(text, 0, 2)), b"")
        for text in ("two seven six", "zero eight one")
    ]
    assert results[0] == results[1]


def test_words_that_differ_from_the_text_are_masked_too():
    words = (Word("pin", 0, 1), Word("4921", 1, 2))
    (result,) = mask_all([Transcript("PIN 4921", words)])
    assert (result.text, [word.text for word in result.words]) == ("PIN #", ["pin", MASK])


def test_suspicion_fades():
    talk = ["five five five one", *["that is all"] * 4, "I have two sons"]
    assert mask_all(map(said, talk))[-1].text == "I have two sons"


def test_import_is_light():
    code = "import sys, sylbus.privacy; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
