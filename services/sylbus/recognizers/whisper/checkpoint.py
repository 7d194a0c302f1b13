"""Finds a Whisper checkpoint, in a folder or on the Hugging Face hub, and reads it."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sylbus.errors import InputError, NotFoundError, UnavailableError

_FILES = ["config.json", "tokenizer.json", "vocab.json", "added_tokens.json"]
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]
_HUB_SECONDS = 10


def download(name: str) -> Path:
    """The checkpoint's folder in the hub's cache."""
    import huggingface_hub as hub
    from huggingface_hub import errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        if not sys.stderr.isatty():
            disable_progress_bars()
        # One request without retries, so that an unreachable hub is reported at once.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=_HUB_SECONDS)
        return Path(hub.snapshot_download(name, allow_patterns=_FILES + _WEIGHTS))
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.EntryNotFoundError):
        raise NotFoundError(f"{name} is neither a folder nor a model on the hub") from None
    except Exception as error:  # the hub's client raises its HTTP library's errors, too
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _weight_files(Path(config).parent):
            return Path(config).parent
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UnavailableError(
            f"cannot download {name} from {hub.constants.ENDPOINT} ({reason}); "
            "check the network, or use whisper:FOLDER"
        ) from error


class Checkpoint:
    """A folder in the format of the Transformers library, with safetensors weights."""

    def __init__(self, folder: Path) -> None:
        import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
        from safetensors import safe_open

        self.folder = folder
        self.config: dict[str, Any] = self._json("config.json")
        if not isinstance(self.config, dict) or self.config.get("model_type") != "whisper":
            raise InputError(f"{folder} is not a Whisper checkpoint in the Transformers format")
        files: list[Any] = [safe_open(path, "np") for path in _weight_files(folder)]
        if not files:
            raise InputError(f"{folder} has no model.safetensors; pickled weights are not read")
        self._files = {key: file for file in files for key in file.keys()}  # noqa: SIM118

    def __contains__(self, name: str) -> bool:
        return name in self._files or f"model.{name}" in self._files

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        name = name if name in self._files else f"model.{name}"
        return np.asarray(self._files[name].get_tensor(name), np.float32)

    def tokens(self) -> tuple[list[bytes], dict[str, int]]:
        """The bytes of each text token, and the ids of the special tokens that follow them."""
        if (self.folder / "tokenizer.json").exists():
            tokenizer = self._json("tokenizer.json")
            added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
            ids = tokenizer["model"]["vocab"] | added
        else:
            ids = self._json("vocab.json") | self._json("added_tokens.json")
        # Byte-level BPE writes printable bytes as themselves and numbers the rest from U+0100.
        printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
        others = dict(enumerate((byte for byte in range(256) if byte not in printable), 256))
        names, end = sorted(ids, key=ids.__getitem__), ids["<|endoftext|>"]
        text = [name.translate(others).encode("latin-1") for name in names[:end]]
        return text, {name[2:-2]: ids[name] for name in names[end:] if not name[2].isdigit()}

    def _json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())


def _weight_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in _WEIGHTS for path in folder.glob(pattern))
