"""Watch phrases: how many are found, how many alarms are false, and what 1,000 phrases cost."""

import random
import time
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.search_corpus import Corpus
from benchmarks.search_speech import Decoded, arguments, development, is_content
from sylbus.phonetics import load_lexicon, spoken_words
from sylbus.search import Watchlist, parse_query
from sylbus.search.columns import COLUMN
from sylbus.search.spotter import Spotter


def phrases_in(documents: Iterable[Decoded]) -> list[str]:
    """Up to three words, of three syllables or more, that start and end with a content word."""
    runs = {
        " ".join(words)
        for document in documents
        for first in range(len(document.said))
        for words in (document.said[first : first + count] for count in (1, 2, 3))
        if is_content(words[0]) and is_content(words[-1])
    }
    return sorted(run for run in runs if len(load_lexicon().text_syllables(run)) >= 3)


def says(words: Sequence[str], phrase: str) -> bool:
    return f" {phrase} " in f" {' '.join(words)} "


def measure(title: str, phrases: Sequence[str], documents: Sequence[Decoded]) -> None:
    watchlist = Watchlist({phrase: phrase for phrase in phrases})
    said = found = exact = false = 0
    for document in documents:
        known = document.said or spoken_words(" and ".join(document.phrases))
        true = {phrase for phrase in phrases if says(known, phrase)}
        fired = [match.rule for match in watchlist.matches(document.heard)]
        said, found = said + len(true), found + len(true.intersection(fired))
        exact += sum(says([w.text for w in document.heard.words], phrase) for phrase in true)
        false += sum(phrase not in true for phrase in fired)
    hours = sum(document.seconds for document in documents) / 3600
    share = f"{found / said:.1%} of {said} found (exact words {exact / said:.1%}); " if said else ""
    print(
        f"{title}: {len(phrases)} phrases; {share}{false} false alarms in {hours * 60:.0f} minutes,"
        f" {false / len(phrases) / hours * 10:.2f} a phrase in 10 hours"
    )


def false_alarms(
    phrases: Sequence[str], corpus: Corpus, hours: float, min_score: float | None = None
) -> list[tuple[int, float]]:
    """(phrase, score) of each match in a line that does not hold the phrase's very words."""
    spotter = Spotter([parse_query(phrase) for phrase in phrases], [min_score] * len(phrases))
    return [
        (phrase, score)
        for line, blob in enumerate(corpus.blobs(hours))
        for *_, phrase, score in spotter.spot(np.frombuffer(bytearray(blob), COLUMN), 0, {})
        if not says(corpus.words(line), phrases[phrase])
    ]


def time_phrases(phrases: Sequence[str], documents: Sequence[Decoded], title: str) -> None:
    watchlist = Watchlist(dict(enumerate(phrases)))
    times, state, now = [], b"", 0.0
    for document in [*documents] * 3:
        transcript, now = document.heard.shifted(now), now + document.seconds
        start = time.perf_counter()
        _, state = watchlist.follow(transcript, state)
        times.append(1000 * (time.perf_counter() - start))
    mean, slow = np.mean(times[len(documents) :]), np.percentile(times[len(documents) :], 95)
    print(
        f"{len(phrases)} phrases, {title}: {mean:.2f} ms an utterance, 95th percentile {slow:.2f}"
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    args = parser.parse_args()
    read, calls = development(args, "librispeech"), development(args, "calls")
    phrases = phrases_in(read + calls)
    if args.only != "speed":
        measure("LibriSpeech and calls", phrases, read + calls)
        orders = development(args, "orders")
        slots = {" ".join(spoken_words(p)) for order in orders for p in order.phrases}
        slots = sorted(p for p in slots if len(load_lexicon().text_syllables(p)) >= 3)
        measure("Drink orders, their own phrases", slots, orders)
        measure("Drink orders, the first set's phrases", phrases, orders)
        alarms = false_alarms(phrases, Corpus(args.data, args.cache), 10)
        counts = np.bincount([phrase for phrase, _ in alarms], minlength=len(phrases))
        print(
            f"10 hours of Switchboard's text with simulated errors: {counts.mean():.2f} false "
            f"alarms a phrase; {np.mean(counts == 0):.0%} of phrases have none, the worst "
            f"({phrases[counts.argmax()]!r}) has {counts.max()}"
        )
    if args.only != "accuracy":
        names = random.Random(0).sample(sorted(load_lexicon()), 2000)
        thousand = [*phrases, *map(" ".join, zip(names[::2], names[1::2], strict=True))][:1000]
        time_phrases(thousand, calls, "calls")
        time_phrases(thousand, read, "long read sentences")


if __name__ == "__main__":
    main()
