"""A Sylbus plugin: PocketSphinx's phone models, with syllables in the place of words.

Install this folder, then use `--recognizer pocketsphinx` or `pocketsphinx:SYLLABLES.arpa`.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pocketsphinx import Decoder

from sylbus.recognizers.base import Recognizer, Samples, to_pcm
from sylbus.recognizers.syllable.language import SHIPPED_MODEL, lexicon, load_syllable_model
from sylbus.transcript import Syllable, Transcript

FRAME_SECONDS = 0.01


class PocketSphinx(Recognizer):
    gives_words = False

    def __init__(self, language_model: str | None = None) -> None:
        model = load_syllable_model(Path(language_model or SHIPPED_MODEL))
        self._phones = {token: " ".join(phones) for token, phones in lexicon(model).items()}
        with TemporaryDirectory() as folder:
            arpa, dictionary = Path(folder, "syllables.arpa"), Path(folder, "syllables.dict")
            model.save(arpa)
            dictionary.write_text("".join(f"{k} {v}\n" for k, v in self._phones.items()))
            self._decoder = Decoder(lm=str(arpa), dict=str(dictionary), loglevel="FATAL")

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        return [Transcript(syllables=self._syllables(clip)) for clip in clips]

    def _syllables(self, clip: Samples) -> tuple[Syllable, ...]:
        if not clip.any():
            return ()
        self._decoder.reinit_feat()  # forget the last call's noise and loudness
        self._decoder.start_utt()
        self._decoder.process_raw(to_pcm(clip), full_utt=True)
        self._decoder.end_utt()
        return tuple(
            Syllable(
                self._phones[found.word],
                found.start_frame * FRAME_SECONDS,
                (found.end_frame + 1) * FRAME_SECONDS,
                min(found.prob, 1.0),
            )
            for found in self._decoder.seg() or ()
            if found.word in self._phones  # not silence or noise
        )
