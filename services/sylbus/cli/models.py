"""Commands for the topic models of a running system."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sylbus.cli import options
from sylbus.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from sylbus.v1.aggregator_pb2 import ModelInfo


@click.group()
def topics() -> None:
    """Switch the topic model of a running system. Calls in progress keep theirs."""


@topics.command()
@click.argument("model", type=click.Path(path_type=Path))
@options.server
@json_option
def push(model: Path, server: str | None, as_json: bool) -> None:
    """Score new calls with this model file."""
    from sylbus.topics import TopicModel
    from sylbus.v1.aggregator_pb2 import PushModelRequest

    content = TopicModel.load(model).to_bytes()
    request = PushModelRequest(content=content, name=model.stem, activate=True)
    _show([_ask(server, "PushModel", request)], as_json)


@topics.command("list")
@options.server
@json_option
def list_(server: str | None, as_json: bool) -> None:
    """Show the stored models, newest first."""
    from google.protobuf.empty_pb2 import Empty

    _show(_ask(server, "ListModels", Empty()).models, as_json)


@topics.command()
@click.argument("version")
@options.server
@json_option
def use(version: str, server: str | None, as_json: bool) -> None:
    """Score new calls with a stored model, such as the one before."""
    from sylbus.v1.aggregator_pb2 import ModelName

    _show([_ask(server, "ActivateModel", ModelName(version=version))], as_json)


@topics.command()
@click.argument("version", default="")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@options.server
def pull(version: str, output: Path, server: str | None) -> None:
    """Save a stored model, or the active one, as a file."""
    from sylbus.topics import TopicModel
    from sylbus.v1.aggregator_pb2 import ModelName

    TopicModel.from_bytes(_ask(server, "GetModel", ModelName(version=version)).content).save(output)


def _ask(server: str | None, method: str, request: "Message") -> Any:
    from sylbus.rpc.channels import authorization, connected
    from sylbus.settings import Settings
    from sylbus.v1.aggregator_pb2_grpc import AggregatorStub

    settings = Settings.load(server=server)
    with connected(settings, "aggregator", AggregatorStub) as stub:
        return getattr(stub, method)(request, timeout=120, metadata=authorization(settings))


def _show(models: Iterable["ModelInfo"], as_json: bool) -> None:
    if as_json:
        for m in models:
            print_json(
                {"version": m.version, "name": m.name, "active": m.active, "topics": list(m.topics)}
            )
    else:
        rows = [(m.version, m.name, "yes" * m.active, ", ".join(m.topics)) for m in models]
        print_table(("Version", "Name", "Active", "Topics"), rows)
