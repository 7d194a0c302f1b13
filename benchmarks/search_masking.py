"""Masking: how many digits of synthetic card numbers leak, and how much ordinary speech is lost."""

import gzip
import json
import random
import time
from collections.abc import Iterable, Sequence

from benchmarks.search_speech import arguments, decoded, development, synthesize
from sylbus.phonetics import load_lexicon, spoken_words, transcript_from_text
from sylbus.privacy import MASK, mask_digits
from sylbus.transcript import Transcript, Utterance

OPENINGS = ("My card number is ", "Sure, it's ", "", "Okay, ")


def readings(count: int, seed: int) -> list[list[tuple[str, str]]]:
    """Sixteen digits each, one to four at a time, singly or in pairs: (other words, digits)."""
    choose, cards = random.Random(seed), []
    for n in range(count):
        digits, size = "".join(choose.choices("0123456789", k=16)), (4, 2, 4, 3, 1)[n % 5]
        step, zero = 2 if size % 2 == 0 and n % 3 == 0 else 1, choose.choice(["zero", "oh"])
        card = []
        for group in (digits[i : i + size] for i in range(0, 16, size)):
            parts = (
                " ".join(spoken_words(group[i : i + step])) for i in range(0, len(group), step)
            )
            opening = choose.choice(["", "", "", "and then "]) if card else OPENINGS[n % 4]
            card.append((opening, " ".join(parts).replace("zero", zero)))
        cards.append(card)
    return cards


def mask_channel(transcripts: Iterable[Transcript]) -> list[Transcript]:
    state, results = b"", []
    for n, transcript in enumerate(transcripts):
        masked, state = mask_digits(Utterance("call", 0, n, 0, 0, transcript), state)
        results.append(masked.transcript)
    return results


def sounds_only(transcript: Transcript) -> Transcript:
    return Transcript(syllables=transcript.alternative)


def leaks(cards: Sequence[list[tuple[str, str]]], heard: Sequence[Transcript], title: str) -> None:
    """Counts the syllables left after the opening words, and those of them that are right."""
    remaining, rows = iter(heard), []
    for card in cards:
        total = left = right = 0
        results = mask_channel(next(remaining) for _ in card)
        for (opening, digits), masked in zip(card, results, strict=True):
            skip, said = map(load_lexicon().text_syllables, (opening, digits))
            shown = [
                [
                    s.phones
                    for s in heard[max(len(skip), len(heard) - len(said)) :]
                    if s.phones != MASK
                ]
                for heard in (masked.syllables, masked.alternative)
            ]
            total, left = total + len(said), left + max(map(len, shown))
            right += sum(syllable in shown[0] + shown[1] for syllable in said)
        rows.append((total, left, right))
    total, left, right = map(sum, zip(*rows, strict=True))
    print(
        f"{title}: of {total} syllables {left} are left, and {right} are right; "
        f"at most {max(row[2] for row in rows)} are right in one of {len(cards)} cards"
    )


def lost(channels: Iterable[Sequence[Transcript]], title: str) -> None:
    hidden = total = count = seconds = 0
    for channel in channels:
        start = time.perf_counter()
        masked = mask_channel(channel)
        seconds += time.perf_counter() - start
        hidden += sum(s.phones == MASK for t in masked for s in t.syllables)
        total, count = total + sum(len(t.syllables) for t in masked), count + len(masked)
    print(f"{title}: {hidden / total:.2%} of syllables masked, {seconds / count * 1e3:.2f} ms each")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the rules were adjusted on seed 0")
    args = parser.parse_args()
    cards = readings(40, args.seed)
    texts = [opening + digits for card in cards for opening, digits in card]
    heard = [d.heard for d in decoded(args.cache, f"cards-{args.seed}", lambda: synthesize(texts))]
    leaks(cards, heard, "Synthetic cards, words")
    leaks(cards, [sounds_only(t) for t in heard], "Synthetic cards, syllables only")

    orders = [[document.heard] for document in development(args, "orders")]
    read = [[document.heard for document in development(args, "librispeech")]]
    for title, channels in (("Drink orders", orders), ("LibriSpeech", read)):
        lost(channels, f"{title}, words")
        lost(([*map(sounds_only, channel)] for channel in channels), f"{title}, syllables only")
    with gzip.open(args.data / "topics" / "switchboard-10.jsonl.gz", "rt") as file:
        sides = [json.loads(row)["text"].splitlines() for row in file][::5]
    lost(([*map(transcript_from_text, side)] for side in sides), "Switchboard's text")


if __name__ == "__main__":
    main()
