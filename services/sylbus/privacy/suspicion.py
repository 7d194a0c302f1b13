"""How strongly a speaker's last few utterances suggest that a number comes next."""

from enum import IntEnum


class Suspicion(IntEnum):
    NONE = 0
    CUED = 1  # a card, an account or a number was mentioned
    READING = 2  # digits were masked
