"""Commands that run the system, and ask how it is."""

import sys
from typing import TYPE_CHECKING

import click

from sylbus.cli import options
from sylbus.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from sylbus.settings import Settings
    from sylbus.v1.aggregator_pb2 import Status

_decoders = click.option("--decoders", type=int, metavar="N", help="One for each core to spend.")


def _load(given: dict[str, object]) -> "Settings":
    from sylbus import logs
    from sylbus.settings import Settings

    settings = Settings.load(**given)
    logs.configure("up", settings.log_level)
    if sys.stderr.isatty():
        click.echo("Starting. The first time, this downloads and prepares a model.", err=True)
    return settings


def _announce(settings: "Settings") -> None:
    scheme = "https" if settings.tls_cert else "http"
    click.echo(f"Sylbus is ready. Dashboard: {scheme}://{settings.address('dashboard')}/")
    click.echo(f"Send calls to {settings.address('capture')}. Ctrl-C stops it.")


@click.command()
@options.topics
@options.recognizer
@_decoders
@options.redis
def up(**given: object) -> None:
    """Run every service on this machine."""
    from sylbus.launcher.system import running

    settings = _load(given)
    with running(settings) as system:
        _announce(settings)
        system.supervise()


@click.command()
@options.topics
@options.recognizer
@_decoders
@options.redis
@click.option("--exit", "leave", is_flag=True, help="Stop once the calls have ended.")
@json_option
def demo(leave: bool, as_json: bool, **given: object) -> None:
    """Run every service, and play a few synthetic calls."""
    from contextlib import redirect_stdout

    from sylbus.demo import CALLS
    from sylbus.launcher.child import Child, stop, sylbus_command
    from sylbus.launcher.system import running

    settings = _load(given)
    send = ["send", "--realtime", "--roles=caller,agent", "--metadata=queue=demo"]
    with running(settings) as system, redirect_stdout(sys.stderr if as_json else sys.stdout):
        _announce(settings)
        player = Child("send", sylbus_command(*send, *["--json"] * as_json, *map(str, CALLS)))
        try:
            system.supervise(until=lambda: not player.running)
        finally:
            stop([player])
        if leave:
            sys.exit(player.process.returncode)
        click.echo("The calls have ended. Try your own voice in the dashboard, or `sylbus listen`.")
        _announce(settings)
        system.supervise()


@click.command()
@click.argument("name")
@options.topics
@options.recognizer
@options.redis
def serve(name: str, **given: object) -> None:
    """Run one service. NAME is capture, decoder, scorer, aggregator, archive, jobs or dashboard."""
    import os

    from sylbus import shell
    from sylbus.settings import SERVICES, Settings

    click.Choice(SERVICES).convert(name, None, None)
    # Through the environment, where a service's own settings and its workers look.
    os.environ.update({f"SYLBUS_{key.upper()}": str(v) for key, v in given.items() if v})
    shell.serve(name, Settings.load())


@click.command()
@options.server
@json_option
def status(server: str | None, as_json: bool) -> None:
    """Show each service's health and backlog. Exits 0 only when all are ready."""
    from sylbus.client.requests import Requests
    from sylbus.settings import Settings

    report = Requests(Settings.load(server=server)).status()
    if as_json:
        print_json(_plain_status(report))
    else:
        _print_status(report)
    sys.exit(not report.ready)


def _plain_status(report: "Status") -> dict[str, object]:
    def fields(message: object, *names: str) -> dict[str, object]:
        return {name: getattr(message, name) for name in names}

    member = ("service", "id", "host", "pid", "port", "ready", "delay", "cpu_seconds")
    return {
        **fields(report, "ready", "live_calls", "dead_letters", "model"),
        "missing": list(report.missing),
        "members": [
            {**fields(m, *member, "memory_bytes"), "counters": dict(m.counters)}
            for m in report.members
        ],
        "backlogs": [fields(b, "service", "entries", "oldest") for b in report.backlogs],
    }


def _print_status(report: "Status") -> None:
    waiting = {backlog.service: backlog.entries for backlog in report.backlogs}
    rows = [
        (
            m.service,
            "ready" if m.ready else "stopping",
            waiting.get(m.service, ""),
            f"{m.delay:.2f} s" if m.service in waiting else "",
            f"{m.memory_bytes / 1e6:.0f} MB",
            f"{m.host}:{m.port}",
        )
        for m in report.members
    ]
    rows += [(name, "MISSING", waiting.get(name, ""), "", "", "") for name in report.missing]
    print_table(("Service", "State", "Backlog", "Delay", "Memory", "gRPC"), rows)
    click.echo(
        f"\nLive calls: {report.live_calls}. Set aside: {report.dead_letters}. "
        f"Topic model: {report.model or 'none'}."
    )
