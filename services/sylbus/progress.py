"""Progress bars for long work, on standard error and only where a person is looking."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes the steps done, and the steps in all or 0 if unknown."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task(escape(description), total=None)
        yield lambda done, total: progress.update(bar, completed=done, total=total or None)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    total = total or length_hint(items)
    with progress_bar(description) as advance:
        for done, item in enumerate(items):
            advance(done, total)
            yield item
