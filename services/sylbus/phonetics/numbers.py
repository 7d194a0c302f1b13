"""Written numbers, money, times and dates as an American English speaker says them."""
# ruff: noqa: SIM905 (word lists read best as text)

import re

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_SCALE_LETTERS = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip
MONTHS = """january february march april may june july august september october november
    december""".split()
CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "¥": ("yen", "yen", "sen", "sen"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
}


def digits(text: str) -> str:
    return " ".join(_SMALL[int(character)] for character in text if character.isdecimal())


def cardinal(n: int) -> str:
    if n < 20:
        return _SMALL[n]
    if n < 100:
        head, rest = _TENS[n // 10 - 2], n % 10
    else:
        scale = next(scale for scale in _SCALES if n >= scale)
        head, rest = f"{cardinal(n // scale)} {_SCALES[scale]}", n % scale
    return f"{head} {cardinal(rest)}" if rest else head


def _pair(n: int, zero: str) -> str:
    """The last two digits of a year or a time."""
    return zero if n == 0 else f"oh {_SMALL[n]}" if n < 10 else cardinal(n)


def amount(text: str) -> str:
    """A quantity, as 1,250.5."""
    whole, _, fraction = text.replace(",", "").partition(".")
    said = cardinal(int(whole)) if 0 < len(whole) <= 15 else digits(whole)
    return f"{said} point {digits(fraction)}" if fraction else said


def number(text: str) -> str:
    """Bare digits, which on a call are more often a code or a year than a quantity."""
    if not text.isdecimal():
        return amount(text)
    if len(text) > 6 or text[0] == "0":
        return digits(text)
    n = int(text)
    if n < 1000 or n % 1000 == 0 or 2000 < n < 2010:
        return cardinal(n)
    if 1500 <= n < 2100 or (n < 10_000 and n % 100 == 0):
        return f"{cardinal(n // 100)} {_pair(n % 100, 'hundred')}"
    return digits(text)


def ordinal(text: str) -> str:
    *head, last = amount(text.rstrip("stndrhSTNDRH")).split()
    return " ".join([*head, _ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


def decade(text: str) -> str:
    return re.sub("y$", "ie", number(text.rstrip("'s"))) + "s"


def money(text: str) -> str:
    """As $25, £1.50, $3 million, $5k or 20€."""
    one, many, cent, cents = next(names for sign, names in CURRENCIES.items() if sign in text)
    value, scale = re.findall(r"([\d.,]+) ?([a-z]*)", text.lower())[0]
    if scale:
        return f"{amount(value)} {_SCALE_LETTERS.get(scale, scale)} {many}"
    whole, _, fraction = value.partition(".")
    if len(fraction) not in (0, 2):
        return f"{amount(value)} {many}"
    large, small = amount(whole or "0"), cardinal(int(fraction or "0"))
    parts = [f"{large} {one if large == 'one' else many}"] if large != "zero" else []
    parts += [f"{small} {cent if small == 'one' else cents}"] if small != "zero" else []
    return " and ".join(parts) or f"zero {many}"


def clock(text: str) -> str:
    """As 9:05, 3pm or 10.30 a.m."""
    hour, minute, *seconds = [*map(int, re.findall(r"\d+", text)), 0]
    half = {"a": "a. m", "p": "p m"}.get(re.sub("[^ap]", "", text.lower()), "")
    sharp = "" if half else "o'clock" if 0 < hour <= 12 else "hundred"
    tail = _pair(seconds[0], "") if seconds else ""
    return f"{cardinal(hour)} {_pair(minute, sharp)} {tail} {half}"


def date(text: str) -> str:
    """As 2024-03-05 or 3/5/24: the month comes before the day unless it cannot."""
    fields = re.findall(r"\d+", text)
    month, day, year = fields[1:] + fields[:1] if len(fields[0]) == 4 else fields
    if int(month) > 12:
        month, day = day, month
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return digits(text)
    said = number(year) if len(year) == 4 else _pair(int(year), "two thousand")
    return f"{MONTHS[int(month) - 1]} {ordinal(day)} {said}"
