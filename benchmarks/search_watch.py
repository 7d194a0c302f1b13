"""Watch phrases: how many are found, how many alarms are false, and what 1,000 phrases cost."""

import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.search_corpus import Corpus
from benchmarks.search_speech import Decoded, arguments, development, is_content
from sylbus.phonetics import load_lexicon, spoken_words
from sylbus.search import Watchlist, parse_query
from sylbus.search.columns import COLUMN
from sylbus.search.spotter import Spotter


def phrases_in(documents: Iterable[Decoded], longest: int = 3) -> list[str]:
    """Runs of words, of three syllables or more, that start and end with a content word."""
    runs = {
        " ".join(words)
        for document in documents
        for first in range(len(document.said))
        for words in (document.said[first : first + 1 + more] for more in range(longest))
        if is_content(words[0]) and is_content(words[-1])
    }
    return sorted(run for run in runs if len(load_lexicon().text_syllables(run)) >= 3)


def says(words: Sequence[str], phrase: str) -> bool:
    return f" {phrase} " in f" {' '.join(words)} "


def near_misses(documents: Sequence[Decoded]) -> list[list[str]]:
    """For each document, runs of three to five of its words with one short word changed.

    The word is dropped, or has another put before it, or gives way to a common one, or to one that
    is a phone away.
    """
    lexicon, dice = load_lexicon(), random.Random(0)
    counts = Counter(word for document in documents for word in document.said)
    short = [word for word, _ in counts.most_common() if len(lexicon.syllables(word)) == 1]
    sounds = {word: lexicon.phones(word) for word in short}
    alike = {
        a: [b for b in short if Levenshtein.distance(sounds[a], sounds[b]) == 1] for a in short
    }

    def changed(said: list[str]) -> Iterator[str]:
        for first in range(len(said) - 2):
            words = said[first : first + dice.randint(3, 5)]
            if places := [at for at, word in enumerate(words) if word in sounds]:
                at, other = dice.choice(places), dice.choice(short[:200])
                similar = dice.choice(alike[words[at]] or [other])
                words[at : at + 1] = dice.choice([[], [other, words[at]], [other], [similar]])
                if not says(said, " ".join(words)):
                    yield " ".join(words)

    return [sorted(set(changed(document.said))) for document in documents]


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


def false_alarms(phrases: Sequence[str], corpus: Corpus, hours: float) -> list[int]:
    """The phrase of each match in a line that does not hold its very words."""
    spotter = Spotter([parse_query(phrase) for phrase in phrases], [None] * len(phrases))
    return [
        phrase
        for line, blob in enumerate(corpus.blobs(hours))
        for _, _, phrase, _ in spotter.spot(np.frombuffer(bytearray(blob), COLUMN), 0, {})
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
        near = near_misses(read + calls)
        fired = sum(
            len({match.rule for match in Watchlist(dict(enumerate(own))).matches(document.heard)})
            for own, document in zip(near, read + calls, strict=True)
        )
        total = sum(map(len, near))
        print(f"{total} phrases a short word away from what was said: {fired / total:.1%} fire")
        orders = development(args, "orders")
        slots = {" ".join(spoken_words(p)) for order in orders for p in order.phrases}
        slots = sorted(p for p in slots if len(load_lexicon().text_syllables(p)) >= 3)
        measure("Drink orders, their own phrases", slots, orders)
        measure("Drink orders, the first set's phrases", phrases, orders)
        alarms = false_alarms(phrases, Corpus(args.data, args.cache), 10)
        counts = np.bincount(alarms, minlength=len(phrases))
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
