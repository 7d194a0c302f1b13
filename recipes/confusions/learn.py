"""Learns the costs of search from the recognizer's errors on training speech.

    python -m recipes.confusions.learn --data DIR

It counts phone confusions, then fits the weights that rank the right utterance first, then those
that decide whether a watch phrase fires.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import speech
from benchmarks.search_accuracy import is_missed, wanted
from benchmarks.search_speech import Decoded, arguments, decoded, noisy_line, rare_names
from recipes.confusions.prior import error_shares
from recipes.confusions.watch import WATCH, fit_verdict
from recipes.syllable.text import HELD_OUT
from sylbus.phonetics import load_lexicon
from sylbus.search import Index, encode, parse_query
from sylbus.search.columns import phone_ids, to_columns
from sylbus.search.costs import GAP, SHIPPED, UNIT, VERSION, Costs, load_costs
from sylbus.search.distance import align
from sylbus.search.matcher import match_each, to_pattern
from sylbus.transcript import Transcript

# Decibels below the speech, in turn: these readers are easier than callers.
NOISE = (40, 20, 14, 10)
SMOOTHING = 12  # errors of each phone that are shared out by the prior
RIVALS = 40  # utterances that the right one is ranked against
# Where the fit starts: weights for both opinions together, then for each alone.
BOTH = {"words_0": 0.25, "words_1": 0.5, "words_2": 0.8, "words_3": 1.1, "sounds": 0.6}
BOTH |= {"prior": 0.5, "scale": 0.7, "other_word": 0.2, "skip": 0.4}
BOTH |= {"delete": 4.0, "delete_phone": 0.3}
BOTH |= {"start_syllable": 2.0, "start_phone": 3.0, "end_syllable": 2.0, "end_phone": 2.5}
WORDS = {"words_alone": 1.3}
SOUNDS = {"sounds_alone": 0.7, "sounds_grade": 0.1}


def training_speech(data: Path) -> list[speech.Clip]:
    """The speakers that the phone head did not learn from."""
    folder = data / "speech" / "train"
    entries = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    clips = []
    for n, entry in enumerate(entry for entry in entries if entry["speaker"] in HELD_OUT):
        samples = soundfile.read(folder / entry["audio"], dtype="float32")[0]
        clips.append(speech.Clip(noisy_line(samples, NOISE[n % len(NOISE)], n), entry["text"], {}))
    return clips


def count(documents: Sequence[Decoded], field: str) -> tuple[np.ndarray, np.ndarray]:
    """-ln P(heard | said) and -ln P(said), from alignments under the last round's costs."""
    pairs = [
        [np.array((*phone_ids(" ".join(syllables)), GAP)) for syllables in (said, heard)]
        for document in documents
        for said in [load_lexicon().text_syllables(" ".join(document.said))]
        for heard in [[syllable.phones for syllable in getattr(document.heard, field)]]
    ]
    same = np.eye(GAP + 1)
    costs = -np.log(0.2 * error_shares() + 0.8 * same)
    for _ in range(3):
        counts = SMOOTHING * (error_shares() + 4 * same)
        for said, heard in pairs:
            indexes = align(costs, said[:-1], heard[:-1])
            np.add.at(counts, (said[indexes[:, 0]], heard[indexes[:, 1]]), 1)
        totals = counts.sum(axis=1)
        counts[GAP, GAP] = totals[:GAP].sum()  # the chances to insert that were not taken
        costs = -np.log(counts / counts.sum(axis=1, keepdims=True))
    return costs, -np.log(totals / totals.sum())


def fit(
    costs: Costs,
    names: Sequence[str],
    documents: Sequence[Decoded],
    transcripts: Sequence[Transcript],
    words: Sequence[tuple[str, int]],
) -> Costs:
    """Coordinate descent on the chance that the right utterance is picked among its rivals."""
    parts = [to_columns(transcript) for transcript in transcripts]
    columns, bounds = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
    index = Index(costs)
    index.extend((n, n, encode(transcript)) for n, transcript in enumerate(transcripts))
    patterns = [to_pattern(parse_query(word), costs) for word, _ in words]
    rows, owners, first = [], [], 0
    for query, ((word, right), pattern) in enumerate(zip(words, patterns, strict=True)):
        hits = index.search(word, RIVALS, 0)
        for n in [right, *(hit.id for hit in hits if word not in documents[hit.id].said)]:
            rows.append((first, first + len(pattern), bounds[n], bounds[n + 1], 60 * UNIT))
            owners.append(query)
        first += len(pattern)
    jobs, joined = np.array(rows), np.concatenate(patterns)
    rights = np.searchsorted(owners, np.arange(len(words)))

    def loss(trial: Costs) -> float:
        joined[:, 3] = trial.deletions[joined[:, 0]]
        found = match_each(columns, jobs, joined, trial.table, trial.edges)
        odds = np.full(len(jobs), np.exp(-60))
        odds[found[:, 0]] = np.exp(-found[:, 1] / UNIT)
        # The floor keeps words that nothing could find from steering the fit.
        return -np.log(odds[rights] / np.bincount(owners, odds) + 0.005).mean()

    best = loss(costs)
    for step in (1.3, 1.3, 1.15):
        for name in names:
            for factor in (step, 1 / step):
                trial = replace(costs, weights=costs.weights | {name: costs.weights[name] * factor})
                if (value := loss(trial)) < best - 2e-4:
                    best, costs = value, trial
                    break
        print(f"loss {best:.4f}")
    return costs


def ship(costs: Costs) -> None:
    """Aligning and simulating use the shipped file, so each step writes it for the next."""
    fields = {"version": VERSION, "weights": {k: round(v, 3) for k, v in costs.weights.items()}}
    fields |= {
        name: getattr(costs, name).round(2).tolist() for name in ("prior", "words", "sounds")
    }
    SHIPPED.write_text(json.dumps(fields).replace("], ", "],\n").replace("}, ", "},\n") + "\n")
    load_costs.cache_clear()


def main() -> None:
    args = arguments(__doc__).parse_args()
    real = decoded(args.cache, "training", lambda: training_speech(args.data))
    documents = real + decoded(args.cache, "training-names", lambda: rare_names(160, half=1))
    (words, _), (sounds, prior) = count(documents, "syllables"), count(documents, "alternative")
    costs = Costs(words, sounds, prior, BOTH | WORDS | SOUNDS | WATCH)
    ship(costs)

    queries = wanted(documents, len(real))
    queries = [q for i, q in enumerate(queries) if is_missed(q[0], documents[q[1]]) or i % 3 == 0]
    heard = [document.heard for document in documents]
    for names, transcripts in (
        (BOTH, heard),
        (WORDS, [replace(t, alternative=()) for t in heard]),
        (SOUNDS, [Transcript(syllables=t.alternative) for t in heard]),
    ):
        costs = fit(costs, list(names), documents, transcripts, queries)
    ship(costs)
    ship(fit_verdict(load_costs(), real, documents[len(real) :]))


if __name__ == "__main__":
    main()
