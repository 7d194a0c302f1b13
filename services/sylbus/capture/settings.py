"""The settings that only capture reads."""

import ipaddress
import re
from typing import Annotated, Self

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from sylbus.audio.pcm import MAX_RATE, MIN_RATE
from sylbus.settings import Port, Settings


class CaptureSettings(Settings):
    idle_seconds: float = Field(300, gt=0)
    twilio_url: str | None = None
    twilio_auth_token: SecretStr | None = None
    audiosocket_port: Port | None = None
    audiosocket_agent_port: Port | None = None
    rtp_port: Port | None = None
    rtp_ports: Annotated[tuple[Port, ...], NoDecode] = ()  # the first and the last
    rtp_rate: int = Field(8000, ge=MIN_RATE, le=MAX_RATE)
    rtp_timeout: float = Field(30, gt=0)
    allowed_senders: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()

    @field_validator("allowed_senders", "rtp_ports", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return re.findall(r"[^\s,;-]+", value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if self.twilio_url and not re.fullmatch(r"wss?://[^?\s]+", self.twilio_url):
            raise ValueError("SYLBUS_TWILIO_URL must be the wss:// address in your TwiML")
        if bool(self.twilio_url) != bool(self.twilio_auth_token):
            raise ValueError("Twilio needs both SYLBUS_TWILIO_URL and SYLBUS_TWILIO_AUTH_TOKEN")
        if self.rtp_ports and not (
            len(self.rtp_ports) == 2 and self.rtp_ports[0] < self.rtp_ports[1]
        ):
            raise ValueError("SYLBUS_RTP_PORTS must be FIRST-LAST, such as 40000-40999")
        ports = {self.audiosocket_port, self.audiosocket_agent_port, self.rtp_port, *self.rtp_ports}
        if ports != {None} and not self.has_senders:
            raise ValueError(f"AudioSocket and RTP on {self.host} need SYLBUS_ALLOWED_SENDERS")
        return self

    @property
    def twilio_secret(self) -> str:
        return self.twilio_auth_token.get_secret_value() if self.twilio_auth_token else ""

    @property
    def has_senders(self) -> bool:
        return self.on_loopback or bool(self.allowed_senders)

    def allows(self, sender: str) -> bool:
        """Whether this address may use the protocols that have no authentication."""
        address = ipaddress.ip_address(sender)
        address = getattr(address, "ipv4_mapped", None) or address
        if not self.allowed_senders:
            return address.is_loopback
        return any(address in network for network in self.allowed_senders)
