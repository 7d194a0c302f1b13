"""The two tables of Schrumpf, Larson and Eickeler, remade, and the default search beside them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.search_speech import FRAMES, Decoded, arguments, development, is_content
from sylbus.phonetics import spoken_words
from sylbus.search import Index, encode, parse_query
from sylbus.search.costs import load_costs
from sylbus.search.reference import ReferenceSearch
from sylbus.transcript import Transcript

Search = Callable[[str], Sequence[int]]  # from a word to a list of documents
Wanted = tuple[str, int]  # a word, and a document in which it was said
SCORES = (0.7, 0.65, 0.6)
_FRAME_WORDS = set(spoken_words(" ".join(FRAMES)))


def wanted(documents: Sequence[Decoded], names_from: int) -> list[Wanted]:
    """Every content word of each document; of the synthetic ones, only the name."""
    return [
        (word, n)
        for n, document in enumerate(documents)
        for word in dict.fromkeys(document.said)
        if is_content(word) and (n < names_from or word not in _FRAME_WORDS)
    ]


def is_missed(word: str, document: Decoded) -> bool:
    return all(word != heard.text for heard in document.heard.words)


def methods(documents: Sequence[Decoded]) -> Iterable[tuple[str, Search]]:
    heard = [document.heard for document in documents]
    yield "exact words", lambda w: [n for n, d in enumerate(documents) if not is_missed(w, d)]
    for name, syllables, confusions in (
        ("words split into syllables", [t.syllables for t in heard], load_costs().words),
        ("syllable recognizer", [t.alternative for t in heard], load_costs().sounds),
    ):
        reference = ReferenceSearch([[s.phones for s in d] for d in syllables], confusions)
        scores = cache(lambda w, r=reference: np.array(r.scores(parse_query(w).syllables)))
        for score in SCORES:
            yield f"paper, {name}, {score}", lambda w, f=scores, s=score: np.flatnonzero(f(w) >= s)
        yield f"paper, {name}, best 5", lambda w, f=scores: np.argsort(-f(w), kind="stable")[:5]
    for name, transcripts in (
        ("words only", [replace(t, alternative=()) for t in heard]),
        ("syllables only", [Transcript(syllables=t.alternative) for t in heard]),
        ("all", heard),
    ):
        index = Index()
        index.extend((n, n, encode(transcript)) for n, transcript in enumerate(transcripts))
        yield f"default, {name}, at most 5", lambda w, i=index: [h.id for h in i.search(w, 5)]
    yield "default, all, best 5", lambda w: [hit.id for hit in index.search(w, 5, 0)]


def report(title: str, documents: Sequence[Decoded], queries: Sequence[Wanted]) -> None:
    missed = np.array([is_missed(word, documents[n]) for word, n in queries])
    print(f"\n{title}: {len(documents)} documents, {len(queries)} words, {missed.sum()} missed")
    print(f"{'':48}   all  list  missed  list")
    for name, search in methods(documents):
        lists = [search(word) for word, _ in queries]
        found = np.array([n in hits for (_, n), hits in zip(queries, lists, strict=True)])
        lengths = np.array([len(hits) for hits in lists])
        print(
            f"{name:48}{found.mean():6.1%}{lengths.mean():6.1f}"
            f"{found[missed].mean():8.1%}{lengths[missed].mean():6.1f}"
        )


def main() -> None:
    args = arguments(__doc__).parse_args()
    real = development(args, "librispeech") + development(args, "calls")
    report("Real speech", real, wanted(real, len(real)))
    documents = real + development(args, "names")
    names = [query for query in wanted(documents, len(real)) if query[1] >= len(real)]
    report("Rare names in synthetic speech", documents, names)


if __name__ == "__main__":
    main()
