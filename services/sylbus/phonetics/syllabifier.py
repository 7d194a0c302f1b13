"""Ouellet and Dumouchel's syllabifier: cut between vowels where coda and onset cost least."""
# ruff: noqa: SIM905 (word lists read best as text)

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

DATA = Path(__file__).parent / "data"
VOWELS = frozenset("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW".split())
PHONES = tuple(
    sorted([*VOWELS, *"B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split()])
)

_LONGEST_CLUSTER = 3
_GOOD_ONSET, _GOOD_CODA, _BAD_ONSET, _BAD_CODA = 0, 1, 4, 5  # cost of each consonant
# The share of a dictionary's words that makes a cluster good. In CMUdict it falls between the
# rarest common English onset (S P L) and those of foreign names (G Y, T S).
_OFTEN = 1 / 4000


@dataclass(frozen=True)
class Syllabifier:
    vowels: frozenset[str]
    onsets: frozenset[str]  # as "S T R"
    codas: frozenset[str]

    @classmethod
    def learn(cls, words: Iterable[Sequence[str]], vowels: frozenset[str]) -> "Syllabifier":
        """A cluster is a good onset if it often begins a word, a good coda if it often ends one."""
        onsets: Counter[tuple[str, ...]] = Counter()
        codas: Counter[tuple[str, ...]] = Counter()
        for phones in words:
            if nuclei := [i for i, phone in enumerate(phones) if phone in vowels]:
                onsets[tuple(phones[: nuclei[0]])] += 1
                codas[tuple(phones[nuclei[-1] + 1 :])] += 1

        def good(counts: Counter[tuple[str, ...]]) -> frozenset[str]:
            often = counts.total() * _OFTEN
            return frozenset(
                " ".join(cluster)
                for cluster, count in counts.items()
                if count >= often and 0 < len(cluster) <= _LONGEST_CLUSTER
            )

        return cls(vowels, good(onsets), good(codas))

    def __call__(self, phones: Sequence[str]) -> tuple[str, ...]:
        """A word without a vowel, as "hmm", is one syllable."""
        if not phones:
            return ()
        nuclei = [i for i, phone in enumerate(phones) if phone in self.vowels]
        cuts = [a + 1 + self._coda_length(phones[a + 1 : b]) for a, b in pairwise(nuclei)]
        return tuple(" ".join(phones[a:b]) for a, b in pairwise([0, *cuts, len(phones)]))

    def _coda_length(self, cluster: Sequence[str]) -> int:
        if not cluster or " ".join(cluster) in self.onsets:
            return 0

        def cost(cut: int) -> int:
            coda = _GOOD_CODA if " ".join(cluster[:cut]) in self.codas else _BAD_CODA
            onset = _GOOD_ONSET if " ".join(cluster[cut:]) in self.onsets else _BAD_ONSET
            return cut * coda + (len(cluster) - cut) * onset

        return min(range(len(cluster) + 1), key=cost)


@cache
def english_syllabifier() -> Syllabifier:
    clusters = json.loads((DATA / "clusters.json").read_text())
    return Syllabifier(VOWELS, frozenset(clusters["onsets"]), frozenset(clusters["codas"]))


def syllabify(phones: Sequence[str]) -> tuple[str, ...]:
    """ARPAbet phones without stress, as syllables: K AE N S AH L gives "K AE N", "S AH L"."""
    return english_syllabifier()(phones)
