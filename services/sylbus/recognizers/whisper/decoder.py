"""Whisper's text decoder: greedy, over a batch from which finished clips drop out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sylbus.errors import InputError
from sylbus.recognizers.whisper import kernels
from sylbus.recognizers.whisper.encoder import cached_frames
from sylbus.recognizers.whisper.kernels import Floats, Integers
from sylbus.recognizers.whisper.layers import Memory
from sylbus.recognizers.whisper.mel import FRAME_SECONDS
from sylbus.recognizers.whisper.model import Model

CACHED_FRAMES = 64
TOKENS_A_SECOND = 10
_MULTILINGUAL = 51865  # the smallest vocabulary that has the language tokens


@dataclass(slots=True)
class Hypothesis:
    tokens: list[int] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)
    no_speech: float = 0.0
    ended: bool = False


class Decoder:
    def __init__(self, model: Model, language: str) -> None:
        self.model, special = model, model.facts["special"]
        task = [language, "transcribe"] if model.facts["vocab_size"] >= _MULTILINGUAL else []
        if language != "en" and not (task and language in special and len(language) <= 3):
            raise InputError(f"this Whisper checkpoint has no language {language!r}")
        self._prompt = [special[name] for name in ("startoftranscript", *task, "notimestamps")]
        self._end = special["endoftext"]
        self._no_speech = special.get("nospeech") or special["nocaptions"]
        self._blocks = model.blocks("decoder", "qkv", "out", "cross_q", "cross_out", "up", "down")
        self._crosses = model.blocks("decoder", "cross_kv")
        self._output = model.linear("output")
        self._embedding, self._positions = model["embedding"], model["decoder.positions"]
        self._text, self._offsets = model["text"].tobytes(), model["text.offsets"]
        marks = np.flatnonzero(np.isin(model["text"], list(b'[](){}<>*_#|~^\\"')))
        self._banned = np.unique(np.searchsorted(self._offsets, marks, "right") - 1)

    def spell(self, token: int) -> bytes:
        return self._text[self._offsets[token] : self._offsets[token + 1]]

    def decode(self, encoded: Sequence[Floats]) -> list[Hypothesis]:
        """The text of each clip, from the output of the encoder's last block."""
        prompt, width = len(self._prompt), self.model.facts["d_model"]
        limits = [8 + int(len(x) * FRAME_SECONDS * TOKENS_A_SECOND) for x in encoded]
        heard, lengths = self._listen(encoded)
        said = [Memory(width, [prompt + limit for limit in limits]) for _ in self._blocks]
        results = [Hypothesis() for _ in encoded]

        def step(clips: Integers, positions: Integers, tokens: list[int]) -> Floats:
            x: Floats = self._embedding[tokens] + self._positions[positions]
            rows, ones, starts = np.arange(len(x)), np.ones_like(clips), said[0].starts[clips]
            own = np.stack([rows, ones, starts, positions + 1], axis=1)
            cross = np.stack([rows, ones, heard[0].starts[clips], lengths[clips]], axis=1)
            places = starts + positions
            for block, text, sound in zip(self._blocks, said, heard, strict=True):
                project, out, cross_query, cross_out, up, down = block
                qkv = project(x)
                text.write(qkv, places)
                out(text.attend(qkv, own), onto=x)
                cross_out(sound.attend(cross_query(x), cross), onto=x)
                down(up(x, gelu=True), onto=x)
            return x

        live = list(range(len(encoded)))
        x = step(
            np.repeat(live, prompt), np.tile(range(prompt), len(live)), self._prompt * len(live)
        )
        both = self._output(np.concatenate([x[::prompt], x[prompt - 1 :: prompt]]))
        for result, row in zip(results, both, strict=False):
            result.no_speech = math.exp(row[self._no_speech] - kernels.best(row)[1])
        logits, position = both[len(live) :], prompt
        while live := [
            clip
            for clip, row in zip(live, logits, strict=True)
            if self._extend(results[clip], row) and len(results[clip].tokens) < limits[clip]
        ]:
            tokens = [results[clip].tokens[-1] for clip in live]
            logits = self._output(step(np.array(live), np.full(len(live), position), tokens))
            position += 1
        return results

    def _listen(self, encoded: Sequence[Floats]) -> tuple[list[Memory], Integers]:
        """What each block attends to: every clip's frames, each followed by cached padding."""
        model = self.model
        cached = [cached_frames(model, len(x), CACHED_FRAMES) for x in encoded]
        lengths = [len(x) + len(places) for x, (places, _) in zip(encoded, cached, strict=True)]
        memories = [Memory(model.facts["d_model"], lengths) for _ in self._blocks]
        for clip, (x, (places, weight)) in enumerate(zip(encoded, cached, strict=True)):
            x, padding = kernels.normalize(x, model["encoder.norm"]), model["decoder.padding"]
            for memory, (cross,), pairs in zip(memories, self._crosses, padding, strict=True):
                memory.fill(clip, cross(x), pairs[places], weight)
        return memories, np.array(lengths)

    def _extend(self, result: Hypothesis, logits: Floats) -> bool:
        """Adds the likeliest token, and says whether the text goes on."""
        logits[self._banned] = -1e9
        token, total = kernels.best(logits[: self._end + bool(result.tokens)])
        result.ended = token == self._end
        if not result.ended:
            result.tokens.append(token)
            result.log_probabilities.append(float(logits[token]) - total)
        return not result.ended
