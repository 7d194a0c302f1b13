"""The ARPA text format. Spaces within a token, as in a syllable, are written as underscores."""

import io
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sylbus.ngram.model import NEVER, Integers, Level, NgramModel, sort_order
from sylbus.ngram.vocabulary import SPECIALS

_HEADING = re.compile(rb"\n[ \t]*\\(data|end|\d+-grams)[\\:]")
_DECLARED = re.compile(rb"ngram\s+\d+\s*=\s*(\d+)")
_CHUNK = 1 << 16  # lines written, or bytes read, at a time: small enough to stay in cache


def write_arpa(model: NgramModel) -> Iterator[str]:
    names = np.array([re.sub(r"\s", "_", token) for token in model.vocabulary], object)
    if len(set(names) - {""}) < len(names):
        raise ValueError("a token is empty, or two differ only in spaces and underscores")
    yield "\\data\\\n"
    yield from (f"ngram {k}={len(level.keys)}\n" for k, level in enumerate(model.levels, 1))
    for k, level in enumerate(model.levels):
        yield f"\n\\{k + 1}-grams:\n"
        ngrams = model.ngrams(k)
        numbers = [level.logp, level.backoff][: 2 if k + 1 < model.order else 1]
        line = "%.6f\t" + " ".join(["%s"] * (k + 1)) + "\t%.6f" * (len(numbers) - 1) + "\n"
        for start in range(0, len(ngrams), _CHUNK):
            rows = slice(start, start + _CHUNK)
            logp, *backoff = (column[rows].astype(object) for column in numbers)
            cells = np.column_stack([logp, names[ngrams[rows]], *backoff])
            yield line * len(cells) % tuple(cells.ravel().tolist())
    yield "\n\\end\\\n"


def read_arpa(data: bytes) -> NgramModel:
    """Raises ValueError with the cause."""
    _, *parts = _HEADING.split(b"\n" + data.removeprefix(b"\xef\xbb\xbf"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    declared = [int(count) for count in _DECLARED.findall(sections.get(b"data", b""))]
    if not declared:
        raise ValueError("it has no \\data\\ section")
    if b"end" not in sections:
        raise ValueError("it is cut short before \\end\\")

    ids = {token.encode(): i for i, token in enumerate(SPECIALS)}
    levels: list[Level] = []
    for n, count in enumerate(declared, 1):
        rows, logp, backoff = _read_section(sections.pop(b"%d-grams" % n, b""), n, ids)
        if len(rows) != count:
            raise ValueError(f"it declares {count} {n}-grams but has {len(rows)}")
        if n == 1:  # special tokens are optional in a file
            absent = np.setdiff1d(np.arange(len(SPECIALS)), rows)
            rows = np.append(rows, absent)[:, None]
            logp = np.append(logp, np.full(len(absent), NEVER, np.float32))
            backoff = np.append(backoff, np.zeros(len(absent), np.float32))
        keys = rows[:, 0]
        for k in range(1, n):
            context = levels[k - 1].find(keys)
            if (context < 0).any():
                raise ValueError(f"the context of a {n}-gram is not among the {k}-grams")
            keys = context * len(ids) + rows[:, k]
        order = sort_order(keys)
        if not np.diff(keys[order]).all():
            raise ValueError(f"a {n}-gram is listed twice")
        levels.append(Level(keys[order], np.maximum(logp[order], NEVER), backoff[order]))
    return NgramModel(tuple(token.decode().replace("_", " ") for token in ids), tuple(levels))


def _read_section(
    section: bytes, n: int, ids: dict[bytes, int]
) -> tuple[Integers, NDArray[np.float32], NDArray[np.float32]]:
    """Token ids, probabilities and back-offs. Unigrams are added to `ids`."""
    if n == 1 or b"<UNK>" not in ids:
        section = section.replace(b"<UNK>", b"<unk>") if b"<unk>" not in section else section
    rows, logps, backoffs = [], [], []
    stream = io.BytesIO(section + b"\n")
    while lines := stream.readlines(_CHUNK):
        widths = np.fromiter(map(len, map(bytes.split, lines)), np.int64)
        if len(odd := np.flatnonzero((widths != 0) & (widths != n + 1) & (widths != n + 2))):
            raise ValueError(f"{lines[odd[0]].decode()[:80].strip()!r} is not a {n}-gram's line")
        widths = widths[widths > 0]
        starts = np.cumsum(widths) - widths
        fields = np.fromiter(b"".join(lines).split(), object)
        tokens = fields[starts[:, None] + np.arange(1, n + 1)].ravel().tolist()
        for token in tokens if n == 1 else ():
            ids.setdefault(token, len(ids))
        try:
            rows.append(np.fromiter(map(ids.__getitem__, tokens), np.int64).reshape(-1, n))
        except KeyError as error:
            raise ValueError(f"{error.args[0].decode()!r} is not among the 1-grams") from None
        logps.append(fields[starts].astype(np.float32))
        backoffs.append(np.zeros(len(starts), np.float32))
        backoffs[-1][widths == n + 2] = fields[starts[widths == n + 2] + n + 1]
    return np.concatenate(rows), np.concatenate(logps), np.maximum(np.concatenate(backoffs), NEVER)
