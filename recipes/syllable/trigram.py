"""Step 5: the syllable trigram, whose vocabulary is the lexicon."""

import argparse
from pathlib import Path

from recipes.syllable.text import HELD_OUT, QUERIES, meetings, queries, records
from sylbus.ngram import build_vocabulary, train
from sylbus.phonetics import load_lexicon

VOCABULARY = 10_000


def sentences(data: Path) -> list[list[str]]:
    """Talk, callers' queries and read speech, then each dictionary word for its own syllables."""
    lexicon = load_lexicon()
    speech = list(records(data / "speech" / "train" / "manifest.jsonl"))
    held_out = {row["text"] for row in speech if row["speaker"] in HELD_OUT}
    lines = meetings(data) + sorted({row["text"] for row in speech} - held_out)
    lines += [line for name in QUERIES for line in queries(data, name)]
    spoken = [syllables for line in lines if (syllables := lexicon.text_syllables(line))]
    return spoken + [list(lexicon.syllables(word)) for word in lexicon]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("target", type=Path)
    args = parser.parse_args()
    text = sentences(args.data)
    train(text, 3, "kneser-ney", vocabulary=build_vocabulary(text, VOCABULARY)).save(args.target)


if __name__ == "__main__":
    main()
