"""Options that several commands share. Left out, each falls back on its SYLBUS_* variable."""

import click

server = click.option("--server", metavar="HOST", help="The machine that runs Sylbus.")
redis = click.option("--redis", metavar="URL", help="A Redis of your own, as redis://HOST:PORT.")
topics = click.option("--topics", metavar="MODEL", help="A topic model; the starter by default.")
recognizer = click.option(
    "--recognizer", metavar="NAME", help="See `sylbus recognizers`; whisper by default."
)
raw = click.option("--raw", metavar="ENCODING:RATE:CHANNELS", help="For audio without a header.")
