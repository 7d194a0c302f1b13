"""`sylbus lm`."""

from pathlib import Path

import click

from sylbus.cli.output import json_option, print_json, print_table
from sylbus.cli.phonetics import language_option, lexicon_option

_UNITS = click.Choice(["words", "syllables", "phones"], case_sensitive=False)
_SMOOTHINGS = click.Choice(["kneser-ney", "witten-bell", "good-turing"], case_sensitive=False)
_FILE = click.Path(dir_okay=False, path_type=Path)
_texts = click.argument("texts", nargs=-1, required=True, type=click.Path(path_type=Path))


@click.group()
def lm() -> None:
    """Train, measure and convert n-gram language models."""


@lm.command(context_settings={"show_default": True})
@_texts
@click.option("-o", "--output", required=True, type=_FILE, help="NAME.arpa, .arpa.gz or .npz.")
@click.option("--unit", type=_UNITS, default="syllables")
@click.option("--order", type=click.IntRange(1, 100), default=3)
@click.option("--smoothing", type=_SMOOTHINGS, default="kneser-ney")
@click.option("--vocabulary-size", type=click.IntRange(1), help="Keep the most frequent tokens.")
@click.option("--min-count", type=click.IntRange(1), default=1, help="Drop rarer n-grams.")
@lexicon_option
@language_option
@json_option
def train(
    texts: tuple[Path, ...],
    output: Path,
    unit: str,
    order: int,
    smoothing: str,
    vocabulary_size: int | None,
    min_count: int,
    lexicon: Path | None,
    language: str,
    as_json: bool,
) -> None:
    """Learn a model from text files, folders or manifests, a sentence to a line."""
    from sylbus import ngram
    from sylbus.errors import InputError

    if output.resolve() in {text.resolve() for text in texts}:
        raise InputError(f"{output} is one of the texts; give the model another name")
    sentences = _sentences(texts, unit, lexicon, language)
    vocabulary = ngram.build_vocabulary(sentences, vocabulary_size)
    model = ngram.train(sentences, order, smoothing, vocabulary=vocabulary, min_count=min_count)
    model.save(output)
    ngrams = [len(level.keys) for level in model.levels]
    tokens = sum(map(len, sentences))
    _show({"model": str(output), "unit": unit, "tokens": tokens, "ngrams": ngrams}, as_json)


@lm.command()
@click.argument("model", type=_FILE)
@_texts
@click.option("--unit", type=_UNITS, help="By default, told from the model's vocabulary.")
@lexicon_option
@language_option
@json_option
def perplexity(
    model: Path,
    texts: tuple[Path, ...],
    unit: str | None,
    lexicon: Path | None,
    language: str,
    as_json: bool,
) -> None:
    """Measure how well a model predicts text; lower is better."""
    from sylbus.ngram import load_model
    from sylbus.ngram.vocabulary import unit_of

    loaded = load_model(model)
    unit = unit or unit_of(loaded.vocabulary)
    result = loaded.perplexity(_sentences(texts, unit, lexicon, language))
    _show({"unit": unit, **result._asdict(), "perplexity": round(result.perplexity, 3)}, as_json)


@lm.command()
@click.argument("model", type=_FILE)
@click.argument("output", type=_FILE)
def convert(model: Path, output: Path) -> None:
    """Write a model again as .arpa, .arpa.gz or .npz."""
    from sylbus.ngram import load_model

    load_model(model).save(output)


def _sentences(
    paths: tuple[Path, ...], unit: str, lexicon: Path | None, language: str
) -> list[list[str]]:
    from sylbus.errors import InputError
    from sylbus.ngram import tokenize
    from sylbus.phonetics import load_lexicon
    from sylbus.progress import track
    from sylbus.topics.readers import read_examples

    sounds = load_lexicon(lexicon, language)
    lines: list[str] = []
    for path in paths:
        examples = read_examples(path, loose_texts=True)
        texts = [example.text for example in examples if example.text is not None]
        if not texts:
            raise InputError(f"{path} has no text: give .txt files, or a manifest with `text`")
        lines += (line for text in texts for line in text.splitlines())
    return [tokens for line in track(lines, "Reading") if (tokens := tokenize(line, unit, sounds))]


def _show(record: dict[str, object], as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        print_table(list(record), [list(record.values())])
