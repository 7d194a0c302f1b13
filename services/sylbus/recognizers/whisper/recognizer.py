"""The `whisper` recognizer."""

import math
from collections.abc import Sequence

import numpy as np

from sylbus.phonetics import Lexicon, load_lexicon, transcript_from_text
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT
from sylbus.recognizers.whisper.decoder import Decoder
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.pieces import split
from sylbus.transcript import Transcript


class WhisperRecognizer(Recognizer):
    batch_size = 8

    def __init__(self, checkpoint=DEFAULT_CHECKPOINT, *, threads=1, language="en", lexicon=None):
        self._encoder = Encoder(checkpoint)
        self._decoder = Decoder(self._encoder.model, language)
        self._lexicon = lexicon if isinstance(lexicon, Lexicon) else load_lexicon(lexicon, language)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        pieces = [(i, p) for i, clip in enumerate(clips) for _, p in split(clip) if np.any(p)]
        texts = [b""] * len(clips)
        for first in range(0, len(pieces), self.batch_size):
            owners, batch = zip(*pieces[first : first + self.batch_size], strict=True)
            encoded = [x for (x,) in self._encoder.encode(batch, [self._encoder.n_layers])]
            for i, h in zip(owners, self._decoder.decode(encoded), strict=True):
                if (
                    h.no_speech < 0.6
                    and h.tokens
                    and math.exp(np.mean(np.log(h.probabilities))) > 0.2
                ):
                    texts[i] += b"".join(map(self._decoder.vocabulary.spell, h.tokens))
        return [
            transcript_from_text(
                text.decode(errors="ignore").strip(), 0, len(clip) / 16000, lexicon=self._lexicon
            )
            for text, clip in zip(texts, clips, strict=True)
        ]
