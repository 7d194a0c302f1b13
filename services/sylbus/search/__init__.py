"""Finds words by how they sound, in past calls and in live ones."""

from typing import TYPE_CHECKING

from sylbus.lazy import lazy_names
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

# Numba is loaded only for those who search.
__getattr__ = lazy_names(
    __name__, {"encode": "columns", "Hit": "index", "Index": "index", "warm_up": "index"}
)
