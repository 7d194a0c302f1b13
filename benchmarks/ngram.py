"""The n-gram toolkit beside KenLM, on syllables of the meetings corpus.

    python -m benchmarks.ngram --data DIR [--lmplz PROGRAM]

Needs the `kenlm` package. Its trainer, lmplz, is a separate program built from its source.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import kenlm

from benchmarks.phonetics import text_lines
from sylbus.ngram import SMOOTHINGS, load_model, tokenize, train

T = TypeVar("T")


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(label: str, work: Callable[[], T]) -> T:
    began = cpu_seconds()
    result = work()
    print(f"{label:<44}{cpu_seconds() - began:6.3f} s", flush=True)
    return result


def compare(sentences: list[list[str]], folder: Path, lmplz: str | None) -> None:
    cut = len(sentences) * 9 // 10
    seen, unseen = sentences[:cut], sentences[cut:]
    print(f"trigrams from {sum(map(len, seen)):,} syllables; CPU time")
    for smoothing in reversed(SMOOTHINGS):
        model = timed(f"train, {smoothing}", partial(train, seen, 3, smoothing))
        print(f"  perplexity on the last tenth: {model.perplexity(unseen).perplexity:.2f}")
    arpa, compact = folder / "model.arpa", folder / "model.npz"
    timed(f"write {sum(len(x.keys) for x in model.levels):,} n-grams", partial(model.save, arpa))
    model.save(compact)
    lines = [" ".join(token.replace(" ", "_") for token in sentence) for sentence in sentences]
    if lmplz:
        command = [lmplz, "-o", "3", "-S", "200M", "-T", str(folder), "--arpa", str(folder / "k")]
        text = "\n".join([*lines[:cut], ""]).encode()
        run = partial(subprocess.run, command, input=text, check=True, capture_output=True)
        timed("KenLM: train and write", run)
        print(f"  perplexity: {load_model(folder / 'k').perplexity(unseen).perplexity:.2f}")

    timed("load .npz", partial(load_model, compact))
    timed("load ARPA", partial(load_model, arpa))
    quiet = kenlm.Config()
    quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    peer = timed("KenLM: load ARPA", partial(kenlm.Model, str(arpa), quiet))
    ids = timed("tokens to ids", partial(model.index.encode, sentences))
    ours = timed(f"score {len(ids):,} ids", lambda: model.score_ids(ids).sum())
    theirs = timed("KenLM: score the same text", lambda: sum(map(peer.score, lines)))
    print(f"  log10 probability: {ours:.1f}, KenLM {theirs:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--lmplz")
    arguments = parser.parse_args()
    lines = text_lines(arguments.data / "text/meetings.jsonl.gz")
    with tempfile.TemporaryDirectory() as folder:
        compare(list(filter(None, map(tokenize, lines))), Path(folder), arguments.lmplz)


if __name__ == "__main__":
    main()
