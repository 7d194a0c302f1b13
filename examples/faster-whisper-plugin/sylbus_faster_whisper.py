"""A Sylbus plugin: faster-whisper, int8 and greedy, one utterance at a time.

Install this folder, then use `--recognizer faster-whisper` or `faster-whisper:SIZE_OR_FOLDER`.
"""

from collections.abc import Sequence
from pathlib import Path

from faster_whisper import WhisperModel

from sylbus.phonetics import load_lexicon, transcript_from_text
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.transcript import Transcript


class FasterWhisper(Recognizer):
    def __init__(
        self,
        model: str = "base",
        *,
        threads: int = 1,
        language: str = "en",
        lexicon: Path | None = None,
    ) -> None:
        self._model = WhisperModel(model, device="cpu", compute_type="int8", cpu_threads=threads)
        self._language = language
        self._lexicon = load_lexicon(lexicon, language)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        # Text is enough: Sylbus spells out its numbers, finds its syllables and estimates times.
        return [
            transcript_from_text(
                self._text(clip), 0.0, len(clip) / self.sample_rate, lexicon=self._lexicon
            )
            for clip in clips
        ]

    def _text(self, clip: Samples) -> str:
        if len(clip) < self.sample_rate // 20 or not clip.any():
            return ""
        segments, _ = self._model.transcribe(
            clip,
            language=self._language,
            beam_size=1,
            temperature=0.0,
            without_timestamps=True,
            condition_on_previous_text=False,
        )
        return "".join(segment.text for segment in segments).strip()
