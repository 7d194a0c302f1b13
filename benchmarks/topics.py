"""Topic accuracy and calibration on public text, beside TF-IDF support vector machines.

python -m benchmarks.topics --data DIR [TEST...]

Every Sylbus figure comes from `TopicModel.score` and `Belief`, one utterance at a time.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean, median

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

from sylbus.topics import (
    OTHER,
    Example,
    Options,
    Report,
    TopicModel,
    evaluate,
    evaluate_model,
    read_examples,
    span,
    train,
)
from sylbus.topics.evaluation import follow
from sylbus.topics.labels import held_back, learnable
from sylbus.topics.report import WHOLE, WORDS_HEARD
from sylbus.topics.training import Trainer, assign_folds

STAGES = {"20 words": WORDS_HEARD.index(20), "50 words": WORDS_HEARD.index(50), "all": WHOLE}


def read(data: Path, name: str) -> list[Example]:
    return read_examples(data / "topics" / f"{name}.jsonl.gz")


def show(title: str, report: Report, stages: Sequence[str] = tuple(STAGES)) -> None:
    figures = (
        f"{name} {report.accuracy_at(STAGES[name]):.1%} (ECE {report.ece_at(STAGES[name]):.3f})"
        for name in stages
    )
    with_other = report.summary()["accuracy_with_other"]
    print(f"{title}: {', '.join(figures)}; {with_other:.1%} where `other` may win", flush=True)


def svm(examples: Sequence[Example], order: int = 1) -> Pipeline:
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, order))
    texts, topics = [e.text for e in examples], [e.topic for e in examples]
    return make_pipeline(words, LinearSVC(random_state=0)).fit(texts, topics)


def svm_right(model: Pipeline, examples: Sequence[Example], words: int | None = None) -> list[bool]:
    answers = model.predict([" ".join(e.text.split()[:words]) for e in examples])
    return [answer == e.topic for answer, e in zip(answers.tolist(), examples, strict=True)]


def folded(examples: list[Example], folds: int) -> list[tuple[TopicModel, list, list]]:
    """Each fold's model, with what it learnt from and what it did not; as `evaluate` folds them."""
    trainer = Trainer(examples)
    assigned = assign_folds(trainer.labels, trainer.groups, folds)
    parts = [(np.flatnonzero(assigned != k), np.flatnonzero(assigned == k)) for k in range(folds)]
    return [
        (trainer.fit(learnt), [examples[at] for at in learnt], [examples[at] for at in tested])
        for learnt, tested in parts
    ]


def switchboard(title: str, folds: list[tuple[TopicModel, list, list]]) -> list[Pipeline]:
    show(title, Report([follow(model, e) for model, _, tested in folds for e in tested], title))
    peers = [svm(learnt) for _, learnt, _ in folds]
    first, whole = (
        mean(r for p, fold in zip(peers, folds, strict=True) for r in svm_right(p, fold[2], words))
        for words in (50, None)
    )
    print(f"  SVM on words: 50 words {first:.1%}, all {whole:.1%}", flush=True)
    return peers


def ten(data: Path) -> None:
    examples = read(data, "switchboard-10")
    folds = folded(examples, 10)
    peers = switchboard("Switchboard, 10 topics", folds)
    topics = {example.topic for example in examples}
    strangers = [e for e in read(data, "switchboard-40") if e.topic not in topics]
    ours, theirs = ([], []), ([], [])  # how sure each is of a known topic: known sides, the others
    rejected: tuple[list[bool], list[bool]] = [], []
    for number, ((model, _, tested), peer) in enumerate(zip(folds, peers, strict=True)):
        for side, part in enumerate((tested, strangers[number :: len(folds)])):
            beliefs = [model.identify(example.utterances()) for example in part]
            ours[side].extend(-posteriors[OTHER] for posteriors in beliefs)
            rejected[side].extend(max(p, key=p.get) == OTHER for p in beliefs)
            theirs[side].extend(peer.decision_function([e.text for e in part]).max(axis=1))
    print(
        f"Thirty unknown topics: {mean(rejected[1]):.1%} called other, "
        f"with {1 - mean(rejected[0]):.1%} of known sides kept"
    )
    for name, (known, unknown) in (("Sylbus", ours), ("SVM", theirs)):
        caught = np.mean(np.array(unknown) < np.quantile(known, 0.05))
        print(f"  {name}, with a threshold set to keep 95%: {caught:.1%}")
    joined(folds)


def joined(folds: list[tuple[TopicModel, list, list]]) -> None:
    """Each side, followed by a side on another topic."""
    chance = random.Random(0)
    delays, steady = [], []
    for model, _, tested in folds:
        evidence = {e.id: [(span(t), model.score(t)) for t in e.utterances()] for e in tested}
        for first in tested:
            second = chance.choice([e for e in tested if e.topic != first.topic])
            belief, leaders = model.belief(), []
            for (start, end), heard in evidence[first.id] + evidence[second.id]:
                belief.add(0, start, end, heard)
                now = belief.now()
                leaders.append(max(now, key=now.get))
            after = leaders[len(evidence[first.id]) :]
            delays.append(after.index(second.topic) + 1 if second.topic in after else np.inf)
            steady += [leader == second.topic for leader in after[10:]]
    print(
        f"Two sides joined: `now` switches after a median of {median(delays):g} utterances, "
        f"and names the second topic in {mean(steady):.1%} of updates after the tenth"
    )


def paper(data: Path) -> None:
    report = evaluate(read(data, "switchboard-10"), Options("ngram"), folds=10)
    show("Switchboard, 10 topics, syllable bigram models", report)


def forty(data: Path) -> None:
    switchboard("Switchboard, 40 topics", folded(read(data, "switchboard-40"), 5))


def banking(data: Path) -> None:
    examples = read(data, "banking77")
    learnt, tested = learnable(examples), held_back(examples)
    by_topic: dict[str | None, list[Example]] = {}
    for example in learnt:
        by_topic.setdefault(example.topic, []).append(example)
    sets = {"all examples": learnt}
    for seed in range(3):
        draw = random.Random(seed).sample
        sets[f"10 a topic, draw {seed}"] = [e for own in by_topic.values() for e in draw(own, 10)]
    for name, chosen in sets.items():
        show(f"Banking77, {name}", evaluate_model(train(chosen), tested), ["all"])
        print(f"  SVM on words and word pairs: {mean(svm_right(svm(chosen, 2), tested)):.1%}")


def main() -> None:
    tests: dict[str, Callable[[Path], None]] = {t.__name__: t for t in (paper, ten, forty, banking)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("tests", nargs="*", metavar="TEST", help=f"any of: {', '.join(tests)}")
    arguments = parser.parse_args()
    for name in arguments.tests or tests:
        tests[name](arguments.data)


if __name__ == "__main__":
    main()
