"""Progress bars for long work, on standard error and only where a person is looking."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track as bar

    return bar(items, escape(description), total, console=Console(stderr=True), transient=True)
