"""The private Redis: no network port, files that only their owner can read."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from redis import RedisError

from sylbus.bus.connection import Redis, connect
from sylbus.bus.disk import is_rewriting, rewrite_files
from sylbus.errors import InputError, UnavailableError
from sylbus.launcher.child import Child, stop
from sylbus.settings import Settings

_START_SECONDS = 60


def private_folder(folder: Path) -> Path:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise InputError(f"{folder} belongs to another user")
    folder.chmod(0o700)
    return folder


class PrivateRedis(Child):
    def __init__(self, settings: Settings, *options: str) -> None:
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not program:
            raise UnavailableError(
                "redis-server is not installed: run `apt install redis-server` or "
                "`brew install redis`, or give --redis URL"
            )
        folder = private_folder(settings.data_dir / "redis")
        private_folder(settings.redis_socket.parent)
        self._log = folder / "redis.log"
        self._log.write_bytes(b"")
        self.client: Redis = connect(settings)
        configuration = {
            "port": "0",
            "unixsocket": str(settings.redis_socket),
            "unixsocketperm": "600",
            "dir": str(folder),
            "logfile": str(self._log),
            "loglevel": "warning",
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",  # with `everysec`, a reply can come before the write
        }
        arguments = [part for name, value in configuration.items() for part in (f"--{name}", value)]
        super().__init__("redis", [program, *arguments, *options])

    def wait_until_ready(self) -> None:
        while self.running and time.monotonic() < self.started + _START_SECONDS:
            with suppress(RedisError):
                self.client.ping()
                return
            time.sleep(0.02)
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise UnavailableError(f"redis-server did not start (see {self._log}): {last}")

    def close(self) -> None:
        """Stops it, leaving nothing in its files that had already been deleted."""
        deadline = time.monotonic() + 10
        with suppress(RedisError):
            for step in (rewrite_files, None):  # one that is under way began too early
                while is_rewriting(self.client) and time.monotonic() < deadline:
                    time.sleep(0.02)
                if step:
                    step(self.client)
        stop([self])
