"""Calls as JSON Lines, or as CSV that a spreadsheet opens as text, never as formulas."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from pydantic_core import to_json

from sylbus.client.records import CallRecord

_CALL = "call started_at seconds topic probability corrected utterances alerts end_reason source"
_UTTERANCE = "call started_at channel speaker start end text topic topic_now alerts"


def write_json(file: IO[str], records: Iterable[CallRecord]) -> None:
    # Most of it is numbers, which `json` writes four times as slowly.
    file.writelines(to_json(record.as_dict()).decode() + "\n" for record in records)


def write_calls(file: IO[str], records: Iterable[CallRecord]) -> None:
    """A row for each call, and a column for each name in any call's metadata."""
    rows = [(_call_cells(r), dict(r.latest.message.call.metadata)) for r in records]
    names = sorted({name for _, metadata in rows for name in metadata})
    header = [*_CALL.split(), *(f"metadata.{name}" for name in names)]
    _write(file, header, ([*cells, *(m.get(name, "") for name in names)] for cells, m in rows))


def write_utterances(file: IO[str], records: Iterable[CallRecord]) -> None:
    _write(file, _UTTERANCE.split(), (row for record in records for row in _utterance_rows(record)))


def as_text(cell: object) -> object:
    """https://owasp.org/www-community/attacks/CSV_Injection"""
    if isinstance(cell, str) and (
        cell.startswith(("\t", "\r", "\n"))
        or cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    ):
        return f"'{cell}"
    return cell


def _write(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # All text is quoted, so that a spreadsheet which splits at semicolons starts no new cell.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(map(as_text, row) for row in rows)


def _call_cells(record: CallRecord) -> list[object]:
    message = record.latest.message
    return [
        *(record.call, record.started_at.isoformat(), round(message.seconds, 3), record.topic),
        round(record.latest.posteriors.get(record.topic, 0), 4),
        *(record.corrected, message.utterances, message.alert_count),
        *(message.end_reason, message.call.source),
    ]


def _utterance_rows(record: CallRecord) -> Iterator[list[object]]:
    for update in sorted(record.history or (), key=lambda u: u.message.utterance.start):
        message, said = update.message, update.message.utterance
        yield [
            *(record.call, record.started_at.isoformat(), said.channel),
            message.call.roles.get(said.channel, ""),
            *(round(said.start, 3), round(said.end, 3), update.heard),
            *(update.topic, message.topic_now),
            "; ".join(alert.rule.phrase or alert.rule.topic for alert in message.alerts),
        ]
