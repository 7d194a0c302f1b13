"""Shows calls' updates: live bars on a terminal, plain lines in a pipe, or JSON Lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from sylbus.cli.output import clock, plain, print_json

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sylbus.client import Update

_TOPICS_SHOWN = 3
_LINES_EACH = _TOPICS_SHOWN + 3


@contextmanager
def showing(as_json: bool = False) -> Iterator[Callable[["Update"], None]]:
    """Gives a function that shows each update."""
    if as_json or not sys.stdout.isatty():

        def write(update: "Update") -> None:
            if as_json and (update.utterances or update.final):
                print_json(update.as_dict())
            elif update.utterances or update.final:
                print(_line(update), flush=True)

        yield write
        return

    from rich.console import Console, Group
    from rich.live import Live

    console = Console(markup=False, highlight=False, emoji=False)
    calls: dict[str, Update] = {}

    def screen() -> "RenderableType":
        live = list(calls.values())
        room = max(1, (console.height - 2) // _LINES_EACH)
        more = [f"and {len(live) - room} more calls"] if len(live) > room else []
        return Group(*map(_bars, live[:room]), *more) if live else "Waiting for a call..."

    def show(update: "Update") -> None:
        for alert in _alerts(update):
            console.print(plain(f"{update.call}  {alert}"), style="bold red")
        calls[update.call] = update
        if update.final:  # it scrolls away above the calls that go on
            console.print(_bars(calls.pop(update.call)))

    with Live(console=console, get_renderable=screen, refresh_per_second=8, transient=True):
        yield show


def _bars(update: "Update") -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 1))
    table.add_column(width=22, no_wrap=True)
    for rank, (topic, chance) in enumerate(islice(update.posteriors.items(), _TOPICS_SHOWN)):
        colour = "cyan" if rank else "green"
        bar = ProgressBar(1, chance, 36, complete_style=colour, finished_style=colour)
        table.add_row(Text(f"  {plain(topic)}"), bar, f"{chance:4.0%}")
    at = clock(update.message.seconds)
    title = Text.assemble((plain(update.call), "bold"), (f"  {at}", "dim"))
    said = Text(f"  {plain(_news(update))}", "italic", no_wrap=True, overflow="ellipsis")
    return Group(title, table, said, "")


def _line(update: "Update") -> str:
    leader = f"{update.topic} {update.posteriors.get(update.topic, 0):.0%}"
    at = clock(update.message.seconds)
    return plain("  ".join([update.call, at, leader, _news(update), *_alerts(update)]))


def _news(update: "Update") -> str:
    message = update.message
    if update.final:
        failed = f", {message.failed} set aside" if message.failed else ""
        count = f"{update.utterances} utterance{'s' * (update.utterances != 1)}"
        return f"ended ({message.end_reason}) after {count}{failed}"
    if not message.HasField("utterance"):
        return "listening"
    channel, error = message.utterance.channel, message.utterance.error
    speaker = message.call.roles.get(channel, f"channel {channel}")
    return f"{speaker}: {f'(set aside: {error})' if error else update.heard}"


def _alerts(update: "Update") -> list[str]:
    return [f"ALERT {alert.rule.phrase or alert.rule.topic}" for alert in update.message.alerts]
