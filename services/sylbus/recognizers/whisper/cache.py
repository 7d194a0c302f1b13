"""Converts each checkpoint once, however many processes ask for it at the same moment."""

import hashlib
import re
import shutil
from pathlib import Path

from sylbus.errors import InputError, UnavailableError
from sylbus.paths import cache_dir
from sylbus.recognizers.whisper.model import Model

DEFAULT_CHECKPOINT = "openai/whisper-base"
FORMAT = 4  # part of the folder's name, so releases with different formats share a cache


def load_model(checkpoint: str) -> Model:
    source = Path(checkpoint).expanduser()
    folder = source.resolve() if checkpoint and source.is_dir() else None
    identity = checkpoint
    if folder:  # a retrained model is a new model
        files = sorted(
            path for path in folder.iterdir() if path.suffix in (".json", ".safetensors")
        )
        identity = str(
            [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        )
    label = re.sub(r"[^\w-]", "-", source.name)[:60]
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    target = cache_dir() / "whisper" / f"{label}-{digest}-v{FORMAT}"
    if (model := _open(target)) is not None:
        return model
    try:
        return _convert(checkpoint, folder, target)
    except OSError as error:
        raise UnavailableError(
            f"cannot write to the cache {target.parent}: {error.strerror}; set SYLBUS_CACHE_DIR"
        ) from error


def _open(folder: Path) -> Model | None:
    """The converted model, unless it is missing or cut short."""
    try:
        model = Model(folder)
        model[list(model.facts["arrays"])[-1]]
    except (OSError, ValueError, TypeError):
        return None
    return model


def _convert(checkpoint: str, folder: Path | None, target: Path) -> Model:
    from filelock import FileLock
    from safetensors import SafetensorError

    from sylbus.recognizers.whisper.checkpoint import Checkpoint, download
    from sylbus.recognizers.whisper.convert import convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if (model := _open(target)) is not None:
            return model
        partial = target.with_suffix(".partial")
        for stale in (partial, target):
            shutil.rmtree(stale, ignore_errors=True)
        partial.mkdir()
        try:
            convert(Checkpoint(folder or download(checkpoint)), partial)
            partial.rename(target)
        except (FileNotFoundError, KeyError, ValueError, SafetensorError) as error:
            raise InputError(f"{checkpoint} is not a whole Whisper checkpoint: {error}") from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return Model(target)
