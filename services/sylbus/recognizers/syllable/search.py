"""From the head's frames to timed syllables."""

from pathlib import Path

import numpy as np

from sylbus.ngram import NgramModel
from sylbus.recognizers.syllable.align import align
from sylbus.recognizers.syllable.beam import Beam, search
from sylbus.recognizers.syllable.head import CLASSES, FRAME_SECONDS, Floats
from sylbus.recognizers.syllable.language import (
    SHIPPED_MODEL,
    flatten,
    grow_tree,
    load_syllable_model,
)
from sylbus.transcript import Syllable


class SyllableSearch:
    """Only the syllables in the language model's vocabulary can be recognized."""

    def __init__(
        self, language_model: Path | str | NgramModel | None = None, beam: Beam | None = None
    ) -> None:
        if not isinstance(language_model, NgramModel):
            language_model = load_syllable_model(Path(language_model or SHIPPED_MODEL).expanduser())
        self._vocabulary, self._beam = language_model.vocabulary, beam or Beam()
        self._grams = flatten(language_model, self._beam.weight)
        self._tree = grow_tree(self._vocabulary, self._grams.scores[1 : 1 + len(self._vocabulary)])
        align(np.zeros((1, CLASSES), np.float32), ["AH"])  # loads compiled code before any call

    def decode(
        self, log_probs: Floats, duration: float, frame_seconds: float = FRAME_SECONDS
    ) -> tuple[Syllable, ...]:
        """The likeliest syllables, timed within the clip's `duration`."""
        tokens = search(log_probs, self._grams, self._tree, self._beam)
        syllables = [self._vocabulary[token] for token in tokens.tolist()]
        phones = align(log_probs, " ".join(syllables).split(), frame_seconds)
        if phones is None:
            return ()
        sizes = np.array([syllable.count(" ") + 1 for syllable in syllables])
        firsts = sizes.cumsum() - sizes
        starts = np.minimum(phones.starts[firsts], duration).tolist()
        ends = np.minimum(phones.ends[firsts + sizes - 1], duration).tolist()
        confidences = (np.multiply.reduceat(phones.scores, firsts) ** (1 / sizes)).tolist()
        return tuple(map(Syllable, syllables, starts, ends, confidences))
