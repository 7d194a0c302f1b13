"""Finds spoken digits in error-prone syllables, where there are no words to read."""

from collections.abc import Iterator, Sequence
from functools import cache

from sylbus.privacy.suspicion import Suspicion

# Each number word, after the evidence that hearing it gives: less where it is also a common sound.
_NUMBERS = """
    5 Z IH R OW, 5 Z IY R OW, 1 OW, 3 W AH N, 2 T UW, 4 TH R IY, 3 F AO R, 4 F AY V, 5 S IH K S,
    6 S EH V AH N, 2.5 EY T, 4 N AY N, 2.5 T EH N, 6 IH L EH V AH N, 6 T W EH L V, 6 TH ER T IY N,
    6 F AO R T IY N, 6 F IH F T IY N, 7 S IH K S T IY N, 8 S EH V AH N T IY N, 5 EY T IY N,
    6 N AY N T IY N, 6 T W EH N T IY, 5 TH ER D IY, 5 F AO R T IY, 5 F IH F T IY, 6 S IH K S T IY,
    7 S EH V AH N T IY, 4 EY T IY, 5 N AY N T IY, 5 HH AH N D R AH D, 5 TH AW Z AH N D,
    3 D AH B AH L, 3 T R IH P AH L
"""
_CUES = ("N AH M B", "K AA R D", "K AW N T", "K OW D", "D IH JH")
# Phones that a telephone line makes hard to tell apart.
_ALIKE = (
    "F TH S HH, S Z SH, V DH Z B, F V, T D K P, T TH CH, K G, B D P, N M NG, N D, L R W, R ER, "
    "IY IH EY, IH EH AH, EH AE EY, AH AA AO, AA AY AE AW, AO OW UH, OW UW, OW AH, AH ER, UW UH IH"
)
_SIMILAR, _DROPPED, _OTHER = 1.6, 2.0, 1.0  # what each kind of error takes from the evidence
# The evidence needed, by suspicion: anywhere, and at either end of an utterance.
_ANYWHERE = (13.0, 11.0, 8.0)
_AT_END = (8.0, 2.0, 2.0)
_LONGEST = 8


def find_digit_sounds(syllables: Sequence[str], suspicion: Suspicion) -> set[int]:
    """The indexes of the syllables to mask. Syllable breaks are ignored, since errors move them."""
    phones = [phone for syllable in syllables for phone in syllable.split()]
    owner = [i for i, syllable in enumerate(syllables) for _ in syllable.split()]
    if has_cue_sound(syllables):
        suspicion = max(suspicion, Suspicion.CUED)
    stretches = list(_stretches(phones))
    if any(evidence >= _ANYWHERE[suspicion] for _, _, evidence in stretches):
        suspicion = Suspicion.READING
    found: set[int] = set()
    for start, end, evidence in stretches:
        at_end = end >= len(phones) - 1 or (start <= 1 and suspicion == Suspicion.READING)
        alone = evidence - _OTHER * (len(phones) - end + start) >= 2 - suspicion
        if alone or evidence >= (_AT_END if at_end else _ANYWHERE)[suspicion]:
            found.update(owner[start:end])
    return found


def has_cue_sound(syllables: Sequence[str]) -> bool:
    phones = " ".join(syllables)
    return any(cue in phones for cue in _CUES)


def _stretches(phones: list[str]) -> Iterator[tuple[int, int, float]]:
    """(start, end, evidence) of each stretch in which number words outweigh the other phones."""
    variants = _variants()
    best = [(0.0, 0)]  # for each position: the most evidence that ends there, and where it starts
    for end in range(1, len(phones) + 1):
        evidence, start = best[-1]
        choice = max((evidence - _OTHER, start), (0.0, end))
        for begin in range(max(0, end - _LONGEST), end):
            if gain := variants.get(tuple(phones[begin:end])):
                choice = max(choice, (best[begin][0] + gain, best[begin][1]))
        best.append(choice)
    peaks: dict[int, tuple[float, int]] = {}
    for end, (evidence, start) in enumerate(best):
        if evidence > 0:
            peaks[start] = max(peaks.get(start, (0.0, 0)), (evidence, end))
    for start, (evidence, end) in peaks.items():
        yield start, end, evidence


@cache
def _variants() -> dict[tuple[str, ...], float]:
    """Every way of hearing a number word with up to two errors, and the evidence that it gives."""
    alike: dict[str, set[str]] = {}
    for group in map(str.split, _ALIKE.split(",")):
        for phone in group:
            alike.setdefault(phone, set()).update(group)
    table: dict[tuple[str, ...], float] = {}
    for evidence, *phones in map(str.split, _NUMBERS.split(",")):
        partial: list[tuple[tuple[str, ...], float, int]] = [((), float(evidence), 0)]
        for phone in phones:
            errors = [((other,), _SIMILAR) for other in alike[phone] - {phone}] + [((), _DROPPED)]
            partial = [((*heard, phone), left, n) for heard, left, n in partial] + [
                (heard + error, left - cost, n + 1)
                for heard, left, n in partial
                for error, cost in errors
                if n < 2 and left > cost
            ]
        for heard, left, _ in partial:
            table[heard] = max(left, table.get(heard, 0.0))
    return table
