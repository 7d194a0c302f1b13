import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError
from sylbus.phonetics import transcript_from_text
from sylbus.topics import Evidence, starter_model
from sylbus.transcript import Syllable, Transcript

LINES = [
    "I have a terrible toothache and my gums are swollen",
    "does my insurance cover the bill",
    "uh-huh",
    "can I book an appointment next week",
    "we drove to the coast on Sunday",
    "",
]


def leader(posteriors):
    return max(posteriors, key=posteriors.get)


def say(model, belief, text, channel=0, at=0.0):
    belief.add(channel, at, at + 2, model.score(transcript_from_text(text)))


def test_other_leads_before_any_evidence(model):
    for view in (model.belief().posteriors(), model.belief().now()):
        assert leader(view) == "other"
        assert tuple(view) == model.topics
        assert sum(view.values()) == pytest.approx(1)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(LINES)), max_size=12), st.randoms())
def test_any_interleaving_and_any_restart_give_the_same_bits(model, turns, random):
    straight = model.belief()
    queues = {channel: [] for channel, _ in turns}
    for at, (channel, text) in enumerate(turns):
        say(model, straight, text, channel, 3.0 * at)
        queues[channel].append((text, channel, 3.0 * at))
    state = b""
    for channel in random.sample([channel for channel, _ in turns], len(turns)):
        belief = model.belief(state)
        say(model, belief, *queues[channel].pop(0))
        state = belief.to_bytes()
    shuffled = model.belief(state)
    assert shuffled.to_bytes() == straight.to_bytes()
    assert (shuffled.posteriors(), shuffled.now()) == (straight.posteriors(), straight.now())
    assert sum(straight.posteriors().values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "text", ["Hello, good morning!", "uh-huh", "Okay, thank you.", "4111 1111 1111 1111", "Mm-hmm."]
)
def test_small_talk_and_digits_move_nothing(model, text):
    belief = model.belief()
    say(model, belief, LINES[0])
    before = belief.posteriors(), belief.now()
    say(model, belief, text, at=5)
    say(model, belief, text, channel=1, at=9)
    assert (belief.posteriors(), belief.now()) == before


@pytest.mark.parametrize("second_channel", [0, 1])
def test_now_follows_a_change_of_subject_while_the_call_keeps_its_topic(second_channel):
    model = starter_model()
    belief = model.belief()
    first = ["I lost my card", "my wallet was stolen", "I need a replacement card", "it's missing"]
    for at, text in enumerate(2 * first):
        say(model, belief, text, at=3 * at)
    for at, text in enumerate(["I also moved house", "so I need to change my address"]):
        say(model, belief, text, second_channel, 30 + 3 * at)
    assert leader(belief.now()) == "address_change"
    assert leader(belief.posteriors()) == "lost_card"


def test_a_long_call_keeps_a_small_state_and_finite_posteriors(model):
    belief = model.belief()
    say(model, belief, LINES[0])
    size = len(belief.to_bytes())
    evidence = model.score(transcript_from_text(LINES[0]))
    for at in range(3000):
        belief.add(0, at, at + 1, evidence)
    assert len(belief.to_bytes()) == size < 5000
    assert all(map(math.isfinite, belief.posteriors().values()))
    assert leader(belief.posteriors()) == "emergency"


def test_evidence_survives_the_wire(model):
    evidence = model.score(transcript_from_text(LINES[1]))
    copy = Evidence(np.frombuffer(evidence.values.tobytes(), np.float32), evidence.phrases)
    first, second = model.belief(), model.belief()
    first.add(0, 0, 1, evidence)
    second.add(0, 0, 1, copy)
    assert first.posteriors() == second.posteriors()


def test_state_and_evidence_of_another_model_are_refused(dental):
    belief = starter_model().belief()
    say(starter_model(), belief, "I lost my card")
    with pytest.raises(InputError, match="another topic model"):
        dental.belief(belief.to_bytes())
    with pytest.raises(InputError, match="another topic model"):
        say(dental, belief, LINES[0])


def test_the_phrase_that_moved_it_is_named_in_whole_words():
    transcript = transcript_from_text("well the thing is that I want to reschedule my appointment")
    phrase = starter_model().score(transcript).phrases[0]
    words = [
        transcript.words[s.word].text for s in transcript.syllables[phrase.first : phrase.last + 1]
    ]
    assert phrase.topic == "appointment"
    assert words.count("appointment") == 3  # all of its syllables
    assert "thing" not in words


@given(st.lists(st.sampled_from(["K AA R D", "T UW TH", "B IH L", "", "XX", "é"]), max_size=8))
def test_any_syllables_can_be_scored(model, sounds):
    evidence = model.score(Transcript(syllables=tuple(Syllable(s, 0, 1) for s in sounds)))
    assert np.isfinite(evidence.values).all()
    assert all(0 <= p.first <= p.last < len(sounds) and p.weight > 0 for p in evidence.phrases)


def test_scoring_loads_nothing_heavy():
    code = (
        "import sys; from sylbus.topics import starter_model; starter_model().belief().now();"
        "print({'numba', 'scipy', 'yaml', 'sylbus.phonetics'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
