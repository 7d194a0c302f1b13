"""Measures models on examples they have not seen, by the path that a live call takes."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np

from sylbus.errors import InputError
from sylbus.phonetics import Lexicon
from sylbus.progress import track
from sylbus.topics.examples import OTHER, Example, span
from sylbus.topics.labels import Examples, as_examples, held_back, topic_of
from sylbus.topics.model import TopicModel
from sylbus.topics.options import Options
from sylbus.topics.report import WORDS_HEARD, Guess, Outcome, Report
from sylbus.topics.training import Trainer, assign_folds, train
from sylbus.transcript import Transcript

_SYLLABLES_PER_WORD = 1.3  # in conversation; for recognizers that give no words


def evaluate(
    examples: Examples,
    options: Options | None = None,
    *,
    folds: int | None = None,
    base: TopicModel | None = None,
    lexicon: Lexicon | None = None,
) -> Report:
    """On the examples' own test split if they have one and `folds` is not given; else 5 folds."""
    examples = as_examples(examples, base)
    if folds is None and (tested := held_back(examples)):
        model = train(examples, options, base=base, lexicon=lexicon)
        return replace(evaluate_model(model, tested, lexicon=lexicon), method="the given split")
    trainer = Trainer(examples, options, base, lexicon)
    folds = min(5 if folds is None else folds, int(trainer.groups.max()) + 1)
    if folds < 2:
        raise InputError("evaluation needs two or more folds, and two or more groups of examples")
    assigned = assign_folds(trainer.labels, trainer.groups, folds)
    outcomes = []
    for fold in track(range(folds), "Evaluating"):
        model = trainer.fit(np.flatnonzero(assigned != fold))
        tested = list(compress(examples, assigned == fold))
        outcomes += [follow(model, example, lexicon) for example in tested]
    return Report(outcomes, f"{folds} grouped folds")


def evaluate_model(
    model: TopicModel, examples: Examples, *, lexicon: Lexicon | None = None
) -> Report:
    """For an example of a topic that the model lacks, the right answer is `other`."""
    examples = as_examples(examples, model)
    if not examples:
        raise InputError("there are no examples to test on")
    outcomes = [follow(model, example, lexicon) for example in track(examples, "Scoring")]
    known = set(model.topics)
    outcomes = [o if o.topic in known else replace(o, topic=OTHER) for o in outcomes]
    return Report(outcomes, f"model {model.version}")


def compare(model: TopicModel, examples: Examples, folds: int = 5) -> tuple[Report, Report]:
    """How the model does on the examples, and how it does once taught by others of them."""
    examples = as_examples(examples, model)
    before = [follow(model, example) for example in examples]
    after = evaluate(examples, folds=folds, base=model)
    return Report(before, f"model {model.version}", strict=True), replace(after, strict=True)


def follow(model: TopicModel, example: Example, lexicon: Lexicon | None = None) -> Outcome:
    """The model's guesses as an example is heard, utterance by utterance."""
    belief = model.belief()
    marks = list(WORDS_HEARD)
    guesses = []
    heard = 0.0
    for transcript in example.utterances(lexicon):
        words = len(transcript.words) or len(transcript.syllables) / _SYLLABLES_PER_WORD
        while marks and heard + words > marks[0]:
            opening = _opening(transcript, marks.pop(0) - heard)
            partial = model.belief(belief.to_bytes())
            partial.add(0, *span(opening), model.score(opening))
            guesses.append(_guess(partial.posteriors().items()))
        belief.add(0, *span(transcript), model.score(transcript))
        heard += words
    guesses.append(_guess(belief.posteriors().items()))
    return Outcome(example.id, topic_of(example), tuple(guesses))


def _opening(transcript: Transcript, words: float) -> Transcript:
    if not transcript.words:
        return Transcript(syllables=transcript.syllables[: round(words * _SYLLABLES_PER_WORD)])
    return Transcript(syllables=tuple(s for s in transcript.syllables if (s.word or 0) < words))


def _guess(posteriors: Iterable[tuple[str, float]]) -> Guess:
    *named, other = posteriors
    return Guess(*max(named, key=lambda entry: entry[1]), other[1])
