"""Speech that says nothing about any topic: greetings, acknowledgements and digits."""

from collections.abc import Iterable
from itertools import groupby

from sylbus.topics.features import Sounds

DIGITS = "zero oh one two three four five six seven eight nine"
# An utterance made of these words alone is no evidence at all.
WORDS = f"""{DIGITS} ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen
twenty thirty forty fifty sixty seventy eighty ninety hundred thousand double dash
uh um er ah eh huh hum hm hmm mm mhm mmm uh-huh mm-hmm um-hum huh-uh ooh wow okay ok yeah yes yep
yup no nope right alright all sure well so and but the a i i'm it it's is that that's this you
you're your my me we of for to too do know see mean think really exactly correct course got great
good fine nice perfect wonderful absolutely very much just please sorry pardon moment second
hello hi hey there morning afternoon evening how are doing today thank thanks calling welcome
can may help have day bye goodbye sir ma'am name number"""


class SmallTalk:
    """Tells by sound, so that it works for recognizers that give no words."""

    def __init__(self, words: Iterable[Sounds]) -> None:
        self._starting: dict[str, list[Sounds]] = {}
        for word in words:
            self._starting.setdefault(word[0], []).append(word)

    def covers(self, sounds: Sounds) -> bool:
        ends = {0}  # where some run of the words, from the start, can stop
        for at, syllable in enumerate(sounds):
            if at in ends:
                ends.remove(at)
                for word in self._starting.get(syllable, ()):
                    if sounds[at : at + len(word)] == word:
                        ends.add(at + len(word))
                if not ends:
                    return False
        return True


def without_numbers(sounds: Sounds, digits: frozenset[str]) -> Sounds:
    """Drops every run of four or more digit syllables, so that no model learns a card number."""
    if digits.isdisjoint(sounds):
        return sounds
    runs = [(numeric, list(run)) for numeric, run in groupby(sounds, digits.__contains__)]
    return tuple(s for numeric, run in runs if not numeric or len(run) < 4 for s in run)
