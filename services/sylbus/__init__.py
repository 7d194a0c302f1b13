"""Live topic monitoring and search by sound for call audio."""

from importlib import import_module
from typing import TYPE_CHECKING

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


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
