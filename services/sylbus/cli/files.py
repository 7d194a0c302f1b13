"""Commands that work on files, with no server."""

import sys
from typing import TYPE_CHECKING

import click

from sylbus.cli import options
from sylbus.cli.output import json_option, plain, print_error, print_json
from sylbus.errors import SylbusError

if TYPE_CHECKING:
    from sylbus.transcript import Utterance


class _Errors:
    """Reports each bad input as it is met; the command fails once the rest are done."""

    seen = False

    def __call__(self, error: SylbusError) -> None:
        self.seen = True
        print_error(error)


@click.command()
@click.argument("files", nargs=-1, required=True)
@options.recognizer
@options.raw
@click.option("--mask", is_flag=True, help="Hide runs of digits, as on monitored calls.")
@json_option
def transcribe(
    files: tuple[str, ...], recognizer: str | None, raw: str | None, mask: bool, as_json: bool
) -> None:
    """Write out recordings, utterance by utterance. A file named - is standard input."""
    from sylbus import pipeline
    from sylbus.audio import RawFormat
    from sylbus.privacy import mask_digits

    errors, form = _Errors(), RawFormat.parse(raw) if raw else None
    masking: dict[tuple[str, int], bytes] = {}
    for u in pipeline.transcribe(files, recognizer, raw=form, on_error=errors):
        if mask:
            u, masking[u.call, u.channel] = mask_digits(u, masking.get((u.call, u.channel), b""))
        if as_json:
            print_json(_record(u))
        elif heard := u.transcript.text or " . ".join(s.phones for s in u.transcript.syllables):
            click.echo(plain(f"{u.call}  {u.start:7.2f} {u.end:7.2f}  [{u.channel}]  {heard}"))
    sys.exit(errors.seen)


def _record(u: "Utterance") -> dict[str, object]:
    def timed(start: float, end: float, confidence: float) -> dict[str, float]:
        return {"start": round(start, 3), "end": round(end, 3), "confidence": round(confidence, 3)}

    transcript = u.transcript
    return {
        "call": u.call,
        "channel": u.channel,
        "start": round(u.start, 3),
        "end": round(u.end, 3),
        "text": transcript.text,
        "words": [
            {"text": w.text, **timed(w.start, w.end, w.confidence)} for w in transcript.words
        ],
        "syllables": [
            {"phones": s.phones, **timed(s.start, s.end, s.confidence)}
            for s in transcript.syllables
        ],
    }


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@options.topics
@options.recognizer
@options.raw
@json_option
def identify(
    inputs: tuple[str, ...],
    topics: str | None,
    recognizer: str | None,
    raw: str | None,
    as_json: bool,
) -> None:
    """Give the topic of recordings, texts or a manifest's rows."""
    from dataclasses import asdict
    from itertools import islice

    from sylbus import pipeline
    from sylbus.audio import RawFormat

    errors, form = _Errors(), RawFormat.parse(raw) if raw else None
    for found in pipeline.identify(inputs, topics, recognizer, raw=form, on_error=errors):
        if as_json:
            print_json(asdict(found))
        else:
            best = [f"{topic} {p:.0%}" for topic, p in islice(found.posteriors.items(), 3)]
            click.echo(plain(f"{found.call}  {best[0]}  (then {', '.join(best[1:])})"))
    sys.exit(errors.seen)
