"""The shipped CMUdict, searched as the sorted text it is stored as: a dict would take 40 MB."""

import gzip
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from sylbus.phonetics.syllabifier import DATA

_BLOCK = 1024  # bytes between the entries of the index


class Dictionary:
    """Lines of a word and its pronunciations, tab-separated, with a newline before and after."""

    def __init__(self, lines: bytes) -> None:
        self._lines = lines
        self._starts = [lines.rfind(b"\n", 0, at) for at in range(1, len(lines), _BLOCK)]
        self._keys = [lines[start : lines.find(b"\t", start) + 1] for start in self._starts]
        self._starts.append(len(lines))

    def get(self, word: str) -> list[str]:
        """Each pronunciation, as "K AA R"; none if the word is not listed."""
        key = f"\n{word}\t".encode(errors="replace")
        block = bisect_right(self._keys, key)
        at = self._lines.find(key, self._starts[block - 1], self._starts[block])
        if at < 0:
            return []
        return self._lines[at + len(key) : self._lines.find(b"\n", at + 1)].decode().split("\t")

    def __iter__(self) -> Iterator[str]:
        return (line.partition("\t")[0] for line in self._lines.decode().strip().split("\n"))


@cache
def cmudict() -> Dictionary:
    return Dictionary(gzip.decompress((DATA / "cmudict.tsv.gz").read_bytes()))
