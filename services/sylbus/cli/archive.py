"""`sylbus calls`, `search`, `export` and `erase`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from sylbus.cli.filters import time_option, with_client, with_filter
from sylbus.cli.output import clock, json_option, plain, print_error, print_json, print_table
from sylbus.errors import NotFoundError, SylbusError

if TYPE_CHECKING:
    from sylbus.client.records import CallRecord, Filter
    from sylbus.client.requests import Requests

_TABLE_ROWS = 50


@click.command()
@click.option(
    "--limit", type=click.IntRange(1), help=f"At most so many. [default: {_TABLE_ROWS}; JSON: all]"
)
@json_option
@with_filter
@with_client
def calls(client: "Requests", where: "Filter", limit: int | None, as_json: bool) -> None:
    """List live and past calls, newest first."""
    if as_json:
        for record in client.calls(where, limit=limit):
            print_json(record.as_dict())
        return
    most = limit or _TABLE_ROWS
    records = list(client.calls(where, limit=most + 1))
    if not records:
        click.echo("No calls.")
        return
    columns = ["call", "started", "length", "topic", "probability", "utterances", "alerts", "state"]
    print_table(columns, map(_row, records[:most]))
    if len(records) > most:
        click.echo("There are older ones: raise --limit, or use --json.")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="Most hits.")
@click.option("--min-score", type=float, help="From 0 to 1. Lower finds more, and more wrongly.")
@json_option
@with_filter
@with_client
def search(
    client: "Requests",
    where: "Filter",
    query: tuple[str, ...],
    limit: int,
    min_score: float | None,
    as_json: bool,
) -> None:
    """Search calls by sound. QUERY is a word, a phrase, or phones as /B EH S L AA N/."""
    from dataclasses import asdict

    hits = client.search(" ".join(query), where, limit=limit, min_score=min_score)
    if as_json:
        for hit in hits:
            print_json(asdict(hit) | {"started_at": hit.started_at.isoformat()})
    elif hits:
        rows = (
            (
                *(f"{h.score:.2f}", h.call, clock(h.start), h.speaker or h.channel),
                " ".join([*h.before.split()[-6:], f"[{h.heard}]", *h.after.split()[:6]]),
            )
            for h in hits
        )
        print_table(["score", "call", "at", "speaker", "heard"], rows)
    else:
        click.echo("No hits. A lower --min-score finds more.")


@click.command()
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="A file.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    help="[default: csv for a .csv file, else jsonl]",
)
@click.option(
    "--utterances", is_flag=True, help="CSV with a row for each utterance, not each call."
)
@json_option
@with_filter
@with_client
def export(
    client: "Requests",
    where: "Filter",
    output: Path | None,
    form: str | None,
    utterances: bool,
    as_json: bool,
) -> None:
    """Write calls as JSON Lines or CSV. In JSON Lines, each has all its utterances."""
    from sylbus.client.export import write_calls, write_json, write_utterances
    from sylbus.progress import track

    named_csv = output and output.suffix.lower() == ".csv"
    as_csv = form == "csv" or (not form and not as_json and (utterances or named_csv))
    if (as_csv and as_json) or (utterances and not as_csv):
        raise click.UsageError("choose either JSON Lines or CSV")
    records = client.calls(where) if as_csv and not utterances else client.export(where)
    # Excel takes CSV for UTF-8 only if it starts with a byte order mark.
    with _opened(output, "utf-8-sig" if as_csv else "utf-8") as file:
        shown = track(records, "Exporting") if output else records
        if as_csv:
            (write_utterances if utterances else write_calls)(file, shown)
        else:
            write_json(file, shown)


@click.command()
@click.argument("ids", metavar="CALL...", nargs=-1, required=True)
@time_option(
    "--started-at", "Of several calls with the id, only this one, as `calls --json` shows."
)
@json_option
@with_client
def erase(
    client: "Requests", ids: tuple[str, ...], started_at: datetime | None, as_json: bool
) -> None:
    """Remove calls everywhere, for good. A call in progress is ended."""
    missing = False
    for number, call in enumerate(ids, 1):
        try:
            count = client.erase(call, started_at, wipe_later=number < len(ids))
        except NotFoundError as error:
            print_error(error)
            missing = True
            continue
        if as_json:
            print_json({"call": call, "erased": count})
        else:
            click.echo(f"Erased {plain(call)}" + (f" ({count} calls)." if count > 1 else "."))
    sys.exit(missing)


def _row(record: "CallRecord") -> tuple[object, ...]:
    message = record.latest.message
    share = "corrected" if record.corrected else f"{message.posteriors.get(record.topic, 0):.0%}"
    return (
        *(record.call, f"{record.started_at:%Y-%m-%d %H:%M:%S}", clock(message.seconds)),
        *(record.topic, share, message.utterances, message.alert_count or ""),
        message.end_reason or "live",
    )


@contextmanager
def _opened(path: Path | None, encoding: str) -> Iterator[IO[str]]:
    """A file that is private to its owner, and replaces an older one only once it is whole."""
    import tempfile

    if path is None or str(path) == "-":
        yield sys.stdout
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("w", encoding=encoding, newline="") as file:
            yield file
    else:
        path = path.resolve()
        try:
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".sylbus-")
        except OSError as error:
            raise SylbusError(f"cannot write {path}: {error.strerror}") from None
        try:
            with open(descriptor, "w", encoding=encoding, newline="") as file:
                yield file
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
