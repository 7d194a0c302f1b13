"""Search on 100 and 1,000 hours of text with simulated errors, beside a full scan by RapidFuzz."""

import random
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from rapidfuzz import fuzz, process

from benchmarks.search_corpus import Corpus
from benchmarks.search_speech import arguments, is_content
from sylbus.phonetics import load_lexicon
from sylbus.search import Index, Query, parse_query, warm_up
from sylbus.search.columns import COLUMN, phone_ids
from sylbus.search.costs import GAP, GRADES, OPINIONS


def queries(corpus: Corpus, count: int, seed: int) -> dict[str, list[Query]]:
    choose = random.Random(seed)
    lines = (corpus.words(choose.randrange(len(corpus))) for _ in range(100 * count))
    lines = [words for words in lines if len(words) > 6 and is_content(words[3])][:count]
    absent = sorted(set(load_lexicon()) - set(corpus.vocabulary))
    kinds = {
        "common word": [words[3] for words in lines],
        "rare word": choose.sample(list(filter(is_content, corpus.vocabulary)), count),
        "phrase": [" ".join(words[2 : choose.randint(4, 7)]) for words in lines],
        "absent name": choose.sample(absent, count),
    }
    return {kind: [parse_query(text) for text in texts] for kind, texts in kinds.items()}


def store(corpus: Corpus, hours: int, cache: Path) -> sqlite3.Connection:
    database = sqlite3.connect(cache / f"{hours}-hours.sqlite")
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        with database:
            database.execute("BEGIN")
            database.execute("CREATE TABLE utterances (id INTEGER PRIMARY KEY, call, sounds)")
            rows = ((n, n // 100, blob) for n, blob in enumerate(corpus.blobs(hours)))
            database.executemany("INSERT INTO utterances VALUES (?, ?, ?)", rows)
    return database


def phone_strings(database: sqlite3.Connection) -> list[str]:
    """Only the words' phones, a character each: RapidFuzz gets half of what the index searches."""
    strings = []
    cursor = database.execute("SELECT sounds FROM utterances")
    while rows := cursor.fetchmany(50_000):
        code = np.frombuffer(b"".join(blob for (blob,) in rows), COLUMN)["code"]
        phones = np.where(code > 0, ((code >> 2) - 1) // (OPINIONS * GRADES), 100)
        strings += phones[phones != GAP].astype(np.uint8).tobytes().decode().split(chr(100))[1:]
    return strings


def milliseconds(work: Callable[..., object], *args: object, **options: object) -> float:
    start = time.perf_counter()
    work(*args, **options)
    return 1000 * (time.perf_counter() - start)


def recall(index: Index, query: Query) -> tuple[int, int]:
    """How many of the exact top ten's scores the index reaches, and how many there are."""
    exact = index.search(query, 10, exact=True)
    return sum(hit.score >= exact[-1].score for hit in index.search(query, 10)), len(exact)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=50, help="of each of four kinds")
    parser.add_argument("--exact", type=int, default=50, help="of each kind, checked for recall")
    parser.add_argument("--scans", type=int, default=3, help="of each kind, given to RapidFuzz")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    corpus = Corpus(args.data, args.cache)
    database = store(corpus, args.hours, args.cache)
    kinds = queries(corpus, args.queries, args.seed)
    del corpus
    warm_up()

    index = Index()
    load = milliseconds(index.extend, database.execute("SELECT * FROM utterances")) / 1000
    times = {k: [milliseconds(index.search, q, 10) for q in qs] for k, qs in kinds.items()}
    memory = psutil.Process().memory_info().rss / 1e6
    print(f"{args.hours} hours, {len(index):,} utterances: loaded in {load:.1f} s")
    print(f"The whole process holds {memory:.0f} MB")
    found = {k: [recall(index, q) for q in qs[: args.exact]] for k, qs in kinds.items()}
    for results in (times, found):
        results["all"] = [value for values in results.values() for value in values]
    for kind, taken in times.items():
        median, slow, most = np.percentile(taken, [50, 95, 100])
        got, wanted = np.sum([(0, 0), *found[kind]], axis=0)
        print(
            f"{kind:12} median {median:5.1f} ms, 95th percentile {slow:5.1f}, most {most:5.1f}; "
            f"{got} of the {wanted} in the exact top tens"
        )

    if args.scans:
        strings, ours, theirs = phone_strings(database), [], []
        for query in (query for qs in kinds.values() for query in qs[: args.scans]):
            phones = bytes(phone_ids(" ".join(query.syllables))).decode()
            options = {"scorer": fuzz.partial_ratio, "limit": 10, "score_cutoff": 50}
            # Unpadded, a short utterance inside the query would count as a perfect hit.
            padded = [string.ljust(len(phones), "~") for string in strings]
            theirs.append(milliseconds(process.extract, phones, padded, **options))
            ours.append(milliseconds(index.search, query, 10))
        print(
            f"On {len(ours)} queries RapidFuzz takes {np.mean(theirs):.0f} ms and the index "
            f"{np.mean(ours):.1f} ms: {sum(theirs) / sum(ours):.0f} times faster"
        )


if __name__ == "__main__":
    main()
