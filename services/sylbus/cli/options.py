"""Options that several commands share. Left out, each falls back on its SYLBUS_* variable."""

from collections.abc import Callable

import click

Command = Callable[..., None]

server = click.option("--server", metavar="HOST", help="The machine that runs Sylbus.")
redis = click.option("--redis", metavar="URL", help="A Redis of your own, as redis://HOST:PORT.")
topics = click.option("--topics", metavar="MODEL", help="A topic model; the starter by default.")
recognizer = click.option(
    "--recognizer", metavar="NAME", help="See `sylbus recognizers`; whisper by default."
)
raw = click.option("--raw", metavar="ENCODING:RATE:CHANNELS", help="For audio without a header.")
roles = click.option(
    "--roles",
    default="",
    metavar="A,B",
    callback=lambda _context, _option, text: [r.strip() for r in text.split(",")] if text else [],
    help="Who speaks on each channel.",
)


def labels(help: str) -> Callable[[Command], Command]:
    def parse(_context: object, _option: object, values: tuple[str, ...]) -> dict[str, str]:
        pairs = [value.partition("=") for value in values]
        if not all(name and equals for name, equals, _ in pairs):
            raise click.BadParameter("write it as NAME=VALUE")
        found = {name: value for name, _, value in pairs}
        if len(found) < len(set(values)):
            raise click.BadParameter("a call has one value for each name, so give each name once")
        return found

    return click.option(
        "-m", "--metadata", multiple=True, metavar="NAME=VALUE", callback=parse, help=help
    )
