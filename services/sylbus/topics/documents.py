"""What a scorer learns from: the examples' syllables, neutral speech, and misheard copies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from random import Random

from sylbus.errors import InputError
from sylbus.phonetics import Lexicon, load_lexicon
from sylbus.topics import neutral
from sylbus.topics.examples import Example, text_lines
from sylbus.topics.features import Sounds
from sylbus.topics.noise import garble

NO_TOPIC = -1  # the label of neutral speech

NEUTRAL_PATH = Path(__file__).with_name("small_talk.txt")
_ERROR_RATES = (0.1, 0.25)  # one misheard copy at each


@dataclass(frozen=True, slots=True)
class Document:
    utterances: Sequence[Sounds]
    label: int
    source: int  # the example's position; below zero, and distinct, for neutral speech
    copy: bool = False  # made with simulated errors


def versions(example: Example, source: str, lexicon: Lexicon) -> Iterator[list[Sounds]]:
    """An example as it was written, as it was heard, or both."""
    written = example.text if source != "audio" else None
    heard = example.transcripts if source != "text" else None
    if written is None and heard is None:
        lacking = {"text": "text", "audio": "decoded audio", "both": "text or decoded audio"}
        raise InputError(f"example {example.id} has no {lacking[source]} to learn from")
    if written is not None:
        yield [tuple(lexicon.text_syllables(line)) for line in text_lines(written)]
    if heard is not None:
        yield [tuple(syllable.phones for syllable in said.syllables) for said in heard]


def neutral_documents(background: Iterable[str]) -> list[Document]:
    shipped = (line for line in NEUTRAL_PATH.read_text("utf-8").splitlines() if line[0] != "#")
    speak = load_lexicon().text_syllables
    return [
        Document([tuple(speak(line))], NO_TOPIC, -number)
        for number, line in enumerate(chain(shipped, background), 1)
    ]


def small_talk_words(
    documents: Sequence[Document], known: Iterable[Sounds] | None
) -> tuple[Sounds, ...]:
    """The neutral words, less those of any topic, such as `goodbye`, that is largely made of them.

    `known` is the list to start from, where it is not the usual one.
    """
    speak = load_lexicon().text_syllables
    words = {tuple(speak(w)) for w in neutral.WORDS.split()} - {()} if known is None else set(known)
    covers = neutral.SmallTalk(words).covers
    hidden = [d for d in documents if any(d.utterances) and all(map(covers, d.utterances))]
    totals, lost = Counter(d.label for d in documents), Counter(d.label for d in hidden)
    needed = {
        syllable
        for document in hidden
        if 3 * lost[document.label] >= totals[document.label]
        for syllable in chain(*document.utterances)
    }
    return tuple(sorted(word for word in words if not needed.issuperset(word)))


def without_numbers(documents: Iterable[Document]) -> Iterator[Document]:
    digits = frozenset(load_lexicon().text_syllables(neutral.DIGITS))
    for document in documents:
        kept = [neutral.without_numbers(sounds, digits) for sounds in document.utterances]
        yield replace(document, utterances=kept)


def with_misheard(documents: Iterable[Document]) -> Iterator[Document]:
    random = Random(0)
    for document in documents:
        yield document
        for rate in _ERROR_RATES:
            heard = [garble(sounds, rate, random) for sounds in document.utterances]
            yield replace(document, utterances=heard, copy=True)


def without_small_talk(
    documents: Iterable[Document], words: Sequence[Sounds]
) -> Iterator[Document]:
    covers = neutral.SmallTalk(words).covers
    for document in documents:
        if kept := [sounds for sounds in document.utterances if not covers(sounds)]:
            yield replace(document, utterances=kept)
