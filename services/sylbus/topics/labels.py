"""What a set of examples asks for: its topics, and which of them are for testing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sylbus.errors import InputError, LimitError
from sylbus.topics.examples import OTHER, Example, first_spelling
from sylbus.topics.model import TopicModel
from sylbus.topics.storage import MAX_NAME, MAX_TOPICS, is_topic_name

Examples = Sequence[Example] | Mapping[str, Sequence[str]]

_TESTED = ("test", "eval", "dev", "val", "valid", "validation")  # the first that the data has


def as_examples(examples: Examples, model: TopicModel | None = None) -> list[Example]:
    """With each topic spelled one way: the model's, if it has the topic."""
    listed = _listed(examples) if isinstance(examples, Mapping) else examples
    known = model.topics if model else ()
    seen: dict[str, str] = {}
    names = dict.fromkeys([*known, *(e.topic for e in listed if e.topic)])
    spelled = {name: first_spelling(name, seen) for name in names if is_topic_name(name)}
    changed = {name: new for name, new in spelled.items() if name != new and name not in known}
    return [replace(e, topic=changed[e.topic]) if e.topic in changed else e for e in listed]


def _listed(examples: Mapping[str, Sequence[str]]) -> list[Example]:
    if any(isinstance(texts, str) for texts in examples.values()):
        raise InputError("give each topic a list of phrases, not one string")
    return [
        Example(f"{topic}-{number}", topic, text)
        for topic, texts in examples.items()
        for number, text in enumerate(texts, 1)
    ]


def learnable(examples: Sequence[Example]) -> list[Example]:
    """All but those that their `split` keeps for testing."""
    return [example for example in examples if example.split not in _TESTED]


def held_back(examples: Sequence[Example]) -> list[Example]:
    """The test split or, without one, the development split; empty if there is neither."""
    splits = {example.split for example in examples}
    name = next((name for name in _TESTED if name in splits), None)
    return [example for example in examples if name and example.split == name]


def topic_of(example: Example) -> str:
    if not example.topic:
        raise InputError(
            f"example {example.id} has no topic; give a `topic` column, or a folder for each topic"
        )
    if not is_topic_name(example.topic):
        raise InputError(f"example {example.id}: a topic is 1 to {MAX_NAME} printable characters")
    return OTHER if example.topic.lower() == OTHER else example.topic


def topic_columns(examples: Sequence[Example], base: TopicModel | None = None) -> tuple[str, ...]:
    """The topics that a model of the examples would have, or why there can be none."""
    if not examples:
        raise InputError("there are no examples to learn from")
    ((name, count),) = Counter(example.id for example in examples).most_common(1)
    if count > 1:
        raise InputError(f"two examples have the id {name!r}; ids must differ")
    counts = Counter(map(topic_of, examples))
    old = base.header.columns if base else ()
    columns = sorted({*old, *counts}, key=lambda topic: (topic == OTHER, topic))
    if len(columns) < 2:
        raise InputError(
            f"every example has the topic {columns[0]!r}; "
            "add a second topic, or examples of `other`"
        )
    for topic, count in counts.items():
        if count < 2 and topic not in (*old, OTHER):
            raise InputError(
                f"topic {topic!r} has only one example; each needs at least two, and five is better"
            )
    if len(columns) > MAX_TOPICS:
        raise LimitError(f"there are {len(columns)} topics; a model holds at most {MAX_TOPICS}")
    return tuple(columns)
