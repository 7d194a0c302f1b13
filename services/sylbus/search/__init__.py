"""Finds words by how they sound, in past calls and in live ones."""

from typing import TYPE_CHECKING, Any

from sylbus.search.query import DEFAULT_MIN_SCORE, MAX_HITS, Query, parse_query
from sylbus.search.watch import Match, Watchlist

if TYPE_CHECKING:
    from sylbus.search.columns import encode
    from sylbus.search.index import Hit, Index, warm_up

__all__ = [
    "DEFAULT_MIN_SCORE",
    "MAX_HITS",
    "Hit",
    "Index",
    "Match",
    "Query",
    "Watchlist",
    "encode",
    "parse_query",
    "warm_up",
]


def __getattr__(name: str) -> Any:
    """Loads Numba only for those who search."""
    if name not in __all__:
        raise AttributeError(name)
    from sylbus.search import columns, index

    return getattr(columns if name == "encode" else index, name)
