"""From labelled examples to a calibrated model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from random import Random
from statistics import median

import numpy as np

from sylbus.errors import InputError, LimitError
from sylbus.phonetics import load_lexicon
from sylbus.progress import track
from sylbus.topics import neutral
from sylbus.topics.corpus import NO_TOPIC, Corpus, Document, Indexes
from sylbus.topics.examples import OTHER, Example, text_lines
from sylbus.topics.features import Grams, Sounds
from sylbus.topics.fitting import UNSEEN, HeldOut, fit_calibration
from sylbus.topics.generative import fit_ngrams
from sylbus.topics.linear import fit_linear
from sylbus.topics.model import TopicModel
from sylbus.topics.noise import garble
from sylbus.topics.options import Options
from sylbus.topics.storage import MAX_NAME, MAX_TOPICS, Header, is_topic_name
from sylbus.topics.weights import Weights

Examples = Sequence[Example] | Mapping[str, Sequence[str]]
P = dict(floor=0.25, copies=2, err=0.2)

_NEUTRAL_PATH = Path(__file__).with_name("small_talk.txt")
_LONGEST_PHRASE = 60  # syllables; where most examples are longer, they are calls
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # examples; more folds would only take longer


def train(
    examples: Examples,
    options: Options | None = None,
    *,
    base: TopicModel | None = None,
    background: Sequence[str] = (),
) -> TopicModel:
    """A model of the examples' topics, or `base` with what the examples add to it.

    `background` is more speech that belongs to no topic and should move no posterior.
    """
    trainer = Trainer(as_examples(examples), options or Options(), base, background)
    return trainer.fit()


def as_examples(examples: Examples) -> Sequence[Example]:
    if not isinstance(examples, Mapping):
        return examples
    if any(isinstance(texts, str) for texts in examples.values()):
        raise InputError("give each topic a list of phrases, not one string")
    return [
        Example(f"{topic}-{number}", topic, text)
        for topic, texts in examples.items()
        for number, text in enumerate(texts, 1)
    ]


def topic_of(example: Example) -> str:
    if not example.topic:
        raise InputError(
            f"example {example.id} has no topic; give a `topic` column, or a folder for each topic"
        )
    if not is_topic_name(example.topic):
        raise InputError(f"example {example.id}: a topic is 1 to {MAX_NAME} printable characters")
    return OTHER if example.topic.lower() == OTHER else example.topic


def assign_folds(labels: Indexes, groups: Indexes, folds: int) -> Indexes:
    """A fold for each item. A group stays together, and each topic is spread evenly."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(0).permutation(len(first)), labels[first]))
    assigned: Indexes = order.argsort()[inverse] % folds
    return assigned


class Trainer:
    """Reads the examples once, and then fits models on any part of them."""

    def __init__(
        self,
        examples: Sequence[Example],
        options: Options,
        base: TopicModel | None = None,
        background: Sequence[str] = (),
    ) -> None:
        if base and (base.header.scorer, options.scorer) != ("linear", "linear"):
            raise InputError("only the linear scorer can continue from a model")
        self._options, self._base = options, base
        topics = [topic_of(example) for example in examples]
        self.columns = _columns(examples, topics, base)
        number = {topic: at for at, topic in enumerate(self.columns)}
        self.labels = np.array([number[topic] for topic in topics])
        names = [f"group {e.group}" if e.group else f"id {e.id}" for e in examples]
        self.groups = np.unique(np.array(names, object), return_inverse=True)[1]

        speech = [_sounds(example) for example in track(examples, "Reading examples")]
        if base:
            self._phrases, grams = base.header.floor > 0, base.header.grams
        else:
            self._phrases = median(sum(map(len, said)) for said in speech) <= _LONGEST_PHRASE
            grams = options.grams(self._phrases)
        self._floor = P["floor"] if self._phrases and options.scorer == "linear" else 0.0
        self._small_talk = _small_talk(speech, topics, base)
        documents, self._sources = self._documents(speech, background)
        self._corpus = Corpus(documents, len(self.columns), grams)

    def _documents(
        self, speech: list[list[Sounds]], background: Sequence[str]
    ) -> tuple[list[Document], Indexes]:
        """The examples, neutral speech, and misheard copies of both; and the example behind each."""
        lexicon = load_lexicon()
        digits = frozenset(lexicon.text_syllables(neutral.DIGITS))
        small_talk = neutral.SmallTalk(self._small_talk)
        lines = [line for line in _NEUTRAL_PATH.read_text().splitlines() if line[0] != "#"]
        entries = [
            (at, [neutral.without_numbers(sounds, digits) for sounds in said], label, group)
            for at, (said, label, group) in enumerate(
                zip(speech, self.labels, self.groups, strict=True)
            )
        ]
        entries += [
            (-1, [tuple(lexicon.text_syllables(line))], NO_TOPIC, -1 - at)
            for at, line in enumerate(chain(lines, background))
        ]
        random = Random(0)
        copies = P["copies"] if self._floor else 0
        documents, sources = [], []
        for source, said, label, group in entries:
            for copy in range(1 + copies):
                heard = [garble(sounds, P["err"], random) for sounds in said] if copy else said
                if heard := [sounds for sounds in heard if not small_talk.covers(sounds)]:
                    documents.append(Document(heard, label, group, copy > 0))
                    sources.append(source)
        return documents, np.array(sources)

    def fit(self, chosen: Indexes | None = None) -> TopicModel:
        """A model of the examples at those positions, or of them all."""
        chosen = np.arange(len(self.labels)) if chosen is None else chosen
        corpus, base = self._corpus, self._base
        documents = np.flatnonzero(np.isin(self._sources, chosen) | (self._sources < 0))
        counts = np.bincount(self.labels[chosen], minlength=len(self.columns))
        if base:
            counts += [base.about["examples"].get(topic, 0) for topic in self.columns]
            calibration = base.header.calibration
        else:
            other = self.columns.index(OTHER) if OTHER in self.columns else None
            folds = list(self._held_out(documents))
            held = sum(int((fold.labels >= 0).sum()) for fold in folds)
            calibration = fit_calibration(folds, self._phrases, other, min(held, len(chosen)))
        header = Header(
            self._options.scorer,
            self.columns,
            tuple(counts.tolist()),
            corpus.grams,
            self._floor,
            self._small_talk,
            calibration,
        )
        return TopicModel(header, self._weights(documents))

    def _weights(self, documents: Indexes) -> Weights:
        if self._options.scorer == "ngram":
            return fit_ngrams(self._corpus, documents)
        return fit_linear(self._corpus, documents, self._phrases, self._base_weights())

    def _base_weights(self) -> Weights | None:
        if not self._base:
            return None
        old = self._base.weights
        steps = np.zeros((len(old.keys), len(self.columns)), np.int8)
        steps[:, [self.columns.index(topic) for topic in self._base.header.columns]] = old.steps
        return replace(old, steps=steps)

    def _held_out(self, documents: Indexes) -> Iterator[HeldOut]:
        """Each fold also hides a few whole topics, to learn what an unknown one looks like."""
        corpus = self._corpus
        labels = corpus.labels[documents]
        folds = assign_folds(labels, corpus.groups[documents], _FOLDS)
        named = len(self.columns) - (OTHER in self.columns)
        held = 0
        for fold in track(range(_FOLDS), "Calibrating"):
            hidden = np.isin(labels, range(fold, named, 2 * _FOLDS) if named > 2 else ())
            learnt = (folds != fold) & ~hidden
            if len(np.unique(labels[learnt])) < 2:
                continue
            weights = self._weights(documents[learnt])
            # Of the misheard copies, enough to widen the calibration but not to set it.
            tested = ~learnt & (~corpus.copies[documents] | (documents % 8 == 0))
            evidence = corpus.evidence(weights, self._floor, documents[tested])
            yield HeldOut(evidence, np.where(hidden, UNSEEN, labels)[tested])
            held += int(((folds == fold) & (labels >= 0) & ~corpus.copies[documents]).sum())
            if held >= _ENOUGH_HELD_OUT:
                return


def _columns(
    examples: Sequence[Example], topics: list[str], base: TopicModel | None
) -> tuple[str, ...]:
    for name, count in Counter(example.id for example in examples).most_common(1):
        if count > 1:
            raise InputError(f"two examples have the id {name!r}; ids must differ")
    if not topics:
        raise InputError("there are no examples to learn from")
    old = base.header.columns if base else ()
    for topic, count in Counter(topics).items():
        if count < 2 and topic not in (*old, OTHER):
            raise InputError(
                f"topic {topic!r} has only one example; each needs at least two, and five is better"
            )
    columns = sorted({*old, *topics}, key=lambda topic: (topic == OTHER, topic))
    if len(columns) < 2:
        raise InputError(
            f"every example has the topic {columns[0]!r}; add a second topic, or examples of `other`"
        )
    if len(columns) > MAX_TOPICS:
        raise LimitError(f"there are {len(columns)} topics; a model holds at most {MAX_TOPICS}")
    return tuple(columns)


def _sounds(example: Example) -> list[Sounds]:
    if example.transcripts is None and example.text is not None:
        speak = load_lexicon().text_syllables  # several times faster than building transcripts
        return [tuple(speak(line)) for line in text_lines(example.text)]
    return [tuple(s.phones for s in said.syllables) for said in example.utterances()]


def _small_talk(
    speech: list[list[Sounds]], topics: list[str], base: TopicModel | None
) -> tuple[Sounds, ...]:
    """The neutral words, less those of a topic, such as `goodbye`, that is mostly made of them."""
    spoken = {tuple(load_lexicon().text_syllables(word)) for word in neutral.WORDS.split()}
    words = set(base.header.small_talk) if base else spoken - {()}
    covers = neutral.SmallTalk(words).covers
    hidden: dict[str, list[Sounds]] = {}
    for said, topic in zip(speech, topics, strict=True):
        if topic != OTHER and all(map(covers, said)):
            hidden.setdefault(topic, []).append(tuple(chain(*said)))
    totals = Counter(topics)
    needed = {
        syllable
        for topic, examples in hidden.items()
        if 3 * len(examples) >= totals[topic]
        for syllable in chain(*examples)
    }
    return tuple(sorted(word for word in words if not needed.issuperset(word)))
