"""Remakes the shipped dictionary and the syllabifier's clusters from CMUdict.

    python -m recipes.lexicon.dictionary cmudict.dict

The input is the file of that name from github.com/cmusphinx/cmudict (BSD licence).
"""

import argparse
import gzip
import json
import re
from pathlib import Path

from sylbus.phonetics.syllabifier import DATA, VOWELS, Syllabifier


def read_cmudict(path: Path) -> dict[str, list[str]]:
    """Each word's pronunciations, without stress, in CMUdict's order."""
    words: dict[str, list[str]] = {}
    for line in path.read_text().splitlines():
        word, _, phones = line.partition(" #")[0].partition(" ")
        variants = words.setdefault(re.sub(r"\(\d+\)$", "", word), [])
        if (bare := re.sub(r"\d", "", phones)) not in variants:
            variants.append(bare)
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmudict", type=Path)
    words = read_cmudict(parser.parse_args().cmudict)

    lines = sorted("\t".join([word, *variants]) for word, variants in words.items())
    packed = gzip.compress("\n".join(["", *lines, ""]).encode(), mtime=0)
    (DATA / "cmudict.tsv.gz").write_bytes(packed)

    learned = Syllabifier.learn((p.split() for v in words.values() for p in v), VOWELS)
    clusters = {"onsets": sorted(learned.onsets), "codas": sorted(learned.codas)}
    (DATA / "clusters.json").write_text(json.dumps(clusters) + "\n")
    print(f"{len(words)} words, {len(learned.onsets)} onsets, {len(learned.codas)} codas")


if __name__ == "__main__":
    main()
