import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.phonetics import guess_accuracy, syllable_agreement
from sylbus.cli.phonetics import syllabify as command
from sylbus.errors import InputError
from sylbus.phonetics import PHONES, VOWELS, Lexicon, load_lexicon, syllabify
from sylbus.phonetics.dictionary import cmudict

english = load_lexicon()


@pytest.fixture
def own(tmp_path):
    def own(content, language="en"):
        (path := tmp_path / "words.txt").write_bytes(content.encode())
        return Lexicon(path, language)

    return own


@pytest.mark.parametrize(
    ("word", "syllables"),
    [
        ("Cancel", "K AE N . S AH L"),
        ("extra", "EH K . S T R AH"),
        ("athlete", "AE TH . L IY T"),
        ("outside", "AW T . S AY D"),
        ("idea", "AY . D IY . AH"),
        ("café", "K AH . F EY"),
        ("a.", "EY"),
        ("hmmmmm", "HH M"),
        ("zorblat", "Z AO R . B L AE T"),
        ("sylbus's", "S IH L . B AH . S IH Z"),
        ("xkq", "EH K . S K EY . K Y UW"),
        ("한국", ""),
    ],
)
def test_syllables(word, syllables):
    assert " . ".join(english.syllables(word)) == syllables


def test_every_listed_word_is_found_and_no_other():
    assert all(map(cmudict().get, english))
    assert not any(word in english for word in ("", "!", "zzzzzz", "car\tK AA R", "\udc80"))
    assert english.pronunciations("read") == (("R EH D",), ("R IY D",))


@given(st.lists(st.sampled_from(PHONES), min_size=1))
def test_syllables_keep_the_phones_and_have_one_vowel_each(phones):
    syllables = syllabify(phones)
    assert " ".join(syllables).split() == phones
    vowels = [sum(phone in VOWELS for phone in syllable.split()) for syllable in syllables]
    assert set(vowels) == {1} or vowels == [0]


@given(st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=60))
def test_any_letters_can_be_said(word):
    assert english.phones(word)
    assert set(english.phones(word)) <= set(PHONES)


def test_breaks_agree_with_the_reference(data):
    entries, breaks = syllable_agreement(data)
    assert entries >= 0.93
    assert breaks >= 0.95


def test_words_never_trained_on_are_guessed_well():
    words, phones = guess_accuracy(step=10)
    assert words > 0.68
    assert phones > 0.92


def test_listed_words_need_no_numpy():
    script = "import sys, sylbus.phonetics as p; p.transcript_from_text('$5'); print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.parametrize(
    "content",
    [
        "tomato T AH M AA T OW\nB2B B IY T UW B IY\n",
        ";;; mine\nTOMATO  T AH0 M AA1 T OW2 # British\nTOMATO(2)  T OW\n\nb2b\tb iy t uw b iy",
        '\ufeffMine;\r\n;\r\nWord;Phones\r\n"tomato";"T AH M AA T OW"\r\nb2b;B IY T UW B IY;\r\n',
        "tomato,T,AH,M,AA,T,OW\nb2b, B IY . T UW . B IY\n",
        'Phones,Note,Word\nT AH M AA T OW,"red, round",tomato\n,,\nB IY T UW B IY,,b2b',
        "tomato\xa0T AH M AA T OW\nb2b | B IY T UW B IY",
        "tomato 1.0 T AH M AA T OW\nb2b 0.5 B IY T UW B IY\n",
    ],
)
def test_own_words_add_and_replace(own, content):
    said = own(content).text_syllables("Tomato (B2B), 2 cars")
    assert said == ["T AH", "M AA", "T OW", "B IY", "T UW", "B IY", "T UW", "K AA R Z"]


def test_own_breaks_are_kept(own):
    assert own("extra EH K S - T R AH").syllables("extra") == ("EH K S", "T R AH")


def test_another_language_has_its_own_phones_and_no_english(own):
    spanish = own("tres t ɾ e s\notro o t ɾ o\nsí s i\nalto a l t o\nsal s a l", "es")
    assert spanish.text_syllables("¡Otro! Sí, alto.") == ["o", "t ɾ o", "s i", "a l", "t o"]
    assert spanish.spoken_words("año 25") == ["año", "2", "5"]
    assert spanish.syllables("come") == ("c o", "m e")
    assert len(load_lexicon(None, "ko").text_syllables("한국어")) == 3
    assert load_lexicon(None, "hi").spoken_words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("car K AA R\nbus B AX S\n", "line 2: 'AX' is not"),
        ("bus B AX S\n", "line 1: 'AX' is not"),
        ("car K AA R\n\nbus\n", "line 3: expected"),
        ("# nothing\n", "no pronunciations"),
    ],
)
def test_a_bad_file_names_the_line(own, content, cause):
    with pytest.raises(InputError, match=cause):
        own(content)


def test_the_command():
    lines = CliRunner().invoke(command, ["--json", "Zorblat", "2"]).stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"word": "zorblat", "syllables": ["Z AO R", "B L AE T"], "guessed": True},
        {"word": "two", "syllables": ["T UW"], "guessed": False},
    ]
    assert "K AE N . S AH L" in CliRunner().invoke(command, ["cancel"]).stdout
    assert isinstance(CliRunner().invoke(command, ["?"]).exception, InputError)
