"""The `whisper` recognizer: words from Whisper's decoder, checked and timed by a phone head."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from sylbus.phonetics import Lexicon, load_lexicon
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.recognizers.syllable.align import align
from sylbus.recognizers.syllable.head import load_head
from sylbus.recognizers.syllable.search import SyllableSearch
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT
from sylbus.recognizers.whisper.decoder import Decoder, Hypothesis
from sylbus.recognizers.whisper.encoder import Encoder
from sylbus.recognizers.whisper.kernels import Floats
from sylbus.recognizers.whisper.mel import RATE, log_mel
from sylbus.recognizers.whisper.pieces import split
from sylbus.recognizers.whisper.wording import Wording, before_loop, estimate_times
from sylbus.transcript import Transcript

_BATCH = 100 * RATE  # samples decoded together, which bounds the memory


class WhisperRecognizer(Recognizer):
    batch_size, live_batch_size = 16, 6

    def __init__(
        self,
        checkpoint: str = DEFAULT_CHECKPOINT,
        *,
        threads: int = 1,
        language: str = "en",
        lexicon: Lexicon | Path | None = None,
    ) -> None:
        self._lexicon = lexicon if isinstance(lexicon, Lexicon) else load_lexicon(lexicon, language)
        self._encoder = Encoder(checkpoint)
        self._decoder = Decoder(self._encoder.model, language)
        english = self._decoder.vocabulary.english
        self._head = load_head(self._encoder.fingerprint) if english else None
        self._search = SyllableSearch() if self._head else None
        self._threads = max(threads, 1)
        # Loads the compiled kernels now, so that the first call does not wait for them.
        self._decode([np.sin(np.arange(800, dtype=np.float32))])

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        pieces = [(i, offset, x) for i, clip in enumerate(clips) for offset, x in split(clip)]
        batches = _batches([piece for *_, piece in pieces], -(-len(pieces) // self._threads))
        with ThreadPoolExecutor(self._threads) as pool:
            decoded = (pool.map if self._threads > 1 else map)(self._decode, batches)
            transcripts = [transcript for batch in decoded for transcript in batch]
        parts: list[list[Transcript]] = [[] for _ in clips]
        for (index, offset, _), transcript in zip(pieces, transcripts, strict=True):
            parts[index].append(transcript.shifted(offset) if offset else transcript)
        return [_join(transcripts) for transcripts in parts]

    def _decode(self, clips: list[Samples]) -> list[Transcript]:
        encoder, head = self._encoder, self._head
        mels = [log_mel(clip, encoder.n_mels) for clip in clips]
        encoded, phones = [], []
        for mel in mels:
            *states, last = encoder.encode(mel, [*(head.layers if head else ()), encoder.n_layers])
            encoded.append(last)
            phones.append(head.log_probs([x.frames() for x in states]) if head else None)
        durations = [len(clip) / RATE for clip in clips]
        return list(map(self._finish, self._decoder.decode(encoded), mels, phones, durations))

    def _finish(
        self, hypothesis: Hypothesis, mel: Floats, phones: Floats | None, duration: float
    ) -> Transcript:
        if not hypothesis.tokens:
            return Transcript()
        kept = len(hypothesis.tokens)
        if kept == hypothesis.limit:
            kept = before_loop(hypothesis.tokens)
        spelled = [self._decoder.vocabulary.spell(token) for token in hypothesis.tokens[:kept]]
        wording = Wording(spelled, hypothesis.probabilities, self._lexicon)
        alignment = None if phones is None else align(phones, wording.phones)
        guessed = geometric_mean(p + 1e-9 for p in hypothesis.probabilities[:kept]) < 0.15
        # The head is the weaker listener, so it overrules only a decoder that has doubts too.
        unheard = alignment and alignment.scores.mean() < 0.1 and hypothesis.no_speech > 0.2
        if guessed or unheard or not wording.words:
            transcript = Transcript()
        elif alignment:
            transcript = wording.timed(alignment.starts, alignment.ends, duration, alignment.scores)
        else:
            transcript = wording.timed(*estimate_times(mel, len(wording.phones)), duration)
        if self._search is None or phones is None:
            return transcript
        return replace(transcript, alternative=self._search.decode(phones, duration))


def _batches(clips: list[Samples], most: int) -> list[list[Samples]]:
    batches: list[list[Samples]] = []
    room = 0
    for clip in clips:
        if room <= 0 or len(batches[-1]) == most:
            batches.append([])
            room = _BATCH
        batches[-1].append(clip)
        room -= len(clip) + 3 * RATE  # its padding takes memory too
    return batches


def _join(parts: list[Transcript]) -> Transcript:
    """One transcript from those of a clip's pieces."""
    if len(parts) == 1:
        return parts[0]
    before = np.cumsum([0, *(len(part.words) for part in parts)]).tolist()
    return Transcript(
        " ".join(part.text for part in parts if part.text),
        tuple(word for part in parts for word in part.words),
        tuple(
            replace(syllable, word=count + syllable.word)
            for part, count in zip(parts, before, strict=False)
            for syllable in part.syllables
        ),
        tuple(syllable for part in parts for syllable in part.alternative),
    )
