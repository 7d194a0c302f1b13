"""The choices that training offers."""

from dataclasses import dataclass

from sylbus.errors import InputError
from sylbus.topics.features import Grams
from sylbus.topics.storage import MAX_ORDER, SCORERS

UNITS = ("both", "syllables", "phones")
SOURCES = ("both", "text", "audio")


@dataclass(frozen=True)
class Options:
    scorer: str = "linear"  # or "ngram", the paper's back-off model for each topic
    unit: str = "both"  # the ngram scorer takes one unit, and reads this as "syllables"
    order: int | None = None  # the longest n-gram of a single unit: 2 syllables, or 4 phones
    source: str = "both"  # learn from transcripts (supervised), recordings (unsupervised) or both

    def __post_init__(self) -> None:
        if self.scorer not in SCORERS:
            raise InputError(f"the scorer must be {' or '.join(SCORERS)}, not {self.scorer!r}")
        if self.unit not in UNITS:
            raise InputError(f"the unit must be one of {', '.join(UNITS)}, not {self.unit!r}")
        if self.source not in SOURCES:
            raise InputError(f"the source must be one of {', '.join(SOURCES)}, not {self.source!r}")
        if self.order is not None and self.order not in range(1, MAX_ORDER + 1):
            raise InputError(f"the order must be from 1 to {MAX_ORDER}, not {self.order}")
        if self.order and (self.scorer, self.unit) == ("linear", "both"):
            raise InputError("an order needs one unit: syllables or phones")

    def grams(self, phrases: bool) -> Grams:
        if self.unit == "phones":
            return (("phones", 1, self.order or 4),)
        if self.unit == "syllables" or self.scorer == "ngram":
            return (("syllables", 1, self.order or 2),)
        if (
            phrases
        ):  # little to learn from: short n-grams generalize, and three syllables span a word
            return ("syllables", 1, 3), ("marked", 2, 4)
        return ("syllables", 1, 2), ("phones", 4, 4)
