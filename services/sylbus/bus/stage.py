"""What a service tells the consumer loop: how to turn a queue's entries into outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from google.protobuf.message import DecodeError, Message

from sylbus.bus import keys
from sylbus.v1.call_pb2 import Utterance

Command = tuple[str | bytes | int | float, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    call: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Outcome:
    """Redis commands that run if, and only if, this worker is the one to finish the entries."""

    entries: Sequence[Entry]
    commands: Sequence[Command] = ()
    # A hash's key, a field and the value that was read there. If it has changed since, the
    # entries are processed again.
    guard: tuple[str, str, bytes] = ("", "", b"")


def publish(stream: str, call: str, message: Message, most: int | None = None) -> Command:
    limit = ("MAXLEN", "~", most) if most else ()
    return ("XADD", stream, *limit, "*", "call", call, "data", message.SerializeToString())


class Stage(ABC):
    stream: str
    batch_size: int = 64
    # A cheap stage spends most of its time waking up, so under load it lets entries gather for
    # this many seconds. The first one after a quiet spell does not wait.
    gather: float = 0.03

    @abstractmethod
    def process(self, entries: Sequence[Entry]) -> Sequence[Outcome]:
        """Outcomes that cover every entry. UnavailableError means "later", not "bad entry"."""

    def set_aside(self, entry: Entry, reason: str) -> Sequence[Command]:
        """What else to do when an entry goes to the dead letters."""
        return ()


class UtteranceStage(Stage):
    """A stage on a call's path, where every utterance must reach the aggregator in some form."""

    def set_aside(self, entry: Entry, reason: str) -> Sequence[Command]:
        try:
            utterance = Utterance.FromString(entry.data)
        except DecodeError:
            return ()
        if utterance.error or not utterance.call:
            return ()
        for content in ("audio", "transcript", "evidence"):
            utterance.ClearField(content)
        utterance.error = reason
        return [publish(keys.SCORES, entry.call, utterance)]
