"""Any number of hours of conversation for the index: real text, with simulated errors."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sylbus.phonetics import spoken_words, transcript_from_text
from sylbus.search.columns import COLUMN, HEADER, to_columns
from sylbus.search.costs import GAP, GRADES, OPINIONS, load_costs

SOURCES = ("topics/switchboard-40", "text/meetings", "topics/dstc11-calls", "topics/banking77")
WORDS_AN_HOUR = 10_000
WRONG_WORDS = 0.15  # of which half the phones are wrong
GRADE_SHARES = ((0.02, 0.06, 0.17, 0.75), (0.35, 0.3, 0.2, 0.15))  # of right and wrong words
_CHUNK = 20_000  # lines


class Corpus:
    """The sources' lines, repeated as often as needed with fresh errors each time."""

    def __init__(self, data: Path, cache: Path) -> None:
        path = cache / f"{'+'.join(Path(source).name for source in SOURCES)}.npz"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            np.savez(path, **_read(data))
        stored = np.load(path)
        self.vocabulary: list[str] = stored["vocabulary"].tolist()  # "" starts a line
        self.tokens = stored["tokens"]
        self._columns, self._sizes = stored["columns"], stored["sizes"]
        self._firsts = np.cumsum(self._sizes) - self._sizes
        self._lines = np.append(np.flatnonzero(self.tokens == 0), len(self.tokens))

    def words(self, line: int) -> list[str]:
        first, last = self._lines[line : line + 2]
        return [self.vocabulary[token] for token in self.tokens[first + 1 : last]]

    def __len__(self) -> int:
        return len(self._lines) - 1

    def blobs(self, hours: float) -> Iterator[bytes]:
        """What `encode` would give for each line, had a recognizer heard it."""
        random, words, line = np.random.default_rng(0), hours * WORDS_AN_HOUR, 0
        while words > 0:
            lines = self._lines[line : line + _CHUNK + 1]
            spoken = lines - lines[0] - np.arange(len(lines))
            lines = lines[: np.searchsorted(spoken, words) + 1]
            words -= spoken[len(lines) - 1]
            line = (line + len(lines) - 1) % len(self)
            columns = self._hear(self.tokens[lines[0] : lines[-1]], random)
            starts = np.flatnonzero(columns["code"] == 0) * COLUMN.itemsize
            joined, ends = columns.tobytes(), [*starts[1:].tolist(), None]
            yield from (joined[a:b] for a, b in zip(starts.tolist(), ends, strict=True))

    def _hear(self, tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
        sizes = self._sizes[tokens]
        token = np.repeat(np.arange(len(tokens)), sizes)
        source = np.arange(len(token)) + (self._firsts[tokens] - np.cumsum(sizes) + sizes)[token]
        inserted = (random.random(len(token)) < 0.03) & (tokens[token] > 0)
        extra = np.repeat(inserted, 1 + inserted)
        extra[np.cumsum(1 + inserted) - 1] = False
        token, source = np.repeat(token, 1 + inserted), np.repeat(source, 1 + inserted)
        columns = self._columns.view(np.uint64)[source].view(COLUMN)
        speech = tokens[token] > 0
        said = np.where(extra | ~speech, GAP, ((columns["code"] >> 2) - 1) // (OPINIONS * GRADES))

        wrong = random.random(len(tokens)) < WRONG_WORDS
        grades = [random.choice(GRADES, len(tokens), p=shares) for shares in GRADE_SHARES]
        grade = np.where(wrong, grades[1], grades[0])[token]
        slips = wrong[token] & (random.random(len(token)) < 0.5) & ~extra
        first = np.where(slips, _confuse(said, load_costs().words, 1.0, random), said)
        second = _confuse(said, load_costs().sounds, np.where(extra, 1.0, 0.2), random)
        code = (1 + (first * OPINIONS + second) * GRADES + grade) * 4 + (columns["code"] & 3)
        columns["code"] = code * speech
        other = random.integers(1, 255, len(tokens))[token]
        columns["word"] = np.where(wrong[token] & speech, other, columns["word"])
        position = np.arange(len(token))
        columns["start"] = 8 * (position - np.maximum.accumulate(position * ~speech))
        return columns[~speech | (first != GAP) | (second != GAP)]


def _confuse(
    said: np.ndarray, costs: np.ndarray, rate: float | np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Replaces a share of the phones by others, drawn from the learned confusions."""
    errors = np.exp(-costs) * (1 - np.eye(len(costs)))
    shares = np.cumsum(errors / errors.sum(axis=1, keepdims=True), axis=1)
    draws = np.array([np.searchsorted(row, (np.arange(1000) + 0.5) / 1000) for row in shares])
    heard = draws[said, random.integers(1000, size=len(said))]
    return np.where(random.random(len(said)) < rate, heard, said)


def _read(data: Path) -> dict[str, np.ndarray]:
    ids, tokens = {"": 0}, []
    for source in SOURCES:
        with gzip.open(data / f"{source}.jsonl.gz", "rt") as file:
            for line in (line for row in file for line in json.loads(row)["text"].splitlines()):
                if words := spoken_words(line):
                    tokens += [ids.setdefault(word, len(ids)) for word in ("", *words)]
    columns = [to_columns(transcript_from_text(word)) for word in ids]
    columns[0] = np.frombuffer(HEADER, COLUMN)
    return {
        "vocabulary": np.array(list(ids)),
        "tokens": np.array(tokens, np.int32),
        "columns": np.concatenate(columns),
        "sizes": np.array([len(word) for word in columns]),
    }
