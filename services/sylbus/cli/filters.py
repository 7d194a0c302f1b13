"""The options of the commands that ask a running system: which machine, and which calls."""

import re
import warnings
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import wraps
from typing import Any

import click

from sylbus.cli import options
from sylbus.cli.options import Command
from sylbus.cli.output import print_error

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(text: str, *, end: bool = False) -> datetime:
    """An ISO date or time, or an age such as 2h. As an `end`, a date includes its day."""
    text = text.strip()
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.lower()):
            moment = datetime.now().astimezone() - timedelta(**{_UNITS[age[2]]: float(age[1])})
        else:
            moment = datetime.fromisoformat(text) + timedelta(days=end and len(text) <= 10)
        return moment.astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text[:40]!r} is not a time such as 2026-03-01, 2026-03-01T14:30, 90m, 2h or 7d"
        ) from None


def time_option(name: str, help: str, *, end: bool = False) -> Callable[[Command], Command]:
    def parse(_context: object, _parameter: object, text: str | None) -> datetime | None:
        return None if text is None else parse_time(text, end=end)

    return click.option(name, metavar="TIME", callback=parse, help=help)


def with_client(command: Command) -> Command:
    """Adds --server, and passes `client`."""

    @options.server
    @wraps(command)
    def run(server: str | None, **given: Any) -> None:
        from sylbus.client.requests import Requests
        from sylbus.settings import Settings

        warnings.showwarning = lambda message, *_: print_error(message)
        try:
            command(client=Requests(Settings.load(server=server)), **given)
        except UnicodeEncodeError:
            raise click.UsageError("an argument is not valid UTF-8") from None

    return run


def with_filter(command: Command) -> Command:
    """Adds the options that choose calls, and passes `where`."""

    @click.option("--topic", help="Only calls of this topic.")
    @time_option("--since", "Only calls that started since: 2026-03-01, 2026-03-01T14:30, 2h, 7d.")
    @time_option("--until", "Only calls that started up to this time or day.", end=True)
    @options.labels("Only calls with this label.")
    @click.option("--call", metavar="ID", help="Only calls with this id.")
    @click.option("--live/--ended", default=None, help="Only calls in progress, or past ones.")
    @click.option("--alerted", is_flag=True, help="Only calls that raised an alert.")
    @wraps(command)
    def run(**given: Any) -> None:
        from sylbus.client.records import Filter

        names = ("topic", "since", "until", "metadata", "call", "live", "alerted")
        where = Filter(**{name: given.pop(name) for name in names})
        command(where=where, **given)

    return run
