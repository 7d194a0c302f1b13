"""The load generator."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sylbus.cli import options
from sylbus.cli.output import json_option, plain, print_json, print_table

if TYPE_CHECKING:
    from sylbus.load.report import Report

_MOST_CALLS = 5000
_Seconds = click.FloatRange(1, 24 * 3600)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--calls", type=click.IntRange(1, _MOST_CALLS), help="Without it, find the most.")
@click.option("--seconds", type=_Seconds, default=30, show_default=True, help="Of each run.")
@click.option("--call-seconds", type=_Seconds, help="Hang up and call again this often.")
@click.option("--keep", is_flag=True, help="Leave the calls in the archive.")
@options.server
@json_option
def bench(
    files: tuple[Path, ...],
    calls: int | None,
    seconds: float,
    call_seconds: float | None,
    keep: bool,
    server: str | None,
    as_json: bool,
) -> None:
    """Load a running system with the demo's calls, or your own, in real time."""
    from dataclasses import asdict

    import uvloop

    from sylbus.client import AsyncClient
    from sylbus.demo import CALLS
    from sylbus.load.recording import Recording
    from sylbus.load.runs import find_most, measure

    recordings = [Recording.read(path) for path in files or CALLS]

    async def run() -> "Report":
        async def attempt(count: int) -> "Report":
            if sys.stderr.isatty():
                click.echo(f"Playing {count} calls for {seconds:g} s...", err=True)
            return await measure(client, recordings, count, seconds, call_seconds, keep=keep)

        async with AsyncClient(server=server) as client:
            return await (attempt(calls) if calls else find_most(attempt, _MOST_CALLS))

    report = uvloop.run(run())
    if as_json:
        print_json(asdict(report))
    else:
        _describe(report)


def _describe(r: "Report") -> None:
    click.echo(f"{r.calls} calls for {r.seconds:g} s: {'held' if r.held else 'NOT held'}.")
    click.echo(
        f"{r.most_at_once} at once, {r.completed} completed, {r.refused} refused; "
        f"{r.utterances} utterances, with someone talking {r.speech_share:.0%} of the time."
    )
    if r.utterances:
        click.echo(
            f"From the end of speech to the update: median {r.delay_p50:.2f} s, "
            f"95th percentile {r.delay_p95:.2f} s, longest {r.delay_max:.2f} s."
        )
    trend = "growing" if r.backlog_growing else "not growing"
    click.echo(f"Backlog: at most {r.backlog_most} entries, {trend}.")
    for error, count in r.errors.items():
        click.echo(plain(f"{count} times: {error}"))
    click.echo()
    rows = [
        (name, f"{u.cores:.2f}", f"{u.memory_mb:.0f} MB" if u.memory_mb else "")
        for name, u in r.services.items()
    ]
    print_table(("Process", "Cores", "Memory"), rows)
