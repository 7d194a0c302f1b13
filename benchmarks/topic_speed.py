"""How fast topics are scored and trained, beside a TF-IDF support vector machine.

python -m benchmarks.topic_speed --data DIR [scoring] [training]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.topics import read, svm
from sylbus.topics import Options, TopicModel, starter_model, train
from sylbus.transcript import Transcript


def microseconds(work: Callable[[object], object], items: Sequence[object]) -> float:
    """For each item, in the best of three passes."""
    passes = []
    for _ in range(3):
        began = time.perf_counter()
        for item in items:
            work(item)
        passes.append(time.perf_counter() - began)
    return 1e6 * min(passes) / len(items)


def time_model(title: str, model: TopicModel, utterances: list[Transcript]) -> float:
    belief = model.belief()
    evidence = [model.score(utterance) for utterance in utterances]
    score = microseconds(model.score, utterances)
    add = microseconds(lambda heard: belief.add(0, 0, 1, heard), evidence)
    views = microseconds(lambda _: (belief.posteriors(), belief.now()), evidence)
    print(
        f"{title}: score {score:.0f} us, add {add:.0f} us, both views {views:.0f} us; "
        f"state {len(belief.to_bytes())} B a channel, model {len(model.to_bytes()) / 1e6:.1f} MB"
    )
    return score


def scoring(data: Path) -> None:
    queries = [e for e in read(data, "clinc150") if e.topic != "other"]
    topics = set(sorted({example.topic for example in queries})[:100])
    learnt = [e for e in queries if e.topic in topics and e.split == "train"][::5]
    tested = [e for e in queries if e.topic in topics and e.split == "test"][::6]
    utterances = [utterance for example in tested for utterance in example.utterances()]
    joined = [" ".join(example.text for example in tested[at::125]) for at in range(125)]
    long = [next(replace(tested[0], text=text).utterances()) for text in joined]
    model = train(learnt)
    ours = time_model("100 topics", model, utterances)
    time_model("100 topics, utterances four times as long", model, long)
    time_model("100 topics, bigram models", train(learnt, Options("ngram")), utterances)
    time_model("The starter model", starter_model(), utterances)
    peer = svm(learnt, 2)
    theirs = microseconds(lambda example: peer.decision_function([example.text]), tested[:200])
    print(f"SVM on 100 topics: {theirs:.0f} us, {theirs / ours:.1f} times as long")


def training(data: Path) -> None:
    """The whole command, start-up included."""
    for source in (data / "topics" / "switchboard-40.jsonl.gz", Path("examples/topics.yaml")):
        with tempfile.TemporaryDirectory() as folder:
            command = ["-m", "sylbus", "train", source, "-o", Path(folder, "model"), "--json"]
            began = time.perf_counter()
            child = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE)
            topics = json.load(child.stdout)["topics"]
            megabytes = os.wait4(child.pid, 0)[2].ru_maxrss >> 10
            seconds = time.perf_counter() - began
        print(f"{source.name}, {len(topics) - 1} topics: {seconds:.1f} s, {megabytes} MB")


def main() -> None:
    tests = {test.__name__: test for test in (training, scoring)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("tests", nargs="*", metavar="TEST", help=f"any of: {', '.join(tests)}")
    arguments = parser.parse_args()
    for name in arguments.tests or tests:
        tests[name](arguments.data)


if __name__ == "__main__":
    main()
