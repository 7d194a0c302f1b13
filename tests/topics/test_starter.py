import json
from pathlib import Path
from random import Random

import pytest

from sylbus.topics import read_examples, starter_model, text_transcripts
from sylbus.topics.noise import garble
from sylbus.transcript import Syllable, Transcript

CALLS = read_examples(Path(__file__).with_name("calls.yaml"))


def side(call, speakers):
    return "\n".join(line[2:] for line in call.text.splitlines() if line[0] in speakers)


def topic(speech):
    posteriors = starter_model().identify(speech)
    return max(posteriors, key=posteriors.get)


def test_its_topics():
    assert set(starter_model().topics) == {
        *["lost_card", "balance", "bill_payment", "transfer", "address_change", "app_problem"],
        *["cancellation", "complaint", "order_status", "appointment", "other"],
    }


@pytest.mark.parametrize("speakers", ["C", "A", "CA"])
def test_either_side_or_both(speakers):
    assert [topic(side(call, speakers)) for call in CALLS] == [call.topic for call in CALLS]


def test_without_words_and_with_a_fifth_of_the_phones_wrong():
    random = Random(0)

    def misheard(transcript):
        sounds = garble(tuple(s.phones for s in transcript.syllables), 0.2, random)
        return Transcript(syllables=tuple(Syllable(phones, 0, 0) for phones in sounds))

    right = [topic(map(misheard, text_transcripts(side(c, "CA")))) == c.topic for c in 5 * CALLS]
    assert sum(right) >= 0.85 * len(right)


@pytest.mark.parametrize(
    ("name", "expected"), [("lost-card", "lost_card"), ("car-dealer", "other")]
)
def test_real_calls(data, name, expected):
    rows = map(json.loads, (data / "speech/dev/calls.jsonl").read_text().splitlines())
    assert topic("\n".join(row["text"] for row in rows if name in row["audio"])) == expected
