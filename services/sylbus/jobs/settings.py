"""The settings of the jobs service."""

from pydantic import Field, SecretStr

from sylbus.settings import Settings


class JobSettings(Settings):
    job_workers: int = Field(1, ge=0, le=256)
    job_nice: int = Field(19, ge=0, le=19)
    job_idle_seconds: int = Field(20, ge=1)
    webhook_secret: SecretStr | None = None
