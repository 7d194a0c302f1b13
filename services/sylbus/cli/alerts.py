"""`sylbus alerts`."""

from typing import TYPE_CHECKING

import click

from sylbus.cli.filters import with_client
from sylbus.cli.output import json_option, plain, print_json, print_table

if TYPE_CHECKING:
    from sylbus.client.requests import Requests
    from sylbus.v1.call_pb2 import Rule


@click.group()
def alerts() -> None:
    """Watch live calls for phrases and topics."""


@alerts.command()
@click.argument("words", metavar="[PHRASE]", nargs=-1)
@click.option("--phrase", hidden=True)
@click.option("--topic", help="Watch for a topic, in place of a phrase.")
@click.option(
    "--above", type=float, help="The probability that the topic must pass. [default: 0.8]"
)
@click.option("--webhook", default="", metavar="URL", help="Also post each alert here, signed.")
@json_option
@with_client
def add(
    client: "Requests",
    words: tuple[str, ...],
    phrase: str | None,
    topic: str | None,
    above: float | None,
    webhook: str,
    as_json: bool,
) -> None:
    """Add a rule: a word, a phrase or a pronunciation, or else a topic."""
    if above is not None and topic is None:
        raise click.UsageError("--above goes with --topic")
    rule = client.add_rule(
        phrase=" ".join(words) if words else phrase,
        topic=topic,
        above=0.8 if above is None else above,
        webhook=webhook,
    )
    if as_json:
        return print_json(_as_dict(rule))
    click.echo(f"Rule {rule.id} watches for {plain(_described(rule))}.")
    if webhook:
        click.echo("`sylbus alerts secret` prints the key that signs its webhooks.")
    return None


@alerts.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@with_client
def remove(client: "Requests", ids: tuple[str, ...]) -> None:
    """Remove rules."""
    for id_ in ids:
        client.remove_rule(id_)


@alerts.command("list")
@json_option
@with_client
def list_rules(client: "Requests", as_json: bool) -> None:
    """List the rules."""
    rules = client.rules()
    if as_json:
        for rule in rules:
            print_json(_as_dict(rule))
    elif rules:
        print_table(
            ["id", "watches for", "webhook"], [(r.id, _described(r), r.webhook) for r in rules]
        )
    else:
        click.echo("No rules.")


@alerts.command()
@with_client
def secret(client: "Requests") -> None:
    """Print the key that signs webhooks."""
    click.echo(client.webhook_secret())


def _described(rule: "Rule") -> str:
    return f'"{rule.phrase}"' if rule.phrase else f"the topic {rule.topic} above {rule.above:g}"


def _as_dict(rule: "Rule") -> dict[str, object]:
    what = {"phrase": rule.phrase} if rule.phrase else {"topic": rule.topic, "above": rule.above}
    return {"id": rule.id, **what, "webhook": rule.webhook}
