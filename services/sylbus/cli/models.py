"""Commands for the topic models of a running system."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sylbus.cli.filters import with_client
from sylbus.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from sylbus.client.requests import Requests
    from sylbus.v1.aggregator_pb2 import ModelInfo


@click.group()
def topics() -> None:
    """Switch the topic model of a running system. Calls in progress keep theirs."""


@topics.command()
@click.argument("model", type=click.Path(path_type=Path))
@json_option
@with_client
def push(client: "Requests", model: Path, as_json: bool) -> None:
    """Score new calls with this model file."""
    from sylbus.topics import TopicModel

    _show([client.push_model(TopicModel.load(model), model.stem)], as_json)


@topics.command("list")
@json_option
@with_client
def list_(client: "Requests", as_json: bool) -> None:
    """Show the stored models, newest first."""
    _show(client.models(), as_json)


@topics.command()
@click.argument("version")
@json_option
@with_client
def use(client: "Requests", version: str, as_json: bool) -> None:
    """Score new calls with a stored model, such as the one before."""
    _show([client.activate_model(version)], as_json)


@topics.command()
@click.argument("version", default="")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@with_client
def pull(client: "Requests", version: str, output: Path) -> None:
    """Save a stored model, or the active one, as a file."""
    client.model(version).save(output)


def _show(models: Iterable["ModelInfo"], as_json: bool) -> None:
    if as_json:
        for m in models:
            print_json(
                {"version": m.version, "name": m.name, "active": m.active, "topics": list(m.topics)}
            )
    else:
        rows = [(m.version, m.name, "yes" * m.active, ", ".join(m.topics)) for m in models]
        print_table(("Version", "Name", "Active", "Topics"), rows)
