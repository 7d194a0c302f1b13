"""Makes the starter topic model: python -m recipes.starter.build --data DIR

It learns from the model-written examples beside this file, and from Banking77 (PolyAI, CC BY 4.0),
CLINC150 (Larson and others, CC BY 3.0), DSTC11 track 2 (Amazon, CDLA-Permissive 2.0) and the AMI
and ICSI meetings as packaged in QMSum (Yale LILY, MIT). sources.yaml says which intent is which.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import yaml

from sylbus.phonetics import load_lexicon
from sylbus.topics import OTHER, STARTER_PATH, Example, TopicModel, read_examples, train
from sylbus.topics.documents import NEUTRAL_PATH
from sylbus.topics.noise import garble
from sylbus.topics.weights import Weights
from sylbus.transcript import Syllable, Transcript

HERE = Path(__file__).parent
PER_INTENT, PER_OTHER_INTENT = 40, 6  # so that typed queries do not drown the spoken examples
MEETING_UTTERANCES = 2000
MISHEARD_COPIES = 2
MOST_NGRAMS = 120_000

# Model-written: how people run up to what they have to say, and trail off after it.
OPENINGS = (
    "", "um", "uh yeah hi", "okay so", "yes hello, my name is Karen White and", "well, you know,",
    "hi there, sorry to bother you but", "so the reason I'm calling is, uh,", "all right, and",
    "good morning, this is Daniel Moore,", "right, let me see here, okay,", "sure, no problem, so",
)  # fmt: skip
CLOSINGS = (
    "", "", "", "please", "if that's possible", "you know", "so yeah", "is that okay",
    "and I was hoping you could help me with that", "is there anything else I can help you with",
)  # fmt: skip


def ramble(text: str, opening: str, random: Random) -> str:
    words = text.split()
    at = random.randrange(len(words))
    words.insert(at, random.choice(("uh", "um", "like", "you know", words[at], "")))
    return " ".join((opening, *words, random.choice(CLOSINGS)))


def misheard(example: Example, copy: int, random: Random) -> Example:
    """As the `syllable` recognizer might give it: no words, and a fifth of the phones wrong."""
    sounds = garble(tuple(load_lexicon().text_syllables(example.text or "")), 0.2, random)
    heard = Transcript(syllables=tuple(Syllable(phones, 0, 0) for phones in sounds))
    return replace(example, id=f"{example.id}-misheard-{copy}", text=None, transcripts=[heard])


def starter_examples(data: Path) -> list[Example]:
    random = Random(0)
    examples = [replace(e, group=e.id) for e in read_examples(HERE / "examples.yaml")]
    small_talk = NEUTRAL_PATH.read_text().splitlines()
    examples += [
        replace(e, id=f"{e.id}-{kind}", text=ramble(e.text or "", random.choice(openings), random))
        for e in examples
        for kind, openings in enumerate((OPENINGS, [s for s in small_talk if s[0] != "#"]))
    ]
    examples += [misheard(e, copy, random) for e in examples for copy in range(MISHEARD_COPIES)]
    for source, topics in yaml.safe_load((HERE / "sources.yaml").read_text()).items():
        intents: dict[str | None, list[Example]] = {}
        for example in read_examples(data / "topics" / f"{source}.jsonl.gz"):
            if example.split != "test":
                intents.setdefault(example.topic, []).append(example)
        for topic, names in topics.items():
            for name in names.split():
                most = min(PER_OTHER_INTENT if topic == OTHER else PER_INTENT, len(intents[name]))
                examples += [replace(e, topic=topic) for e in random.sample(intents[name], most)]
    return examples


def meeting_talk(data: Path) -> list[str]:
    meetings = read_examples(data / "text" / "meetings.jsonl.gz")
    lines = [line for meeting in meetings for line in (meeting.text or "").splitlines()]
    lines = [line.replace(" '", "'") for line in lines if 6 <= len(line.split()) <= 30]
    return Random(0).sample(lines, MEETING_UTTERANCES)


def trimmed(model: TopicModel) -> TopicModel:
    """Only the heaviest n-grams, to keep the package small."""
    weights = model.weights
    rows = np.sort(np.argsort(-weights.scales, kind="stable")[:MOST_NGRAMS])
    return TopicModel(
        model.header, Weights(weights.keys[rows], weights.steps[rows], weights.scales[rows])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", type=Path, default=STARTER_PATH)
    arguments = parser.parse_args()
    model = train(starter_examples(arguments.data), background=meeting_talk(arguments.data))
    model = trimmed(model)
    model.save(arguments.output)
    print(model.about)


if __name__ == "__main__":
    main()
