"""Schrumpf, Larson and Eickeler's table: accuracy and time by vocabulary size and n-gram order.

    python -m benchmarks.syllable_vocabulary --data DIR

First comes what hurrying the speech costs. Times are CPU milliseconds for a second of speech.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import speech
from recipes.syllable.trigram import sentences
from recipes.syllable.tune import decode
from sylbus.ngram import EOS, build_vocabulary, train
from sylbus.recognizers.syllable import SyllableRecognizer
from sylbus.recognizers.syllable.search import SyllableSearch
from sylbus.recognizers.whisper import WhisperRecognizer
from sylbus.transcript import Transcript

SIZES = (500, 1000, 5000, 10_000, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    calls, read = speech.load(data, "calls"), speech.load(data, "librispeech")
    clips = calls + read

    def since(began: float) -> float:
        return 1000 * (time.process_time() - began) / speech.seconds(clips)

    def accuracies(
        transcripts: Sequence[Transcript], score: Callable[..., float] = speech.syllable_accuracy
    ) -> str:
        on_calls, on_read = transcripts[: len(calls)], transcripts[len(calls) :]
        return f"{score(calls, on_calls):.1%} | {score(read, on_read):.1%}"

    print("| Pace | Phones: calls | LibriSpeech | In all |\n" + "|---" * 4 + "|")
    for pace in (1, 1.25, 1.5):
        recognizer, began = SyllableRecognizer(pace=pace), time.process_time()
        transcripts = recognizer.recognize([clip.samples for clip in clips])
        spent = since(began)
        print(f"| {pace} | {accuracies(transcripts, speech.phone_accuracy)} | {spent:.2f} |")

    recognizer = SyllableRecognizer()
    began = time.process_time()
    frames = [recognizer.log_probs(clip.samples) for clip in clips]
    hearing = since(began)

    def report(label: str, search: SyllableSearch) -> None:
        began = time.process_time()
        transcripts = decode(search, clips, frames)
        spent = since(began)
        print(f"| {label} | {accuracies(transcripts)} | {spent:.2f} | {hearing + spent:.2f} |")

    print("| Vocabulary | Model | Calls | LibriSpeech | Search | In all |\n" + "|---" * 6 + "|")
    text = sentences(data)
    for size in SIZES:
        vocabulary = build_vocabulary(text, size)
        for order, name in ((2, "bigram"), (3, "trigram")):
            model = train(text, order, "good-turing", vocabulary=vocabulary)
            report(f"{len(vocabulary) - EOS - 1:,} syllables | {name}", SyllableSearch(model))
    report("Shipped | Kneser-Ney trigram", SyllableSearch())

    words = WhisperRecognizer()
    words.recognize([clips[0].samples])
    began = time.process_time()
    transcripts = words.recognize([clip.samples for clip in clips])
    spent = since(began)
    print(f"| Words | `whisper` | {accuracies(transcripts)} | | {spent:.2f} |")


if __name__ == "__main__":
    main()
