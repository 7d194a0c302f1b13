"""Tells the digits of a card or account number from ordinary numbers, in spoken words."""

import re
from collections.abc import Collection, Iterator, Sequence

from sylbus.privacy.suspicion import Suspicion


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each word of a number has a one-letter shape, so that the forms of numbers are patterns.
_SHAPES = {
    word: shape
    for shape, words in {
        "d": "zero one two three four five six seven eight nine",
        "e": "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
        "t": "twenty thirty forty fifty sixty seventy eighty ninety",
        "h": "hundred",
        "k": "thousand million billion trillion",
        "o": "oh o owe",
        "s": "for fore to too won ate tree free sex sicks fife niner nein naught nought",
        "x": "double triple treble quadruple zeros zeroes ones twos threes fours fives sixes "
        "sevens eights nines",
    }.items()
    for word in words.split()
}
_HOMOPHONES = "osx"
_TENS = "(?:td?|e|d)"
_HUNDREDS = f"(?:{_TENS}?h{_TENS}?|{_TENS})"
_CARDINAL = re.compile(f"{_HUNDREDS}|{_HUNDREDS}?k(?:{_HUNDREDS}k)?{_HUNDREDS}?")
_SHORT = re.compile(f"{_TENS}|{_TENS}?h|{_HUNDREDS}?k")  # small, or round
_TIME_OR_YEAR = re.compile(f"{_TENS}(?:td?|e|od)|dk{_TENS}")

_HESITATIONS = _set("uh um er erm ah eh hm hmm mm")
_FILLERS = _HESITATIONS | _set("and then dash hyphen space slash dot sorry okay ok yeah yep")
_INTRODUCERS = _FILLERS | _set(
    "is it's its that's are they're was be being with by reads says goes go have got again so "
    "yes sure right alright ready well see no mean next last first starts starting begins"
)
_CUES = _set(
    "card account number numbers digit digits pin code cvv cvc security routing iban social "
    "ssn passcode password visa mastercard amex expiry expiration expires ending ends"
)
_UNITS = _set(
    "dollar dollars buck bucks cent cents pound pounds pence euro euros yen rupees percent "
    "second seconds sec minute minutes hour hours day days week weeks month months year years "
    "moment more time times business working o'clock am pm ounce ounces mile miles kilometers "
    "feet inches degrees people cards accounts payments charges digit digits numbers"
)
_ORDINALS = _set("first third fourth fifth sixth seventh eighth ninth")
_BEFORE_PRONOUN = _set(
    "the this that which no any every each another other new old good same right last first next "
    "have got"
)


def find_digits(
    words: Sequence[str], pauses: Collection[int], amounts: Collection[int], suspicion: Suspicion
) -> set[int]:
    """The indexes of the words to mask.

    `pauses` are the words followed by punctuation, and `amounts` those written as money, a
    percentage or a time of day.
    """
    found: set[int] = set()
    cue = next((i for i, word in enumerate(words) if has_cue([word])), len(words))
    for run in _runs(words, amounts):
        if found:
            suspicion = Suspicion.READING
        elif cue < run[0]:
            suspicion = max(suspicion, Suspicion.CUED)
        if _is_secret(words, run, run[-1] in pauses, suspicion):
            found.update(run)
    return found


def has_cue(words: Sequence[str]) -> bool:
    return any(word.removesuffix("'s") in _CUES for word in words)


def is_framing(word: str) -> bool:
    """Whether people say the word around a number, as they do "okay" and "then"."""
    return word in _INTRODUCERS or word in _CUES


def _runs(words: Sequence[str], amounts: Collection[int]) -> Iterator[list[int]]:
    """Stretches of possible digits, which fillers and spelled letters do not interrupt."""
    run: list[int] = []
    for i, word in enumerate(words):
        if word in _SHAPES and i not in amounts:
            run.append(i)
        elif run and word not in _FILLERS and (len(word) > 1 or word in "ai"):
            yield run
            run = []
    if run:
        yield run


def _is_secret(words: Sequence[str], run: list[int], pause: bool, suspicion: Suspicion) -> bool:
    shape = "".join(_SHAPES[words[i]] for i in run)
    before = next((w for w in words[max(run[0] - 2, 0) : run[0]][::-1] if w != "a"), "")
    after = words[run[-1] + 1 : run[-1] + 6]
    introduced = not before or before in _INTRODUCERS
    last = _FILLERS.issuperset(after)
    number = shape.strip(_HOMOPHONES)
    if not number:
        if shape == "o":  # the commonest of interjections
            needed = Suspicion.CUED if _HESITATIONS.issuperset(after) else Suspicion.READING
            return introduced and last and suspicion >= needed
        return len(shape) > 2 or (introduced and last and (not before or suspicion > 0))
    if len(shape) - len(number) > 2 or "xd" in shape:
        return True

    ends, introduced = pause or last, introduced or has_cue([before])
    spoken = [words[i] for i in run if _SHAPES[words[i]] not in _HOMOPHONES]
    between = set(words[run[0] : run[-1]])
    is_range = between & {"to", "and"} and re.fullmatch(f"{_TENS}[hk]?s?{_TENS}[hk]?", number)
    is_time = _TIME_OR_YEAR.fullmatch(number)
    usual = is_range or _CARDINAL.fullmatch(number) or (is_time and suspicion < Suspicion.READING)
    if usual and not ends and _counts_something(after, number):
        return False
    if suspicion == Suspicion.READING:
        return spoken != ["one"] or (ends and introduced) or not _is_pronoun(before, after)
    if spoken == ["one"] and _is_pronoun(before, after):
        return False
    if _SHORT.fullmatch(number) or is_range:
        if suspicion == Suspicion.NONE or spoken == ["one"]:
            return introduced and ends
        return ends or (introduced and bool(before))
    if is_time:
        return suspicion == Suspicion.CUED or (introduced and ends)
    return True


def _is_pronoun(before: str, after: Sequence[str]) -> bool:
    return before in _BEFORE_PRONOUN or after[:1] == ["of"]


def _counts_something(after: Sequence[str], number: str) -> bool:
    return (
        after[0] in _UNITS
        or (number == "t" and after[0] in _ORDINALS)
        or (after[0] in "ap" and after[1:2] == ["m"])
    )
