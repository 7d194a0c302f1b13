import json
from dataclasses import replace

import pytest

from sylbus.topics import Example, Report, evaluate, evaluate_model
from sylbus.topics.evaluation import follow
from sylbus.topics.report import Guess, Outcome


def outcome(topic, *guess):
    return Outcome("id", topic, (Guess(*guess),))


OUTCOMES = [
    outcome("a", "a", 0.95, 0.01),
    outcome("a", "b", 0.95, 0.01),
    outcome("b", "b", 0.65, 0.1),
    outcome("b", "b", 0.25, 0.7),
]


def test_figures_worked_out_on_paper():
    summary = json.loads(json.dumps(Report(OUTCOMES, "").summary()))
    assert (summary["accuracy"], summary["accuracy_with_other"]) == (0.75, 0.5)
    assert summary["called_other"] == 0.25
    assert summary["ece"] == pytest.approx((2 * 0.45 + 0.35 + 0.7) / 4)
    assert summary["topics"]["a"] == {"precision": 1, "recall": 0.5, "examples": 2}
    assert summary["topics"]["b"]["precision"] == pytest.approx(2 / 3)


def test_other_competes_once_the_data_has_it():
    assert Report([*OUTCOMES, outcome("other", "a", 0.1, 0.8)], "").accuracy == 0.6


def test_amount_heard_cuts_inside_an_utterance(dental):
    text = "I need a refill please, since the insurance bill was charged twice"
    guesses = follow(dental, Example("x", "billing", text)).guesses
    opening = dental.identify("I need a refill please")
    assert guesses[0] == ("prescription", opening["prescription"], opening["other"])
    assert (len(guesses), guesses[-1].topic) == (3, "billing")


def test_folds_test_every_example_once(phrases):
    report = evaluate(phrases, folds=3)
    assert sorted(o.id for o in report.outcomes) == sorted(e.id for e in phrases)
    assert report.accuracy > 0.6


def test_a_given_split_is_used(phrases):
    marked = [replace(e, split="train" if at % 6 else "test") for at, e in enumerate(phrases)]
    assert [o.id for o in evaluate(marked).outcomes] == [e.id for e in phrases[::6]]


def test_for_a_topic_that_the_model_lacks_other_is_right(dental):
    assert evaluate_model(dental, {"garden": ["the lawn is full of weeds"]}).accuracy == 1


def test_names_stay_text_in_the_page():
    name = "<script>alert(1)</script>"
    page = Report([replace(outcome(name, "a", 0.9, 0), id=name), *OUTCOMES], name).html()
    assert "<script" not in page
    assert page.count("<svg") == 2 and "Confusion matrix" in page
