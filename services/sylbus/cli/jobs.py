"""`sylbus ingest` and `rescore`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sylbus.cli import options
from sylbus.cli.filters import with_client, with_filter
from sylbus.cli.output import json_option, print_error, print_json

if TYPE_CHECKING:
    from sylbus.client.records import Filter, Ingested
    from sylbus.client.requests import Requests

_OUTCOMES = {
    "done": "added",
    "queued": "queued (add --wait to follow them)",
    "duplicate": "already in the archive",
    "failed": "failed",
}


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--wait", is_flag=True, help="Return only when the calls are in the archive.")
@options.raw
@options.roles
@click.option("--file-times", is_flag=True, help="Date each call by its file, not by today.")
@options.labels("Label the calls.")
@json_option
@with_client
def ingest(
    client: "Requests",
    paths: tuple[Path, ...],
    wait: bool,
    raw: str | None,
    roles: list[str],
    file_times: bool,
    metadata: dict[str, str],
    as_json: bool,
) -> None:
    """Add recordings, or folders of them, to the archive. Run it again to resume."""
    from dataclasses import asdict

    from sylbus.audio.pcm import RawFormat
    from sylbus.client.ingestion import list_recordings
    from sylbus.progress import progress_bar

    files = list_recordings(paths)
    counts: Counter[str] = Counter()
    with progress_bar("Ingesting" if wait else "Uploading") as advance:

        def show(outcome: "Ingested") -> None:
            counts[outcome.state] += 1
            advance(counts.total(), len(files))
            if outcome.error:
                print_error(outcome.error)
            if as_json:
                print_json(asdict(outcome))

        advance(0, len(files))
        client.ingest(
            files,
            wait=wait,
            raw=RawFormat.parse(raw) if raw else None,
            metadata=metadata,
            roles=roles,
            file_times=file_times,
            on_file=show,
        )
    if not as_json:
        click.echo(", ".join(f"{counts[s]} {text}" for s, text in _OUTCOMES.items() if counts[s]))
    sys.exit(counts["failed"] > 0)


@click.command()
@click.option(
    "--model", default="", metavar="VERSION", help="A stored model. [default: the active]"
)
@click.option("--wait/--no-wait", default=True, help="Return when it is done, or at once.")
@json_option
@with_filter
@with_client
def rescore(client: "Requests", where: "Filter", model: str, wait: bool, as_json: bool) -> None:
    """Score past calls with another topic model. They are not decoded again."""
    job = client.rescore(where, model=model)
    if wait:
        job = client.wait(job)
    if as_json:
        print_json({"job": job.id, "state": job.state, "calls": job.done, "model": job.model})
    else:
        click.echo(f"Scored {job.done} calls with {job.model}." if wait else "Queued.")
