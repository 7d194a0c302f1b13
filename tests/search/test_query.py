import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.errors import InputError, LimitError
from sylbus.phonetics import PHONES
from sylbus.search import parse_query


@pytest.mark.parametrize("text", ["debit card", "  DEBIT\tCard! ", '"debit-card"'])
def test_words_are_read_as_users_type_them(text):
    assert parse_query(text).syllables == ("D EH", "B IH T", "K AA R D")


@pytest.mark.parametrize("text", ["/K AA R/", "/ k aa1 r /", "/K_AA_R/"])
def test_a_pronunciation_stands_between_slashes(text):
    assert parse_query(text).syllables == ("K AA R",)


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("", InputError, "empty"),
        (" \n", InputError, "empty"),
        ("?!", InputError, "cannot pronounce"),
        ("//", InputError, "cannot pronounce"),
        ("你好", InputError, "cannot pronounce"),
        ("refund 你好", InputError, "cannot pronounce '你好'"),
        ("/K AH0 Q/", InputError, "'Q' is not an ARPAbet phone"),
        pytest.param("a" * 10**7, LimitError, "10,000,000 characters", id="huge"),
        pytest.param("bank " * 60, LimitError, "240 phones", id="long"),
    ],
)
def test_a_bad_query_names_its_fault(text, error, cause):
    with pytest.raises(error, match=cause):
        parse_query(text)


@given(st.text(max_size=30))
def test_any_text_gives_phones_or_a_clear_error(text):
    try:
        query = parse_query(text)
    except (InputError, LimitError) as error:
        assert "\n" not in str(error)
    else:
        assert set(PHONES) >= set(" ".join(query.syllables).split()) != set()
