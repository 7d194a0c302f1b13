"""The `sylbus` command. Commands import their libraries when run, so that --help is instant."""

import os
import sys
from importlib import import_module

import click

from sylbus.cli.output import print_error
from sylbus.errors import SylbusError

# Module in this package -> the commands that it defines, each under its own name.
_MODULES = {
    "system": ("demo", "up", "serve", "status"),
    "stream": ("send", "listen", "watch", "pause", "resume", "rtp"),
    "files": ("transcribe", "identify"),
    "training": ("train", "evaluate"),
    "models": ("topics",),
    "archive": ("calls", "search", "export", "erase"),
    "jobs": ("ingest", "rescore"),
    "alerts": ("alerts",),
    "load": ("bench",),
    "phonetics": ("syllabify",),
    "ngram": ("lm",),
    "engines": ("recognizers",),
}
_HOME = {command: module for module, commands in _MODULES.items() for command in commands}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_HOME)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOME:
            return None
        command: click.Command = getattr(import_module(f"sylbus.cli.{_HOME[cmd_name]}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sylbus")
def sylbus() -> None:
    """Live topic monitoring and search by sound for call audio."""


def main() -> None:
    # Sylbus scales by processes; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        sylbus(prog_name="sylbus")
    except (SylbusError, OSError) as error:
        print_error(error)
        sys.exit(1)
