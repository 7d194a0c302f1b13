"""Model files: ARPA, gzipped or not, and a compact form of plain arrays that loads much faster."""

import gzip
import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError, LimitError
from sylbus.ngram.arpa import read_arpa, write_arpa
from sylbus.ngram.model import Integers, Level, NgramModel
from sylbus.ngram.vocabulary import SPECIALS

_VERSION = 1
MAX_BYTES = 1 << 30  # unpacked: about 30 million n-grams of ARPA


def save_model(model: NgramModel, path: Path) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")  # never leave half a model
    try:
        with partial.open("wb") as file:
            if path.suffix.lower() == ".npz":
                np.savez_compressed(file, allow_pickle=False, **_arrays(model))
            elif path.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
                    packed.writelines(map(str.encode, write_arpa(model)))
            else:
                file.writelines(map(str.encode, write_arpa(model)))
        partial.replace(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    finally:
        partial.unlink(missing_ok=True)


def load_model(path: Path | str) -> NgramModel:
    try:
        with open(path, "rb") as file:
            magic = file.peek(2)[:2]
            if magic == b"PK":
                return _checked(_read_arrays(file))
            stream = gzip.GzipFile(fileobj=file) if magic == b"\x1f\x8b" else file
            data = stream.read(MAX_BYTES + 1)
            _check_size(len(data))
            return _checked(read_arpa(data))
    except (ValueError, TypeError, KeyError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not an n-gram model that Sylbus can read: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"an n-gram model may take {MAX_BYTES >> 20} MB, unpacked; prune this one")


def _narrow(values: Integers) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def _arrays(model: NgramModel) -> dict[str, NDArray[Any]]:
    header = {"version": _VERSION, "order": model.order, "vocabulary": model.vocabulary}
    arrays: dict[str, NDArray[Any]] = {"header": np.frombuffer(json.dumps(header).encode(), "u1")}
    for k, level in enumerate(model.levels):
        context, token = np.divmod(level.keys, len(model.vocabulary))
        arrays[f"children{k}"], arrays[f"token{k}"] = _narrow(np.bincount(context)), _narrow(token)
        arrays[f"logp{k}"], arrays[f"backoff{k}"] = level.logp, level.backoff
    return arrays


def _read_arrays(file: BinaryIO) -> NgramModel:
    with np.load(file, allow_pickle=False) as arrays:
        _check_size(sum(member.file_size for member in arrays.zip.infolist()))
        header = json.loads(arrays["header"].tobytes())
        if header["version"] > _VERSION:
            raise ValueError(f"it has format {header['version']}; upgrade Sylbus to read it")
        vocabulary, levels = tuple(header["vocabulary"]), []
        for k in range(header["order"]):
            children, token = arrays[f"children{k}"].astype(np.int64), arrays[f"token{k}"]
            if children.sum() != len(token):
                raise ValueError("its arrays do not fit together")
            keys = np.repeat(np.arange(len(children)) * len(vocabulary), children)
            keys += token
            levels.append(Level(keys, arrays[f"logp{k}"], arrays[f"backoff{k}"]))
    return NgramModel(vocabulary, tuple(levels))


def _checked(model: NgramModel) -> NgramModel:
    """Compiled searches index with these arrays and do not check bounds."""
    size, contexts = len(model.vocabulary), 1
    if model.vocabulary[:3] != SPECIALS or not model.levels or len(model.levels[0].keys) != size:
        raise ValueError("its unigrams do not match its vocabulary")
    for level in model.levels:
        ordered = (np.diff(level.keys, prepend=-1, append=contexts * size) > 0).all()
        if not (ordered and level.keys.shape == level.logp.shape == level.backoff.shape):
            raise ValueError("its arrays do not fit together")
        if not ((level.logp <= 1e-4).all() and np.isfinite(level.backoff).all()):
            raise ValueError("it holds a value that is not a log10 probability")
        contexts = len(level.keys)
    return model
