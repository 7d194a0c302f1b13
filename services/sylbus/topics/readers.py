"""Examples from what users have: folders, manifests, spreadsheets, YAML and plain text."""

import csv
import gzip
import io
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sylbus.errors import InputError, LimitError
from sylbus.topics.examples import Example, first_spelling

MAX_TEXT_BYTES = 512 << 20  # of one file, unpacked

_TEXT = {".txt", ".text", ".md"}
_JSON = {".jsonl", ".ndjson", ".json"}
_TABLE = {".csv", ".tsv"}
_YAML = {".yaml", ".yml"}
_WORKBOOK = {".xlsx", ".xls", ".ods", ".numbers"}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
# Other headings that people give a column. Its own name always wins.
_ALIASES = {
    "topic": ("label", "intent", "category", "class"),
    "text": ("transcript", "utterance", "phrase", "example", "sentence"),
    "audio": ("audio_filepath", "recording", "file", "path"),
}
_CONTENT = {"text", "audio", *_ALIASES["text"], *_ALIASES["audio"]}

_Rows = Iterator[tuple[int, Mapping[str, object]]]  # each with its line number


def read_examples(path: str | Path, *, loose_texts: bool = False) -> list[Example]:
    """Every example at `path`. A file that is none of the text formats is taken for a recording.

    `loose_texts` also reads the .txt files that lie beside a folder's folders.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    examples = list(_folder(path, loose_texts) if path.is_dir() else _file(path))
    if not examples:
        raise InputError(f"{path} holds no examples")
    seen: set[str] = set()
    for example in examples:
        if example.id in seen:
            raise InputError(f"{path}: two examples have the id {example.id!r}; ids must differ")
        seen.add(example.id)
    return examples


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _file(path: Path) -> Iterator[Example]:
    suffix = _suffix(path)
    if suffix in _YAML:
        yield from _yaml(path)
    elif suffix in _JSON | _TABLE:
        rows = _json_rows(path) if suffix in _JSON else _table_rows(path)
        spellings: dict[str, str] = {}
        for line, row in rows:
            yield _example(path, line, row, spellings)
    else:
        yield _whole(path, path.stem)


def _whole(path: Path, name: str, topic: str | None = None) -> Example:
    if _suffix(path) in _WORKBOOK:
        raise InputError(f"{path} is a workbook; save its sheet as CSV (UTF-8)")
    if _suffix(path) in _TEXT:
        return Example(name, topic, text=_read(path))
    return Example(name, topic, audio=path)


def _folder(root: Path, loose_texts: bool) -> Iterator[Example]:
    """A file is one example, and the first folder that it lies in names its topic."""
    found = (
        path.relative_to(root) for path in sorted(root.glob("*/**/*")) + sorted(root.glob("*"))
    )
    files = [file for file in found if not _is_clutter(file) and (root / file).is_file()]
    # Files beside the topics' folders are not examples: they may be a README, or a model.
    if any(len(file.parts) > 1 for file in files):
        files = [f for f in files if len(f.parts) > 1 or (loose_texts and _suffix(f) == ".txt")]
    examples = {}
    for file in files:
        if _suffix(file) in _JSON | _TABLE | _YAML:
            raise InputError(
                f"{root / file}: a folder of examples holds recordings and .txt files; "
                "give a manifest by its own name"
            )
        topic = file.parts[0] if len(file.parts) > 1 else None
        examples[file] = _whole(root / file, file.as_posix(), topic)
    transcripts = {(f.parent, f.stem.lower()): f for f in files if f.suffix.lower() == ".txt"}
    for file in files:  # a recording and the transcript named after it are one example
        transcript = transcripts.get((file.parent, file.stem.lower()))
        if file in examples and examples[file].audio and transcript in examples:
            examples[file] = replace(examples[file], text=examples.pop(transcript).text)
    yield from examples.values()


def _is_clutter(path: Path) -> bool:
    return any(part.startswith(".") or part.lower() in _CLUTTER for part in path.parts)


def _read(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from error
    if len(content) > MAX_TEXT_BYTES:
        raise LimitError(f"{path} holds over {MAX_TEXT_BYTES >> 20} MB of text")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _json_rows(path: Path) -> _Rows:
    text = _read(path)
    decoder = json.JSONDecoder()
    position, line = 0, 1
    # Objects are read one after another, so indented ones and a whole array of them work too.
    while position < len(text):
        if text[position] in " \t\n[],":
            line += text[position] == "\n"
            position += 1
            continue
        try:
            row, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise InputError(f"{path}, line {line}: not JSON: {reason}") from error
        if not isinstance(row, dict):
            raise InputError(f"{path}, line {line}: expected an object with `text` or `audio`")
        yield line, row
        line += text.count("\n", position, end)
        position = end


def _table_rows(path: Path) -> _Rows:
    text = _read(path)
    csv.field_size_limit(MAX_TEXT_BYTES)
    skipped, delimiter = _find_header(path, text)
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [name.strip().lower() for name in next(reader)]
        while not header[-1]:
            header.pop()
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"{path} has two columns named {twice[0]!r}")
        for cells in reader:
            line = skipped + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: more cells than columns; "
                    f"put quotes around text that holds {delimiter!r}"
                )
            repeated = [cell.strip().lower() for cell in cells[: len(header)]] == header
            if any(cell.strip() for cell in cells) and not repeated:
                yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: bad CSV: {error}") from error


def _find_header(path: Path, text: str) -> tuple[int, str]:
    """How many lines of title stand above the header, and the separator that it uses."""
    found = []
    for number, line in enumerate(islice(io.StringIO(text), 50)):
        for delimiter in ",;\t|":
            names = {name.strip(' \t\n"').lower() for name in line.split(delimiter)}
            if names & _CONTENT:
                found.append((number, delimiter, names))
    if not found:
        raise InputError(f"{path} needs a header row with a `text` or an `audio` column")
    # A title may itself be one word such as "Transcript": prefer a row that also names the topic.
    labelled = [entry for entry in found if entry[2] & {"topic", *_ALIASES["topic"]}]
    return (labelled or found)[0][:2]


def _example(path: Path, line: int, row: Mapping[str, object], topics: dict[str, str]) -> Example:
    where = f"{path}, line {line}"
    row = {name.strip().lower(): value for name, value in row.items()}

    def field(name: str) -> str | None:
        value = next((row[key] for key in (name, *_ALIASES.get(name, ())) if key in row), None)
        if isinstance(value, list | dict):
            raise InputError(f"{where}: `{name}` must be one value, not a list or an object")
        return None if value is None else str(value).strip() or None

    def number(name: str) -> float | None:
        if (value := field(name)) is None:
            return None
        try:
            if 0 <= float(value) < math.inf and (name != "channel" or float(value).is_integer()):
                return float(value)
        except ValueError:
            pass
        like = "0 or 1" if name == "channel" else "12.5"
        raise InputError(f"{where}: `{name}` is {value!r}; write a number such as {like}")

    text, audio, topic, split = field("text"), field("audio"), field("topic"), field("split")
    if text is None and audio is None:
        raise InputError(f"{where}: neither `text` nor `audio` is given")
    channel, start, end = number("channel"), number("start"), number("end")
    if end is not None and end <= (start or 0):
        raise InputError(f"{where}: `end` must come after `start`")
    return Example(
        field("id") or f"{Path(audio).stem if audio else path.name.split('.')[0]}-{line}",
        topic and first_spelling(topic, topics),
        text,
        path.parent / audio if audio else None,
        None if channel is None else int(channel),
        start,
        end,
        field("group") or audio,  # the parts of one recording stay in one fold
        split and split.lower(),
    )


def _yaml(path: Path) -> Iterator[Example]:
    import yaml

    try:
        # Nodes, not values: a topic called "no" stays text, and one named twice loses nothing.
        root = yaml.compose(_read(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if root is None:
        return
    shape = "expected each topic's name, and under it a list of phrases"
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: {shape}")
    entries = root.value
    if len(entries) == 1 and isinstance(entries[0][1], yaml.MappingNode):
        entries = entries[0][1].value  # all under one heading, such as `topics:`
    spellings: dict[str, str] = {}
    lists: set[int] = set()
    count = 0
    for name, phrases in entries:
        where = f"{path}, line {name.start_mark.line + 1}"
        if not (isinstance(name, yaml.ScalarNode) and isinstance(phrases, yaml.SequenceNode)):
            raise InputError(f"{where}: {shape}")
        if id(phrases) in lists:
            raise InputError(f"{where}: topic {name.value!r} repeats another topic's list")
        lists.add(id(phrases))
        topic = first_spelling(name.value, spellings)
        texts = []
        for phrase in phrases.value:
            if not isinstance(phrase, yaml.ScalarNode):
                line = phrase.start_mark.line + 1
                raise InputError(f"{path}, line {line}: put quotes around this phrase")
            texts.append(phrase.value)
        if not any(texts):
            raise InputError(f"{where}: topic {topic!r} has no phrases")
        for text in filter(None, texts):
            count += 1
            yield Example(f"{path.stem}-{count}", topic, text)
