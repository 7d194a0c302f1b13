"""Finds a Vosk model: a folder, or an official one by name, downloaded once."""

import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from filelock import FileLock

from sylbus.errors import InputError, LimitError, NotFoundError, UnavailableError
from sylbus.paths import cache_dir
from sylbus.progress import track

_OFFICIAL = "https://alphacephei.com/vosk/models"
_NAME = re.compile(r"vosk-model-[\w.-]{1,100}", re.ASCII)
_CHUNK = 1 << 20
MAX_BYTES = 16 << 30  # packed or unpacked
MAX_FILES = 10_000


def find_model(name: str) -> Path:
    given = Path(name).expanduser()
    if given.is_dir():
        return _model_in(given, name)
    if not _NAME.fullmatch(name) or name.endswith(".zip"):
        raise NotFoundError(
            f"{name} is neither an unzipped Vosk model's folder nor an official model's name, "
            "such as vosk-model-small-en-us-0.15"
        )
    folder = cache_dir() / "vosk" / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):  # several decoders may start at once
            if not folder.is_dir():
                _install(name, folder)
    return folder


def _model_in(folder: Path, name: str) -> Path:
    """Unzipping often leaves the model one folder down."""
    for candidates in ([folder], list(folder.iterdir())):
        models = [c for c in candidates if any(c.glob("am/final.mdl")) or any(c.glob("final.mdl"))]
        if len(models) == 1:
            return models[0]
    raise InputError(f"{name} does not hold one Vosk model: am/final.mdl is missing")


def _install(name: str, folder: Path) -> None:
    url = f"{(os.environ.get('SYLBUS_VOSK_URL') or _OFFICIAL).rstrip('/')}/{name}.zip"
    work = folder.with_name(f".{name}.partial")
    shutil.rmtree(work, ignore_errors=True)  # what a killed download left
    work.mkdir()
    try:
        _download(url, name, work / "model.zip")
        _unzip(work / "model.zip", name, work / "files")
        _model_in(work / "files", f"{name}.zip").rename(folder)
    finally:
        shutil.rmtree(work)


def _download(url: str, name: str, path: Path) -> None:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                raise NotFoundError(f"{response.url.host} has no Vosk model called {name}")
            if not response.is_success:
                raise UnavailableError(f"cannot download {name}: HTTP {response.status_code}")
            size = int(response.headers.get("content-length", 0))
            _check_size(name, size)
            chunks = response.iter_bytes(_CHUNK)
            with path.open("wb") as file:
                for chunk in track(chunks, f"Downloading {name}", -(-size // _CHUNK) or None):
                    file.write(chunk)
                    _check_size(name, file.tell())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"cannot download {name}: {error}") from None


def _unzip(path: Path, name: str, folder: Path) -> None:
    folder.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _check_size(name, sum(member.file_size for member in members), len(members))
            # zipfile keeps every member inside the folder and its stated size, and makes no links.
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnavailableError(f"the download of {name} is damaged: {error}") from None


def _check_size(name: str, size: int, files: int = 1) -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise LimitError(f"{name} is over the limit of {MAX_BYTES >> 30} GB or {MAX_FILES} files")
