"""Finds a recognizer by name, among the built-in ones and the installed plugins."""

import inspect
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from sylbus.errors import InputError, NotFoundError, SylbusError
from sylbus.phonetics.lexicon import is_english
from sylbus.recognizers.base import Recognizer
from sylbus.recognizers.isolation import IsolatedRecognizer

PLUGIN_GROUP = "sylbus.recognizers"


@dataclass(frozen=True)
class Entry:
    name: str
    usage: str
    description: str
    target: str  # MODULE:CLASS, imported only when it is chosen
    source: str = "built in"


_BUILT_IN = (
    Entry(
        "whisper",
        "whisper[:CHECKPOINT]",
        "Words and their syllables, from any Whisper checkpoint (the default)",
        "sylbus.recognizers.whisper:WhisperRecognizer",
    ),
    Entry(
        "syllable",
        "syllable[:LANGUAGE_MODEL]",
        "Syllables straight from the sound, without words; the fastest",
        "sylbus.recognizers.syllable:SyllableRecognizer",
    ),
    Entry(
        "vosk",
        "vosk[:FOLDER_OR_NAME]",
        "Words from a Vosk model, in many languages",
        "sylbus.recognizers.vosk:VoskRecognizer",
    ),
    Entry(
        "remote",
        "remote:HOST:PORT",
        "Any server of the gRPC Recognizer contract",
        "sylbus.remote.client:RemoteRecognizer",
    ),
)


def list_recognizers() -> list[Entry]:
    """Imports none of them. A plugin cannot take the name of a built-in recognizer."""
    entries = {entry.name: entry for entry in _BUILT_IN}
    for point in sorted(entry_points(group=PLUGIN_GROUP), key=lambda point: point.name):
        name, package = point.name.lower(), point.dist
        summary = "".join(package.metadata.get_all("Summary", [])) if package else ""
        source = f"{package.name} {package.version}" if package else "plugin"
        entries.setdefault(name, Entry(name, name, summary, point.value, source))
    return list(entries.values())


def find_recognizer(spec: str) -> Entry:
    name = spec.partition(":")[0].strip().lower()
    # Reading every package's entry points takes longer than the rest of a start.
    entries = _BUILT_IN if any(entry.name == name for entry in _BUILT_IN) else list_recognizers()
    for entry in entries:
        if entry.name == name:
            return entry
    choices = ", ".join(entry.usage for entry in entries)
    raise NotFoundError(f"no recognizer is called {name!r}; choose from {choices}")


def load_recognizer(
    spec: str,
    *,
    threads: int = 1,
    language: str = "en",
    lexicon: Path | None = None,
    isolated: bool = False,
) -> Recognizer:
    """`spec` is NAME or NAME:ARGUMENT.

    An isolated recognizer runs in a child process: when it crashes or hangs, the call raises
    RecognizerError and the next one gets a new process.
    """
    entry = find_recognizer(spec)
    if isolated and entry.name != "remote":  # which is elsewhere already, and has deadlines
        return IsolatedRecognizer(spec, threads=threads, language=language, lexicon=lexicon)
    try:
        return _construct(entry, spec.partition(":")[2].strip(), threads, language, lexicon)
    except SylbusError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the {entry.name} recognizer failed to load: {cause}") from error


def _construct(
    entry: Entry, argument: str, threads: int, language: str, lexicon: Path | None
) -> Recognizer:
    factory = resolve_name(entry.target)
    signature = inspect.signature(factory)
    options = {"threads": threads, "language": language, "lexicon": lexicon}
    if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        options = {name: value for name, value in options.items() if name in signature.parameters}
    if "language" not in options and not is_english(language):
        raise InputError(f"the {entry.name} recognizer knows only English, not {language!r}")
    arguments = [argument] if argument else []
    try:
        signature.bind(*arguments, **options)
    except TypeError:
        problem = "takes no argument" if argument else "needs an argument after a colon"
        raise InputError(f"the {entry.name} recognizer {problem}: {entry.usage}") from None
    recognizer = factory(*arguments, **options)
    if not isinstance(recognizer, Recognizer):
        raise InputError(f"{entry.target} did not give a sylbus.recognizers.base.Recognizer")
    return recognizer
