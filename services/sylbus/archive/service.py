"""The archive service."""

import asyncio
import time

import structlog
from filelock import FileLock, Timeout
from pydantic import Field

from sylbus import search
from sylbus.archive.database import Database
from sylbus.archive.eraser import Eraser
from sylbus.archive.files import Files
from sylbus.archive.finder import Finder
from sylbus.archive.recorder import Recorder
from sylbus.archive.servicer import Archive
from sylbus.archive.uploads import Uploads
from sylbus.errors import InputError
from sylbus.settings import Settings
from sylbus.shell import Shell
from sylbus.v1 import archive_pb2_grpc as rpc

log = structlog.get_logger()

_TIDY_SECONDS = 3600


class ArchiveSettings(Settings):
    retention_days: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_upload_mb: int = Field(4096, ge=1)


async def start(shell: Shell) -> None:
    settings = ArchiveSettings.load(**dict(shell.settings))
    folder = settings.data_dir / "archive"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        shell.cleanup.enter_context(FileLock(folder / "lock", mode=0o600).acquire(timeout=0))
    except Timeout:
        raise InputError(f"another archive service is using {folder}") from None

    database = Database(folder)
    recorder, finder = Recorder(database, shell.redis), Finder(database)
    files = Files(database, settings.max_upload_mb * 2**20)
    eraser = Eraser(database, shell.redis, finder, files)
    rpc.add_ArchiveServicer_to_server(Archive(database, recorder, finder, eraser), shell.server)  # type: ignore[arg-type]
    rpc.add_UploadsServicer_to_server(Uploads(files, recorder, eraser), shell.server)  # type: ignore[arg-type]
    tidied = -float("inf")

    def tidy() -> None:
        nonlocal tidied
        eraser.wipe()
        if time.monotonic() > tidied + _TIDY_SECONDS:
            files.delete_stale()
            if settings.retention_days:
                log.info(
                    "retention", removed=eraser.expire(settings.retention_days, shell.stopping)
                )
            tidied = time.monotonic()

    shell.consume(recorder)
    shell.spawn(asyncio.to_thread(search.warm_up))
    shell.every(5, lambda: finder.load(shell.stopping))
    shell.every(30, recorder.end_lost_calls)
    shell.every(10, tidy)
