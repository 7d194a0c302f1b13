"""faster-whisper behind the Recognizer interface: int8, greedy, one thread."""

from collections.abc import Sequence

from faster_whisper import WhisperModel

from sylbus.phonetics import transcript_from_text
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.transcript import Transcript


class FasterWhisper(Recognizer):
    """`checkpoint` is one of its model names, or a folder in CTranslate2's format."""

    def __init__(self, checkpoint: str) -> None:
        self._model = WhisperModel(checkpoint, "cpu", compute_type="int8", cpu_threads=1)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        return [transcript_from_text(self.text(clip, without_timestamps=True)) for clip in clips]

    def text(self, audio: Samples | str, **options: bool) -> str:
        segments, _ = self._model.transcribe(
            audio, language="en", beam_size=1, temperature=0, **options
        )
        return "".join(segment.text for segment in segments).strip()
