"""What the adapters for TCP sources share."""

import asyncio
import json
import socket
from collections.abc import Mapping

import structlog

from sylbus.capture.hub import Hub
from sylbus.capture.leg import Claim, Leg, Source
from sylbus.errors import InputError, SylbusError

log = structlog.get_logger()

# Seconds without audio that end an utterance. Untimed audio gets longer, since a hiccup in the
# network cannot be told from a silence that the sender left out.
TIMED_STALL, UNTIMED_STALL = 0.5, 2.0


class Connection(Source):
    """A socket that carries one leg."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.leg: Leg | None = None
        self.over = False

    def attach(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.sender: str = (transport.get_extra_info("peername") or ("0.0.0.0",))[0]
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._deadline = asyncio.get_running_loop().call_later(
            min(self.hub.settings.call_timeout, self.hub.settings.idle_seconds),
            self.fail,
            InputError("the connection started no call in time"),
        )

    def open(self, claim: Claim) -> Leg:
        """The caller adds the leg's tracks before it returns to the event loop."""
        self._deadline.cancel()
        self.leg = self.hub.start(Leg(self.hub, self, claim))
        return self.leg

    def hang_up(self) -> None:
        self.over = True
        self._deadline.cancel()
        if self.leg:
            self.leg.close("hangup")

    def fail(self, error: SylbusError) -> None:
        """Drops this connection, and keeps what it has sent so far."""
        self.hub.meter.count("connections_dropped")
        log.warning(str(error), call=self.leg and self.leg.call, sender=self.sender)
        if self.leg:
            self.leg.close("error")
        self.end(error)

    def hold(self, held: bool) -> None:
        if self.transport.is_closing():
            return
        if held:
            self.transport.pause_reading()
        else:
            self.transport.resume_reading()

    def end(self, error: SylbusError | None) -> None:
        self.over = True
        self._deadline.cancel()
        self.transport.close()


def labels(values: Mapping[str, object]) -> dict[str, str]:
    """A source's own fields as metadata."""
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
        if value is not None
    }
