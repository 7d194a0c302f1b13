"""Decodes with a Vosk model, and turns its timed words into syllables."""

import ctypes
import json
import re
from collections.abc import Sequence
from pathlib import Path

import vosk

from sylbus.errors import InputError
from sylbus.phonetics import load_lexicon, transcript_from_words
from sylbus.phonetics.lexicon import is_english
from sylbus.recognizers.base import Recognizer, Samples, to_pcm
from sylbus.recognizers.vosk.models import find_model
from sylbus.transcript import Transcript, Word

DEFAULT_MODEL = "vosk-model-small-en-us-0.15"
# Other languages' vocabularies borrow "the" and "you", but hardly all of these.
_ENGLISH = ("although", "yesterday", "themselves", "wouldn't", "neither", "brought")
_LIBC = ctypes.CDLL(None)


class VoskRecognizer(Recognizer):
    def __init__(
        self, model: str | None = None, *, language: str = "en", lexicon: Path | None = None
    ) -> None:
        if model is None and not is_english(language):
            raise InputError(f"name a Vosk model for {language!r}, as vosk:FOLDER_OR_NAME")
        folder = find_model(model or DEFAULT_MODEL)
        vosk.SetLogLevel(-1)
        try:
            self._model = vosk.Model(str(folder))
        except Exception:  # all that the library raises
            raise InputError(f"Vosk cannot load the model in {folder}") from None
        self.sample_rate = _sample_rate(folder)
        known = sum(self._model.vosk_model_find_word(word) >= 0 for word in _ENGLISH)
        if language == "en" and 2 * known < len(_ENGLISH):
            language = "und"  # only the default, so English sounds would be wrong; "en-US" insists
        self._lexicon = load_lexicon(lexicon, language)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        return [transcript_from_words(self._words(clip), lexicon=self._lexicon) for clip in clips]

    def _words(self, clip: Samples) -> list[Word]:
        _LIBC.srand(0)  # Kaldi adds random dither, and a repeated clip should give the same words
        # A new decoder each time, since one adapts to the voice that it has heard.
        decoder = vosk.KaldiRecognizer(self._model, self.sample_rate)
        decoder.SetWords(True)
        decoder.AcceptWaveform(to_pcm(clip))
        end = len(clip) / self.sample_rate
        return [
            Word(word["word"], min(word["start"], end), min(word["end"], end), min(word["conf"], 1))
            for word in json.loads(decoder.FinalResult()).get("result", ())
            if not word["word"].startswith(("[", "<"))  # [unk], <noise>
        ]


def _sample_rate(folder: Path) -> int:
    """The rate that the model's features are made at; Kaldi's default if it does not say."""
    files = [*folder.glob("conf/mfcc.conf"), *folder.glob("conf/fbank.conf"), folder / "mfcc.conf"]
    options = next((file.read_bytes() for file in files if file.exists()), b"")
    stated = re.search(rb"^\s*--sample[-_]frequency=(\d+)", options, re.MULTILINE)
    return int(stated[1]) if stated else 16_000
