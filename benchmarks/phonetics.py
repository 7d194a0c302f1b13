"""Syllable breaks against the reference lexicon, letter-to-sound on unseen words, and speed.

python -m benchmarks.phonetics --data DIR
"""

import argparse
import gzip
import json
import re
import time
from itertools import accumulate
from pathlib import Path

from recipes.lexicon.letter_to_sound import held_out, plain_words
from sylbus.phonetics import Lexicon, syllabify
from sylbus.phonetics.dictionary import cmudict
from sylbus.phonetics.guesser import guesser


def syllable_agreement(data: Path) -> tuple[float, float]:
    """The shares of the reference's whole entries, and of its breaks, that are matched."""

    def breaks(syllables: tuple[str, ...]) -> set[int]:
        return set(accumulate(len(syllable.split()) for syllable in syllables[:-1]))

    with gzip.open(data / "lexicon/cmudict-syllabified.txt.gz", "rt", encoding="latin-1") as file:
        lines = [line for line in file if line.strip() and not line.startswith("##")]
    same = matched = total = 0
    for line in lines:
        reference = tuple(map(str.strip, re.sub(r"\d", "", line.split(None, 1)[1]).split("-")))
        ours = syllabify(" ".join(reference).split())
        same += ours == reference
        matched += len(breaks(ours) & breaks(reference))
        total += len(reference) - 1
    return same / len(lines), matched / total


def guess_accuracy(step: int = 1) -> tuple[float, float]:
    """Of whole words and of phones, against the nearest listed pronunciation."""
    from rapidfuzz.distance import Levenshtein

    nearest = []
    for word in list(filter(held_out, plain_words()))[::step]:
        guess, listed = guesser()(word), map(str.split, cmudict().get(word))
        nearest.append(min((Levenshtein.distance(guess, p), len(p)) for p in listed))
    errors, lengths = zip(*nearest, strict=True)
    return errors.count(0) / len(errors), 1 - sum(errors) / sum(lengths)


def text_lines(path: Path) -> list[str]:
    with gzip.open(path, "rt") as file:
        return [line for row in file for line in json.loads(row)["text"].splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data

    began = time.process_time()
    Lexicon()
    print(f"dictionary loaded in {1000 * (time.process_time() - began):.0f} ms")
    for name in ("text/meetings", "topics/banking77", "topics/switchboard-40"):
        lines = text_lines(data / f"{name}.jsonl.gz")
        lexicon, began = Lexicon(), time.process_time()
        for line in lines:
            lexicon.text_syllables(line)
        seconds, words = time.process_time() - began, sum(len(line.split()) for line in lines)
        print(f"{name}: {words} words to syllables, {words / seconds:,.0f} a second")
    print("syllable breaks: {:.1%} of entries, {:.1%} of breaks".format(*syllable_agreement(data)))
    words = list(filter(held_out, plain_words()))
    began = time.process_time()
    for word in words[:1000]:
        guesser()(word)
    print(f"letter-to-sound: {time.process_time() - began:.2f} ms a word")
    print("{} unseen words: {:.1%} right, {:.1%} of phones".format(len(words), *guess_accuracy()))


if __name__ == "__main__":
    main()
