"""How commands speak: JSON Lines for programs, tables and progress bars for people."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines only.")

# Call ids, metadata and transcripts come from outside: they must not steer the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def plain(text: object) -> str:
    return str(text).translate(_CONTROLS)


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, ensure_ascii=False), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    width = None if sys.stdout.isatty() else 10_000  # never cut what a pipe reads
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def print_error(error: object) -> None:
    print(f"sylbus: {plain(error)}", file=sys.stderr, flush=True)
