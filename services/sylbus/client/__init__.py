"""A typed client for a running Sylbus, plain and for asyncio."""

from sylbus.audio.pcm import RawFormat
from sylbus.client.asynchronous import AsyncClient
from sylbus.client.blocking import Call, Client
from sylbus.client.records import CallRecord, Filter, Hit, Ingested
from sylbus.client.streaming import AsyncCall
from sylbus.client.update import Update

__all__ = [
    "AsyncCall",
    "AsyncClient",
    "Call",
    "CallRecord",
    "Client",
    "Filter",
    "Hit",
    "Ingested",
    "RawFormat",
    "Update",
]
