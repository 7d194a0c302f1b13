"""`sylbus syllabify`."""

from pathlib import Path

import click

from sylbus.cli.output import json_option, print_json, print_table

lexicon_option = click.option(
    "--lexicon",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="SYLBUS_LEXICON",
    help="A pronunciation file that adds or replaces words.",
)
language_option = click.option(
    "--language", default="en", envvar="SYLBUS_LANGUAGE", show_default=True, help="Of the text."
)


@click.command()
@click.argument("words", nargs=-1, required=True)
@lexicon_option
@language_option
@json_option
def syllabify(words: tuple[str, ...], lexicon: Path | None, language: str, as_json: bool) -> None:
    """Show the syllables of words or text, with numbers spelled out."""
    from sylbus.errors import InputError
    from sylbus.phonetics import load_lexicon

    sounds = load_lexicon(lexicon, language)
    text = " ".join(words)
    spoken = sounds.spoken_words(text)
    if not any(map(sounds.syllables, spoken)):
        raise InputError(f"nothing in {text!r} can be said in {language!r}; see --language")
    rows = [(word, sounds.syllables(word), word not in sounds) for word in spoken]
    if as_json:
        for word, syllables, guessed in rows:
            print_json({"word": word, "syllables": syllables, "guessed": guessed})
    else:
        print_table(
            ["word", "syllables", "source"],
            [(w, " . ".join(s), "guessed" if guessed else "lexicon") for w, s, guessed in rows],
        )
