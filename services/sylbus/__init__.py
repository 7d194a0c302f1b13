"""Live topic monitoring and search by sound for call audio."""

from typing import TYPE_CHECKING

from sylbus.lazy import lazy_names

if TYPE_CHECKING:
    from sylbus.client import AsyncClient, Client
    from sylbus.errors import SylbusError
    from sylbus.pipeline import identify, transcribe

__all__ = ["AsyncClient", "Client", "SylbusError", "identify", "transcribe"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "AsyncClient": "client",
    "Client": "client",
    "SylbusError": "errors",
    "identify": "pipeline",
    "transcribe": "pipeline",
}
__getattr__ = lazy_names(__name__, _HOMES)
