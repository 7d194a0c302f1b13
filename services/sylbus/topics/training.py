"""From labelled examples to a calibrated model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from sylbus.errors import InputError
from sylbus.phonetics import Lexicon, load_lexicon
from sylbus.progress import track
from sylbus.topics import documents as prepare
from sylbus.topics.calibration import Calibration
from sylbus.topics.corpus import Corpus, Indexes
from sylbus.topics.documents import Document
from sylbus.topics.examples import OTHER, Example
from sylbus.topics.fitting import UNSEEN, HeldOut, fit_calibration
from sylbus.topics.generative import fit_ngrams
from sylbus.topics.labels import Examples, as_examples, learnable, topic_columns, topic_of
from sylbus.topics.linear import fit_linear
from sylbus.topics.model import TopicModel
from sylbus.topics.options import Options
from sylbus.topics.storage import Header
from sylbus.topics.weights import Weights

_LONGEST_PHRASE = 60  # syllables; where most examples are longer, they are calls
_PHRASE_FLOOR = 0.2  # see above_floor; the examples themselves are trained to reach 1
_CALL_REPEATS = 0.1
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # examples; more folds would only take longer


def train(
    examples: Examples,
    options: Options | None = None,
    *,
    base: TopicModel | None = None,
    lexicon: Lexicon | None = None,
    background: Sequence[str] = (),
) -> TopicModel:
    """A model of the examples' topics, or `base` with what the examples add to it.

    Examples whose `split` is for testing are left out. `background` is more speech that belongs
    to no topic and should move no posterior.
    """
    examples = learnable(as_examples(examples, base))
    return Trainer(examples, options, base, lexicon, background).fit()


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
        options: Options | None = None,
        base: TopicModel | None = None,
        lexicon: Lexicon | None = None,
        background: Sequence[str] = (),
    ) -> None:
        self._options = options = options or Options()
        if base and (base.header.scorer, options.scorer) != ("linear", "linear"):
            raise InputError("only the linear scorer can continue from a model")
        if base and options.unit != "both" and options.grams(False) != base.header.grams:
            raise InputError("a model that is added to keeps its n-grams; give no unit or order")
        self._base = base
        self._columns = topic_columns(examples, base)
        column = {topic: at for at, topic in enumerate(self._columns)}
        self.labels = np.array([column[topic_of(example)] for example in examples])
        # The same text twice is one group, or a fold could be tested on what it was taught.
        names = [(bool(e.group), e.group or e.text or e.id) for e in examples]
        numbers = {name: at for at, name in enumerate(dict.fromkeys(names))}
        self.groups = np.array([numbers[name] for name in names])

        lexicon = lexicon or load_lexicon()
        own = [
            Document(said, int(self.labels[at]), at)
            for at, example in enumerate(track(examples, "Reading examples"))
            for said in prepare.versions(example, options.source, lexicon)
        ]
        if base:
            self._phrases, grams = base.header.floor > 0, base.header.grams
        else:
            self._phrases = median(sum(map(len, d.utterances)) for d in own) <= _LONGEST_PHRASE
            grams = options.grams(self._phrases)
        self._floor = _PHRASE_FLOOR if self._phrases and options.scorer == "linear" else 0.0
        self._repeats = _CALL_REPEATS if options.scorer == "linear" and not self._phrases else 1.0
        self._small_talk = prepare.small_talk_words(
            [document for document in own if self._columns[document.label] != OTHER],
            base.header.small_talk if base else None,
        )
        documents: Iterable[Document] = prepare.without_numbers(own)
        documents = [*documents, *prepare.neutral_documents(background)]
        if self._floor:  # whole calls repeat themselves enough to outlast recognition errors
            documents = prepare.with_misheard(documents)
        documents = list(prepare.without_small_talk(documents, self._small_talk))
        heard = {self._columns[d.label] for d in documents if d.source >= 0 and not d.copy}
        if silent := set(self._columns) - heard - set(base.topics if base else [OTHER]):
            raise InputError(f"no speech was found in the examples of topic {min(silent)!r}")
        self._corpus = Corpus(documents, len(self._columns), grams, self._repeats)

    def fit(
        self, chosen: Indexes | None = None, calibration: Calibration | None = None
    ) -> TopicModel:
        """A model of the examples at those positions, or of them all.

        Most of the time goes to fitting a calibration, unless one is given.
        """
        chosen = np.arange(len(self.labels)) if chosen is None else chosen
        corpus, columns = self._corpus, self._columns
        documents = np.flatnonzero(np.isin(corpus.sources, chosen) | (corpus.sources < 0))
        counts = np.bincount(self.labels[chosen], minlength=len(columns))
        if self._base:  # a few new examples could not measure the old topics again
            old = self._base.about["examples"]
            counts += [old.get(topic, 0) for topic in columns]
            calibration = self._base.header.calibration
        if not calibration:
            other = columns.index(OTHER) if OTHER in columns else None
            folds = list(self._held_out(documents))
            calibration = fit_calibration(folds, self._phrases, other, len(chosen))
        header = Header(
            self._options.scorer,
            columns,
            tuple(counts.tolist()),
            corpus.grams,
            self._floor,
            self._repeats,
            self._small_talk,
            calibration,
        )
        return TopicModel(header, self._weights(documents))

    def _weights(self, documents: Indexes) -> Weights:
        if self._options.scorer == "ngram":
            return fit_ngrams(self._corpus, documents, self._phrases)
        return fit_linear(self._corpus, documents, self._phrases, self._base_weights())

    def _base_weights(self) -> Weights | None:
        if not self._base:
            return None
        old = self._base.weights
        steps = np.zeros((len(old.keys), len(self._columns)), np.int8)
        steps[:, [self._columns.index(topic) for topic in self._base.header.columns]] = old.steps
        return replace(old, steps=steps)

    def _held_out(self, documents: Indexes) -> Iterator[HeldOut]:
        """Each fold also hides a few whole topics, to learn what an unknown one looks like."""
        corpus = self._corpus
        labels, groups = corpus.labels[documents], corpus.sources[documents]
        real = ~corpus.copies[documents]
        if len(np.unique(self.groups[groups[labels >= 0]])) >= _FOLDS:
            groups[labels >= 0] = self.groups[groups[labels >= 0]]
        folds = assign_folds(labels, groups, _FOLDS)
        named = len(self._columns) - (OTHER in self._columns)
        held = 0
        for fold in track(range(_FOLDS), "Calibrating"):
            hidden = np.isin(labels, range(fold, named, _FOLDS) if named > 2 else ())
            learnt = (folds != fold) & ~hidden
            # Of the misheard copies, enough to widen the calibration but not to set it.
            tested = ~learnt & (real | (documents % 8 == 0))
            if (labels[learnt] >= 0).any():
                weights = self._weights(documents[learnt])
                evidence = corpus.evidence(weights, self._floor, documents[tested])
                yield HeldOut(evidence, np.where(hidden, UNSEEN, labels)[tested])
            held += int(((folds == fold) & (labels >= 0) & real).sum())
            if held >= _ENOUGH_HELD_OUT:
                return
