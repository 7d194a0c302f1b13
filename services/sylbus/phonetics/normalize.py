"""Written text as the words that are said, each with the place where it was written."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from sylbus.phonetics import numbers


class Spoken(NamedTuple):
    word: str
    start: int  # text[start:end] is the written token, which several words may share
    end: int


# Python's \w leaves out combining marks, which are part of a word in many scripts.
_MARKS = (
    "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0df3\u0e31-\u0e4e\u3099\u309a"
)
_LETTERS = rf"[^\W\d_]+(?:[{_MARKS}]+[^\W\d_]*)*"
_WORD = re.compile(rf"{_LETTERS}(?:'{_LETTERS})*")
_ASCII_WORD = re.compile("[a-z]+(?:'[a-z]+)*")
_CHUNK = re.compile(r"\w(?:\S*[\w+#])?")
_DIGITS = re.compile(r"\d+")
_PUNCTUATION = str.maketrans("\u2018\u2019\u02bc\u2010\u2011\u2013\u2212\xa0\u202f", "'''----  ")
_ACCENTS = str.maketrans("øłđ\u0131", "oldi", "".join(map(chr, range(0x300, 0x370))))
_DIGRAPHS = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "ð": "th", "þ": "th"})

_ABBREVIATIONS = {
    "mr": "mister", "mrs": "missus", "dr": "doctor", "prof": "professor", "jr": "junior",
    "sr": "senior", "st": "street", "ave": "avenue", "rd": "road", "blvd": "boulevard",
    "apt.": "apartment", "dept": "department", "acct": "account", "appt": "appointment",
    "approx": "approximately", "etc": "et cetera", "vs": "versus", "ltd": "limited",
    "e.g.": "for example", "i.e.": "that is", "wi-fi": "wifi", "24/7": "twenty four seven",
    "401k": "four oh one k", "911": "nine one one",
}  # fmt: skip
_UNITS = {
    "kg": "kilogram", "km": "kilometer", "cm": "centimeter", "mg": "milligram", "lb": "pound",
    "lbs": "pound", "ml": "milliliter", "oz": "ounce", "gb": "gigabyte", "mb": "megabyte",
    "hr": "hour", "hrs": "hour", "min": "minute", "mins": "minute", "¢": "cent", "°": "degree",
}  # fmt: skip
_SYMBOLS = {
    "%": "percent", "&": "and", "@": "at", "+": "plus", "=": "equals", "#": "number", ".": "dot",
    "-": "minus", "½": "one half", "¼": "one quarter", "¾": "three quarters", "1/2": "one half",
    "1/3": "one third", "2/3": "two thirds", "1/4": "one quarter", "3/4": "three quarters",
    **{sign: names[1] for sign, names in numbers.CURRENCIES.items()},
}  # fmt: skip
_MONTHS = {month[:3]: month for month in numbers.MONTHS}
# Also ordinary words, so spelled only where capitals stand out.
_INITIALISMS = {"ID", "US", "IT", "AI", "IRA", "ETA", "UPS", "LA", "ER", "PO"}


def fold(word: str) -> str:
    """Lower case without accents, as CMUdict spells."""
    word = word.lower()
    if word.isascii():
        return word
    bare = unicodedata.normalize("NFKD", word.translate(_PUNCTUATION)).lower()
    return unicodedata.normalize("NFC", bare.translate(_ACCENTS).translate(_DIGRAPHS))


def foreign_fold(word: str) -> str:
    """Lower case with accents kept, as they tell words apart."""
    return unicodedata.normalize("NFC", word.lower().translate(_PUNCTUATION))


def _spell(letters: str) -> str:
    # "a." is CMUdict's name for the letter, which does not sound like the article.
    return " ".join("a." if c == "a" else c for c in letters.lower() if c.isalpha())


def _abbreviation(token: str) -> str:
    return _ABBREVIATIONS[fold(token)]


def _range(token: str) -> str:
    return " to ".join(map(numbers.number, token.split("-")))


_AMOUNT = r"(?:\d{1,3}(?:,\d{3}(?!\d)){1,4}|\d+)(?:\.\d+)?"
_SIGN = f"[{''.join(numbers.CURRENCIES)}]"
_SCALE = r"(?ai: (?:thousand|[mb]illion|trillion)\b|(?:k|m|bn?)\b)"
_HALF = r" ?[AaPp](?:\.[Mm]\b\.?|[Mm]\b)"
_AFTER_MONTH = "|".join(
    rf"(?<=\b{name} )"
    for month in map(str.title, (*numbers.MONTHS, "sept"))
    for name in (month, month + r"\.", month[:3], month[:3] + r"\.")
)
_AFTER_NUMBER = r"(?:(?<=\d)|(?<=\d ))"
_UNIT = rf"(?ai:{'|'.join(unit for unit in _UNITS if unit.isalpha())})\b|[¢°]"

# What to find and how to say it. The first rule that matches wins.
_Rule = tuple[str, Callable[[str], str]]
_NUMERIC: dict[str, _Rule] = {
    "idiom": (r"(?:24/7|401[kK]|911)\b(?![-/.,]?\d| \d)", _abbreviation),
    "date": (
        r"(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d?[-.]\d\d?[-.](?:19|20)\d\d)(?![-/]?\d)",
        numbers.date,
    ),
    "clock": (
        rf"\d\d?(?:[:.][0-5]\d)?{_HALF}|\d\d?(?::[0-5]\d){{1,2}}(?!\d)(?:{_HALF})?",
        numbers.clock,
    ),
    "price": (rf"{_AMOUNT} ?{_SIGN}(?! ?\.?\d)", numbers.money),
    "years": (r"(?:19|20)\d\d-(?:19|20)\d\d(?![- ]?\d)", _range),
    "range": (
        r"(?<!-)\d\d?-\d\d?(?= (?:business|working|minute|hour|day|week|month|year))",
        _range,
    ),
    # Seven digits or more in groups: a phone, card or account number.
    "groups": (
        r"(?=(?:[-. )]{0,2}\d){7})(?:\d+(?:(?:\) ?|-| \(?)\d+)+|\d+(?:\.\d+){2,})(?![,:]?\d)",
        numbers.digits,
    ),
    "ordinal": (r"\d{1,3}(?:,?\d{3})?(?ai:st|nd|rd|th)\b", numbers.ordinal),
    "day": (rf"(?:{_AFTER_MONTH})(?:[12]\d|3[01]|0?[1-9])\b(?![.,:]\d)", numbers.ordinal),
    "decade": (r"(?:\d\d)?\d0'?s\b", numbers.decade),
    "fraction": (r"(?<!/)(?:1/[234]|2/3|3/4)(?!/?\d)", _SYMBOLS.__getitem__),
    "quantity": (r"\d{4,6}(?= (?:dollars|euros|pounds|miles|points)\b)", numbers.amount),
    "number": (_AMOUNT, numbers.number),
}
_SIGNS: dict[str, _Rule] = {
    "money": (rf"{_SIGN} ?(?:{_AMOUNT}|\.\d+){_SCALE}?", numbers.money),
    "point": (r"(?<![\w.])\.\d+", numbers.amount),
    "symbol": (
        rf"[%&@+=½¼¾]|{_SIGN}|#(?=\d)|(?<!\S)-(?={_SIGN}?\d)|(?<=\w)\.(?=(?:com|org|net|gov|edu)\b)",
        _SYMBOLS.__getitem__,
    ),
}
_WORDS: dict[str, _Rule] = {
    "unit": (rf"(?:(?<=\b1)|(?<=\b1 ))(?<![.,]1)(?<![.,]1 )(?:{_UNIT})", lambda t: _UNITS[fold(t)]),
    "units": (rf"{_AFTER_NUMBER}(?:{_UNIT})", lambda t: _UNITS[fold(t)] + "s"),
    "thousand": (r"(?<=\d)k\b", lambda _: "thousand"),
    "saint": (
        r"(?<![a-z\d] )St\.?(?= [A-Z])|St\.(?= (?:Louis|Paul|John|Peter))",
        lambda _: "saint",
    ),
    "numero": (r"No\.(?= ?\d\d)", lambda _: "number"),
    "month": (
        rf"(?:{'|'.join(map(str.title, _MONTHS))}|Sept)\.?(?= \d)",
        lambda token: _MONTHS[token[:3].lower()],
    ),
    "abbreviation": (
        rf"(?ai:{'|'.join(re.escape(a) for a in _ABBREVIATIONS if a[0].isalpha())})(?![\w'])",
        _abbreviation,
    ),
    # U.S.A., S-M-I-T-H, and the letters of a code such as AB12.
    "letters": (
        r"(?:[A-Za-z]\.){2,}(?:[A-Z]\b)?|[A-Z](?:[-.][A-Z])+\b|[A-Z]{1,4}(?=\d)"
        r"|(?<=\d)[A-Z]{1,4}\b",
        _spell,
    ),
    "plural": (r"[A-Z]{2,3}s\b", lambda token: _spell(token[:-1]) + "'s"),
    "capitals": (r"[A-Z]{2,5}(?![\w'])", _spell),
}
_SAY = {name: say for name, (_, say) in (_NUMERIC | _SIGNS | _WORDS).items()}


def _any_of(rules: dict[str, _Rule]) -> str:
    return "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in rules.items())


_SPECIAL = re.compile(
    rf"(?=\d)(?:{_any_of(_NUMERIC)})|(?=[^a-zA-Z ])(?:{_any_of(_SIGNS)})"
    rf"|(?<![^\W\d_])(?<![\w]')(?:{_any_of(_WORDS)})"
)
# Most text is plain words, and this finds out much faster than the rules would.
_NOT_PLAIN = re.compile(r"""[^a-zA-Z\s,.?!'"():;-]|\.\w|[A-Z][-A-Z]""")
_SHORTENED = {re.split("[-.]", abbreviation)[0] for abbreviation in _ABBREVIATIONS} - {"i", "e"}


def english_words(text: str, listed: Container[str]) -> list[str]:
    if not _NOT_PLAIN.search(text):
        words = _ASCII_WORD.findall(text.lower())
        if _SHORTENED.isdisjoint(words):
            return words
    return [spoken.word for spoken in english_spans(text, listed)]


def english_spans(text: str, listed: Container[str], offset: int = 0) -> Iterator[Spoken]:
    """`listed` holds the words with a known sound; other capitals are read as letters."""
    text = text if text.isascii() else text.translate(_PUNCTUATION)
    shouting = text.isupper() and " " in text.strip()

    def plain(start: int, end: int) -> Iterator[Spoken]:
        for word in _WORD.finditer(text, start, end):
            said = fold(word[0])
            # A sign such as a superscript 2 is a letter to \w, and folds to a digit.
            for part in (said,) if said.isalpha() else _WORD.findall(said):
                yield Spoken(part, offset + word.start(), offset + word.end())

    done = 0
    for match in _SPECIAL.finditer(text):
        token, rule = match[0], str(match.lastgroup)
        if rule == "capitals" and not _is_initialism(token, listed, shouting):
            continue
        yield from plain(done, match.start())
        for part in _DIGITS.finditer(text, *match.span()) if rule == "groups" else (match,):
            for word in _SAY[rule](part[0]).split():
                yield Spoken(word, offset + part.start(), offset + part.end())
        done = match.end()
    yield from plain(done, len(text))


def _is_initialism(token: str, listed: Container[str], shouting: bool) -> bool:
    if token in _INITIALISMS:
        return not shouting
    sayable = len(token) > 3 and (shouting or re.search("[AEIOU][^AEIOU]+[AEIOU]", token))  # COVID
    return not sayable and token.lower() not in listed


_FOREIGN_WORD = re.compile(rf"{_WORD.pattern}|\d")


def foreign_spans(text: str, offset: int = 0) -> Iterator[Spoken]:
    """Words as they are written; each digit is a word."""
    for word in _FOREIGN_WORD.finditer(text.translate(_PUNCTUATION)):
        yield Spoken(foreign_fold(word[0]), offset + word.start(), offset + word.end())


def chunks(text: str) -> Iterator[re.Match[str]]:
    """What stands between spaces, less the punctuation around it: AT&T, covid-19, C++."""
    return _CHUNK.finditer(text)
