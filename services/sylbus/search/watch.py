"""Watch phrases: the matcher of search, run on each live utterance for many phrases."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from sylbus.search.query import Query, check_score, parse_query
from sylbus.transcript import Transcript

if TYPE_CHECKING:
    from sylbus.search.spotter import Spotter

Rule = TypeVar("Rule", bound=str | int)

_LONGEST_PAUSE = 3.0  # seconds, inside a phrase


@dataclass(frozen=True, slots=True)
class Match(Generic[Rule]):
    rule: Rule
    start: float
    end: float
    score: float
    heard: str  # the words there, or the syllables where there are none


class Watchlist(Generic[Rule]):
    """Immutable: build another when a rule changes.

    A rule with an entry in `min_scores` fires by its score alone. For the others, each word of the
    phrase must fit what was heard: see verdict.py.
    """

    def __init__(
        self, phrases: Mapping[Rule, str | Query], min_scores: Mapping[Rule, float] | None = None
    ) -> None:
        self._rules = list(phrases)
        self._spotter: Spotter | None = None
        if phrases:
            from sylbus.search import spotter  # Numba is loaded only once a phrase is watched

            scores = {rule: check_score(score) for rule, score in (min_scores or {}).items()}
            self._spotter = spotter.Spotter(
                [parse_query(q) if isinstance(q, str) else q for q in phrases.values()],
                [scores.get(rule) for rule in phrases],
            )

    def matches(self, transcript: Transcript) -> list[Match[Rule]]:
        """Each occurrence once, in order of time. Masked stretches never match."""
        return self.follow(transcript, b"")[0]

    def follow(self, transcript: Transcript, state: bytes) -> tuple[list[Match[Rule]], bytes]:
        """As `matches`, with the phrases that began in the channel's previous utterance.

        Start each channel with b"". The state holds the last few words, so mask them first.
        """
        if self._spotter is None:
            return [], b""
        labels = [(w.text, w.start, w.end) for w in transcript.words] or [
            (f"/{s.phones}/", s.start, s.end)
            for s in transcript.syllables or transcript.alternative
        ]
        if not labels:
            return [], state
        fired: dict[str, float]  # when each rule's last match ended
        tail, earlier, fired = json.loads(state) if state else ("", [], {})
        if not earlier or not -0.1 <= labels[0][1] - earlier[-1][2] <= _LONGEST_PAUSE:
            tail, earlier, fired = "", [], {}
        labels = earlier + labels
        since = {i: fired[str(r)] for i, r in enumerate(self._rules) if fired and str(r) in fired}
        spotted, kept, kept_from = self._spotter.follow(transcript, bytes.fromhex(tail), since)

        matches = []
        for start, end, phrase, score in sorted(spotted):
            heard = [text for text, a, b in labels if min(b, end) - max(a, start) > 0.01]
            rule = self._rules[phrase]
            matches.append(Match(rule, start, end, score, " ".join(heard).replace("/ /", " . ")))
            fired[str(rule)] = end
        labels = [label for label in labels if label[2] >= kept_from]
        fired = {rule: end for rule, end in fired.items() if end >= kept_from}
        return matches, json.dumps([kept.hex(), labels, fired]).encode()
