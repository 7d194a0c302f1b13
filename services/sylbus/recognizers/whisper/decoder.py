"""Whisper's text decoder: greedy, over a batch from which finished clips drop out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sylbus.recognizers.whisper import kernels
from sylbus.recognizers.whisper.encoder import Encoded
from sylbus.recognizers.whisper.kernels import Floats
from sylbus.recognizers.whisper.layers import Memory
from sylbus.recognizers.whisper.mel import FRAME_SECONDS
from sylbus.recognizers.whisper.model import Model
from sylbus.recognizers.whisper.padding import Padding
from sylbus.recognizers.whisper.vocabulary import Vocabulary


@dataclass(slots=True)
class Hypothesis:
    limit: int  # more tokens than anyone could say in the time
    no_speech: float  # Whisper's own estimate
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)


class Decoder:
    def __init__(self, model: Model, language: str) -> None:
        self.vocabulary = Vocabulary(model, language)
        self._model = model
        self._blocks = model.blocks("decoder", "qkv", "out", "cross_q", "cross_out", "up", "down")
        self._crosses = model.blocks("decoder", "cross_kv")
        self._rows, self._scales = model["embedding.rows"], model["embedding.scales"]
        self._positions = model["decoder.positions"]

    def listen(self, encoded: Encoded) -> list[Memory]:
        """What each block attends to, from the output of the encoder's last block."""
        x = kernels.normalize(encoded.rows, self._model["encoder.norm"])
        padding = Padding(self._model, "decoder", encoded.spans)
        return [padding.follow(i, cross(x)) for i, (cross,) in enumerate(self._crosses)]

    def decode(self, encoded: Sequence[Encoded]) -> list[Hypothesis]:
        vocabulary, prompt = self.vocabulary, len(self.vocabulary.prompt)
        rate = 10 if vocabulary.english else 20  # tokens a second
        limits = [8 + int(x.spans.sum() * FRAME_SECONDS * rate) for x in encoded]
        heard = [self.listen(x) for x in encoded]
        starts = np.cumsum([0, *(prompt + limit for limit in limits)])
        past = np.empty((len(self._blocks), starts[-1], 2 * self._rows.shape[1]), np.float32)

        def step(clips: list[int], position: int, tokens: list[int]) -> Floats:
            """Feeds each clip its equal share of the tokens."""
            each = len(tokens) // len(clips)
            positions = position + np.arange(len(tokens)) % each
            first = starts[clips].repeat(each)
            places = first + positions
            x: Floats = self._rows[tokens] * self._scales[tokens, None] + self._positions[positions]
            for i, (project, out, cross_query, cross_out, up, down) in enumerate(self._blocks):
                out(kernels.attend_to_text(project(x), first, places, past[i]), onto=x)
                queries = cross_query(x).reshape(len(clips), each, -1)
                mixed = [heard[clip][i].attend(queries[n]) for n, clip in enumerate(clips)]
                cross_out(np.concatenate(mixed), onto=x)
                down(up(x, gelu=True), onto=x)
            return x

        live = list(range(len(encoded)))
        x = step(live, 0, vocabulary.prompt * len(live))
        results = list(map(Hypothesis, limits, vocabulary.no_speech(x[::prompt].copy())))
        x, position = x[prompt - 1 :: prompt].copy(), prompt
        while True:
            choices = zip(live, vocabulary.choose(x), strict=True)
            live = [clip for clip, choice in choices if self._extend(results[clip], *choice)]
            if not live:
                return results
            x = step(live, position, [results[clip].tokens[-1] for clip in live])
            position += 1

    def _extend(self, result: Hypothesis, token: int, probability: float, sound: float) -> bool:
        """Adds a token, and says whether the text goes on."""
        # Either sign alone is common in speech; together they set noise and music apart.
        silent = not result.tokens and result.no_speech > 0.4 and result.no_speech + sound > 0.9
        if silent or token == self.vocabulary.end:
            return False
        result.tokens.append(token)
        result.probabilities.append(probability)
        return len(result.tokens) < result.limit
