"""`sylbus recognizers`."""

import click

from sylbus.cli.output import json_option, print_json, print_table


@click.command()
@json_option
def recognizers(as_json: bool) -> None:
    """List the built-in recognizers and the installed plugins."""
    from sylbus.recognizers.registry import list_recognizers

    entries = list_recognizers()
    if as_json:
        for e in entries:
            print_json(
                {"name": e.name, "usage": e.usage, "source": e.source, "description": e.description}
            )
    else:
        rows = [(entry.usage, entry.source, entry.description) for entry in entries]
        print_table(["--recognizer", "source", "description"], rows)
