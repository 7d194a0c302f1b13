"""Settings that several services share. Each is also a SYLBUS_* environment variable."""

import hashlib
import hmac
import ipaddress
import os
import tempfile
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from sylbus.errors import InputError

SERVICES = ("capture", "decoder", "scorer", "aggregator", "archive", "jobs", "dashboard")
FIXED_PORTS = ("dashboard", "capture", "aggregator", "websocket", "archive", "jobs")

Port = Annotated[int, Field(ge=0, le=65535)]  # 0 takes any free one
Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SYLBUS_", env_ignore_empty=True, frozen=True)

    data_dir: Place = user_data_path("sylbus")
    redis: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # Where services listen, and who may talk to them.
    host: str = "127.0.0.1"
    token: SecretStr | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    dashboard_port: Port = 8740
    capture_port: Port = 8741
    aggregator_port: Port = 8742
    websocket_port: Port = 8743
    archive_port: Port = 8744
    jobs_port: Port = 8745
    decoder_port: Port = 0
    scorer_port: Port = 0

    # Where clients find them: one machine, or HOST:PORT for each.
    server: str | None = None
    capture_address: str | None = None
    aggregator_address: str | None = None
    archive_address: str | None = None
    jobs_address: str | None = None
    tls: bool = False
    tls_ca: FilePath | None = None

    recognizer: str = "whisper"
    language: str = "en"
    lexicon: FilePath | None = None
    threads: int = Field(1, ge=1)
    decoders: int = Field(1, ge=1, le=256)
    topics: Place | None = None

    max_calls: int = Field(2000, ge=1)
    max_wait: float = Field(2.0, gt=0)
    call_timeout: float = Field(30.0, ge=1)
    scrub_seconds: int = Field(120, ge=0)

    @classmethod
    def load(cls, **given: object) -> Self:
        """From the environment and whichever options were given, with a one-line error."""
        try:
            return cls(**{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            name = f"SYLBUS_{first['loc'][0]}: ".upper() if first["loc"] else ""
            raise InputError(name + first["msg"].removeprefix("Value error, ")) from None

    @field_validator("server")
    @classmethod
    def _check_server(cls, server: str | None) -> str | None:
        if server and (server.count(":") == 1 or "/" in server or "]:" in server):
            raise ValueError("give only a host; ports are set by SYLBUS_CAPTURE_PORT and the like")
        return server and server.strip("[]")

    @model_validator(mode="after")
    def _check_security(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("SYLBUS_TLS_KEY needs SYLBUS_TLS_CERT")
        if self.token and not all("!" <= c <= "~" for c in self.token.get_secret_value()):
            raise ValueError("SYLBUS_TOKEN must be printable ASCII without spaces")
        return self

    @property
    def on_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def check_exposure(self) -> None:
        if not self.on_loopback and not self.token:
            raise InputError(f"listening on {self.host} needs a token: set SYLBUS_TOKEN")

    def accepts(self, token: str) -> bool:
        """Whether a client that shows this token may come in."""
        return not self.token or hmac.compare_digest(
            token.encode(errors="replace"), self.token.get_secret_value().encode()
        )

    @property
    def redis_socket(self) -> Path:
        """The private Redis's socket, in a folder that only its owner can enter."""
        socket = self.data_dir / "redis" / "socket"
        if len(os.fsencode(socket)) < 100:  # the kernel's limit on a socket's path
            return socket
        name = hashlib.sha256(os.fsencode(self.data_dir)).hexdigest()[:16]
        return Path(tempfile.gettempdir()) / f"sylbus-{name}" / "socket"

    def address(self, service: str) -> str:
        """Where a client finds a service."""
        own_host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        given: str | None = getattr(self, f"{service}_address", None)
        return given or host_port(self.server or own_host, getattr(self, f"{service}_port"))


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
