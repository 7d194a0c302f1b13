import json

import pytest
from click.testing import CliRunner

from sylbus.cli.engines import recognizers
from sylbus.errors import InputError, NotFoundError
from sylbus.recognizers.registry import load_recognizer

pytestmark = pytest.mark.usefixtures("plugins")


def test_the_listing_has_built_ins_and_plugins():
    lines = CliRunner().invoke(recognizers, ["--json"]).stdout.splitlines()
    sources = {row["name"]: row["source"] for row in map(json.loads, lines)}
    assert list(sources)[:4] == ["whisper", "syllable", "vosk", "remote"]
    assert sources["vosk"] == "built in"  # though a plugin asks for the name
    assert sources["pocketsphinx"] == "sylbus-pocketsphinx 1.0"
    assert "About misbehaving" in CliRunner().invoke(recognizers).stdout


def test_a_plugin_gets_its_argument_and_the_options_that_it_names():
    recognizer = load_recognizer(f"Fickle:{__file__}", threads=3, language="fr")
    assert recognizer.made_with == (__file__, 3, "fr")
    assert load_recognizer("needy:a:b", threads=3).argument == "a:b"


@pytest.mark.parametrize(
    ("spec", "options", "kind", "cause"),
    [
        ("wisper", {}, NotFoundError, "choose from whisper.*pocketsphinx"),
        ("needy", {}, InputError, "needs an argument"),
        ("needy:x", {"language": "fr"}, InputError, "only English"),
        ("remote", {}, InputError, "remote:HOST:PORT"),
        ("remote:localhost", {}, InputError, "remote:HOST:PORT"),
        ("impostor", {}, InputError, "did not give"),
        ("unimportable", {}, InputError, "no_such_module"),
        ("unimportable", {"isolated": True}, InputError, "no_such_module"),
        ("vosk:nowhere", {"isolated": True}, NotFoundError, "nowhere"),
    ],
)
def test_a_bad_choice_names_its_cause(spec, options, kind, cause):
    with pytest.raises(kind, match=cause):
        load_recognizer(spec, **options)
