"""`sylbus train` and `sylbus evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sylbus.cli.output import json_option, plain, print_json, print_table
from sylbus.errors import InputError

if TYPE_CHECKING:
    from sylbus.settings import Settings
    from sylbus.topics import Example, TopicModel

_FILE = click.Path(dir_okay=False, path_type=Path)
_STARTER = "starter"


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    def choice(name: str, *choices: str, help: str) -> Any:
        kind = click.Choice(choices, case_sensitive=False)
        return click.option(name, type=kind, default=choices[0], show_default=True, help=help)

    for decorate in (
        json_option,
        click.option("--recognizer", metavar="NAME", help="Hears the recordings."),
        click.option("--base", metavar="MODEL", help=f"Add to this model, or to `{_STARTER}`."),
        choice("--source", "both", "text", "audio", help="Learn from transcripts or recordings."),
        click.option("--order", type=int, help="The longest n-gram: 2 syllables or 4 phones."),
        choice("--unit", "both", "syllables", "phones", help="What the n-grams are made of."),
        choice("--scorer", "linear", "ngram", help="`ngram` is a back-off model for each topic."),
        click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path)),
    ):
        command = decorate(command)
    return command


@click.command()
@click.option("-o", "--output", required=True, type=_FILE, help="The model file to write.")
@click.option("--workers", "--remote", is_flag=True, help="Use a running system's job workers.")
@_shared
def train(
    inputs: tuple[Path, ...],
    output: Path,
    workers: bool,
    base: str | None,
    recognizer: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a topic model from YAML phrases, a manifest, a CSV file or a folder for each topic."""
    from sylbus import topics
    from sylbus.phonetics import load_lexicon
    from sylbus.settings import Settings
    from sylbus.topics.labels import learnable, topic_columns

    settings, options = Settings.load(recognizer=recognizer), topics.Options(**choices)
    start = _model(base)
    everything = _read(inputs, start)
    _check_output(output, inputs, everything)
    examples = learnable(everything)
    topic_columns(examples, start)  # so that a mistake shows before any recording is decoded
    if workers:
        from sylbus.client.requests import Requests

        if base or recognizer:
            raise InputError("--workers takes neither --base nor --recognizer")
        model = Requests(settings).train(examples, options, name=output.stem)
    else:
        examples = examples if options.source == "text" else _decoded(examples, settings)
        lexicon = load_lexicon(settings.lexicon, settings.language)
        model = topics.train(examples, options, base=start, lexicon=lexicon)
    model.save(output)
    if as_json:
        print_json(
            {"model": str(output), "version": model.version, "topics": model.topics} | model.about
        )
        return
    print_table(("topic", "examples"), model.about["examples"].items())
    if held := len(everything) - len(examples):
        click.echo(f"Left out {held:,} examples whose split is for testing.")
    click.echo(f"Wrote {plain(output)}, version {model.version}.")


@click.command()
@click.option("--folds", type=click.IntRange(2), help="[default: the examples' split, or 5]")
@click.option("--topics", "model", metavar="MODEL", help=f"Test this model, or `{_STARTER}`.")
@click.option("--report", "--html", "page", type=_FILE, help="Write an HTML report here.")
@_shared
def evaluate(
    inputs: tuple[Path, ...],
    folds: int | None,
    model: str | None,
    page: Path | None,
    base: str | None,
    recognizer: str | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Measure accuracy and calibration on examples that the model has not seen."""
    from sylbus import topics
    from sylbus.phonetics import load_lexicon
    from sylbus.settings import Settings
    from sylbus.topics.labels import held_back, topic_columns

    settings, options = Settings.load(recognizer=recognizer), topics.Options(**choices)
    if model and (folds or base or options != topics.Options()):
        raise InputError(
            "--topics tests a finished model, so it takes no folds or training options"
        )
    given, start = _model(model), _model(base)
    examples = _read(inputs, given or start)
    if page:
        _check_output(page, inputs, examples)
    lexicon = load_lexicon(settings.lexicon, settings.language)
    if given:
        examples = held_back(examples) or examples
        report = topics.evaluate_model(given, _decoded(examples, settings), lexicon=lexicon)
    else:
        topic_columns(examples, start)
        examples = _decoded(examples, settings)
        report = topics.evaluate(examples, options, folds=folds, base=start, lexicon=lexicon)
    (print_json if as_json else _print_summary)(report.summary())
    if page:
        page.write_text(report.html(), encoding="utf-8")


def _print_summary(summary: dict[str, Any]) -> None:
    from sylbus.topics.report import percent

    print_table(
        ("topic", "precision", "recall", "examples"),
        (
            (topic, percent(row["precision"]), percent(row["recall"]), row["examples"])
            for topic, row in summary["topics"].items()
        ),
    )
    click.echo()
    print_table(
        ("words heard", "accuracy", "ECE"),
        (
            (r["words"] or "all", percent(r["accuracy"]), f"{r['ece']:.3f}")
            for r in summary["heard"]
        ),
    )
    click.echo(
        f"\nAccuracy {percent(summary['accuracy'])} and calibration error {summary['ece']:.3f} "
        f"on {summary['examples']:,} examples, by {summary['method']}."
    )
    if summary["accuracy_with_other"] != summary["accuracy"]:
        click.echo(
            f"That is the choice among the topics. On live calls `other` may win too: it does for "
            f"{percent(summary['called_other'])}, which leaves "
            f"{percent(summary['accuracy_with_other'])} right."
        )


def _model(name: str | None) -> "TopicModel | None":
    from sylbus.topics import STARTER_PATH, TopicModel

    if name is None:
        return None
    return TopicModel.load(STARTER_PATH if name == _STARTER and not Path(name).is_file() else name)


def _read(inputs: tuple[Path, ...], model: "TopicModel | None") -> list["Example"]:
    from dataclasses import replace

    from sylbus.topics import read_examples
    from sylbus.topics.labels import as_examples

    # An id is unique only in its own input: two folders may each hold billing/1.txt.
    examples = [
        replace(example, id=str(path / example.id)) if len(inputs) > 1 else example
        for path in inputs
        for example in read_examples(path)
    ]
    return as_examples(examples, model)


def _check_output(output: Path, inputs: tuple[Path, ...], examples: list["Example"]) -> None:
    if not output.absolute().parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists():
        sources = {*inputs, *(example.audio for example in examples if example.audio)}
        sources |= {Path(e.id) if len(inputs) > 1 else inputs[0] / e.id for e in examples}
        if output.resolve() in {path.resolve() for path in sources}:
            raise InputError(f"{output} is one of the examples; write to another name")


def _decoded(examples: list["Example"], settings: "Settings") -> list["Example"]:
    if not any(example.audio for example in examples):
        return examples
    from sylbus.recognizers.registry import load_recognizer
    from sylbus.topics import decode_examples

    with load_recognizer(
        settings.recognizer,
        threads=settings.threads,
        language=settings.language,
        lexicon=settings.lexicon,
    ) as recognizer:
        return decode_examples(examples, recognizer)
