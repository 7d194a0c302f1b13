import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from sylbus import ngram
from sylbus.errors import InputError
from sylbus.phonetics import load_lexicon, transcript_from_text
from sylbus.topics import (
    Example,
    Options,
    compare,
    evaluate,
    starter_model,
    text_transcripts,
    train,
)
from sylbus.topics.features import utterance_keys
from sylbus.topics.generative import additive_form
from sylbus.topics.noise import garble
from sylbus.topics.training import Trainer, assign_folds

GARDEN = ["my roses have aphids", "when should I prune the hedge", "the lawn is full of weeds"]


def topic(model, speech):
    posteriors = model.identify(speech)
    return max(posteriors, key=posteriors.get)


def test_a_few_phrases_reach_new_wording_inside_a_call(dental):
    call = "hello\nmy name is Joe Bloggs\nlet me find my glasses\n{}\nall right, thanks, bye"
    assert topic(dental, call.format("my back tooth is really painful")) == "emergency"
    assert topic(dental, call.format("could I schedule a visit for Tuesday")) == "booking"
    assert topic(dental, call.format("the pharmacy is out of my pills")) == "prescription"


def test_an_unknown_subject_is_other_without_examples_of_it(dental):
    strange = [*GARDEN, "I need a taxi to the airport", "what's the weather like", "who won"]
    assert sum(topic(dental, text) == "other" for text in strange) >= len(strange) - 1
    assert topic(dental, "I lost my debit card\ncan you send me a new one") == "other"


def test_one_word_is_not_certainty(model):
    assert max(model.identify("insurance").values()) < 0.97


@pytest.mark.parametrize("scorer", ["linear", "ngram"])
@pytest.mark.parametrize("unit", ["syllables", "phones"])
def test_each_scorer_and_unit(calls, scorer, unit):
    assert topic(train(calls, Options(scorer, unit)), calls[0].text) == calls[0].topic


@pytest.mark.parametrize(("unit", "order"), [("syllables", 2), ("syllables", 3), ("phones", 4)])
def test_the_table_of_weights_is_exactly_the_back_off_model(phrases, unit, order):
    sentences = [ngram.tokenize(example.text, unit) for example in phrases]
    vocabulary = ngram.build_vocabulary(sentences)
    model = ngram.train(sentences[:12], order, "witten-bell", vocabulary=vocabulary)
    table = dict(zip(*additive_form(model, unit), strict=True))
    for example, sentence in zip(phrases, sentences, strict=True):
        keys = utterance_keys(tuple(ngram.tokenize(example.text)), ((unit, 1, order),))
        total = sum(table.get(key, 0) for key in keys)
        assert total == pytest.approx(model.score(sentence) * math.log(10), abs=1e-3)


@pytest.mark.parametrize("kind", ["phrases", "calls"])
def test_calibration_sees_what_a_live_call_will(kind, request):
    examples = request.getfixturevalue(kind)
    trainer = Trainer(examples)
    model = trainer.fit()
    (rows,) = trainer._corpus.evidence(model.weights, model.header.floor, np.array([0]))
    fitted = model.header.calibration.probabilities(rows.sum(axis=0, dtype=float))
    assert list(model.identify(examples[0].text).values()) == pytest.approx(fitted, abs=1e-4)


@pytest.mark.parametrize(
    ("source", "written", "heard"),
    [("text", True, False), ("audio", False, True), ("both", True, True)],
)
def test_learning_from_transcripts_from_recognizer_output_or_both(phrases, source, written, heard):
    misheard = [transcript_from_text("purple giraffe")]
    examples = [
        replace(e, transcripts=misheard if e.topic == "billing" else list(e.utterances()))
        for e in phrases
    ]
    model = train(examples, Options(source=source))
    assert (topic(model, "does my insurance cover the bill") == "billing") == written
    assert (topic(model, misheard) == "billing") == heard


def test_a_topic_made_of_small_talk_can_still_be_learnt():
    model = train({"farewell": ["goodbye", "bye bye", "bye", "okay goodbye"], "garden": GARDEN})
    assert model.identify("goodbye")["farewell"] > model.identify("")["farewell"]


def test_one_topic_against_other():
    model = train({"garden": GARDEN, "Other": ["I need a loan", "my car broke down"]})
    assert model.topics == ("garden", "other")
    assert topic(model, "weeds in the lawn and the hedge") == "garden"


def test_the_test_split_is_never_learnt(phrases, dental):
    secret = [Example(f"t{at}", "billing", text, split="test") for at, text in enumerate(GARDEN)]
    assert train([*phrases, *secret]).version == dental.version


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ({"garden": GARDEN}, "every example has the topic 'garden'"),
        ({"garden": GARDEN, "cars": ["flat tire"]}, "'cars' has only one example"),
        ({"garden": GARDEN, "cars": ["...", "?"]}, "no speech .* 'cars'"),
        ({"garden": GARDEN, "cars": "flat tire"}, "list of phrases"),
        ({"garden": GARDEN, "a\nb": GARDEN}, "printable"),
        ([Example("x", "a", "one"), Example("x", "b", "two")], "two examples have the id 'x'"),
        ([Example("x", None, "one")], "x has no topic"),
        ([], "no examples"),
    ],
)
def test_examples_that_cannot_make_a_model(examples, message):
    with pytest.raises(InputError, match=message):
        train(examples)


TEXTS = st.sampled_from([*GARDEN, "yes", "", "a", "one two three four five", "card " * 70])
ROWS = st.tuples(st.sampled_from(["a", "b", "other"]), TEXTS, st.sampled_from([None, "g"]))


@settings(max_examples=25)
@given(st.lists(ROWS, min_size=4, max_size=7), st.sampled_from(["linear", "ngram"]))
def test_any_few_examples_give_a_result_or_a_message(rows, scorer):
    examples = [Example(str(at), t, text, group=g) for at, (t, text, g) in enumerate(rows)]
    try:
        report = evaluate(examples, Options(scorer), folds=2)
    except InputError:
        return
    assert 0 <= report.ece <= 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1), st.integers(2, 5))
def test_a_group_never_straddles_folds(items, folds):
    labels, groups = np.array(items).T
    assigned = assign_folds(labels, groups, folds)
    assert all(len(set(assigned[groups == group])) == 1 for group in groups)
    assert len(set(assigned)) == min(folds, len(set(groups)))


DECLINED = [
    "my card was declined at the store",
    "the payment got rejected at checkout",
    "why does my card keep getting declined",
    "the terminal refused my card",
    "it says transaction declined",
]


def test_teaching_a_new_topic_keeps_the_old_ones():
    model = train({"declined": DECLINED}, base=starter_model())
    assert set(model.topics) == {*starter_model().topics, "declined"}
    assert topic(model, "I tried to buy gas and my card got declined") == "declined"
    assert topic(model, "I lost my card") == "lost_card"
    assert topic(model, "I want to make a payment on my bill") == "bill_payment"


def test_one_corrected_call_is_learnt():
    text = "hi it's about the blue widget\nthe widget from Zorblax, yes\nokay thanks"
    assert topic(starter_model(), text) != "order_status"
    call = Example("call", "order_status", transcripts=list(text_transcripts(text)))
    assert topic(train([call], base=starter_model()), text) == "order_status"


def test_comparing_before_and_after_teaching():
    before, after = compare(starter_model(), {"declined": DECLINED})
    assert (before.count, after.count, before.accuracy) == (5, 5, 0)
    assert after.accuracy >= 0.4


def test_simulated_errors_come_at_the_stated_rate():
    sounds = tuple(load_lexicon().text_syllables(" ".join(GARDEN * 100)))
    said, heard = (" ".join(s).split() for s in (sounds, garble(sounds, 0.2, Random(0))))
    assert Levenshtein.distance(said, heard) / len(said) == pytest.approx(0.2, abs=0.025)


def test_with_only_two_topics_a_long_call_on_neither_is_other(calls):
    model = train([call for call in calls if call.topic in ("billing", "booking")])
    strange = next(call for call in calls if call.topic == "emergency")
    assert (topic(model, calls[0].text), topic(model, strange.text)) == ("booking", "other")
