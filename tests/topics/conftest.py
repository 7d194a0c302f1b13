from pathlib import Path

import pytest

from sylbus.topics import Example, Options, read_examples, train

DENTAL = Path(__file__).parents[2] / "examples" / "topics.yaml"


@pytest.fixture(scope="session")
def phrases():
    return read_examples(DENTAL)


@pytest.fixture(scope="session")
def calls(phrases):
    """Long enough to count as calls: each has all but one of its topic's phrases, twice."""
    return [
        Example(
            e.id, e.topic, "\n".join(2 * [o.text for o in phrases if o.topic == e.topic and o != e])
        )
        for e in phrases
    ]


@pytest.fixture(scope="session")
def dental(phrases):
    return train(phrases)


@pytest.fixture(scope="session", params=["phrases", "calls", "ngram"])
def model(request, dental, calls):
    """One of each kind."""
    if request.param == "phrases":
        return dental
    return train(calls, Options("ngram" if request.param == "ngram" else "linear"))
