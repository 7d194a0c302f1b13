"""Step 2: gather what training needs: speech with its phones, and Whisper's encoder."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from safetensors.numpy import load_file, save_file

from recipes.syllable.synthesize import PIPER
from recipes.syllable.text import HELD_OUT, records
from sylbus.phonetics import PHONES, load_lexicon
from sylbus.recognizers.whisper import mel
from sylbus.recognizers.whisper.cache import DEFAULT_CHECKPOINT
from sylbus.recognizers.whisper.checkpoint import download
from sylbus.recognizers.whisper.convert import REFERENCE
from sylbus.recognizers.whisper.padding import FRAMES


def utterances(data: Path, work: Path) -> Iterator[dict]:
    folder = data.resolve() / "speech" / "train"
    for row in records(folder / "manifest.jsonl"):
        yield row | {"audio": str(folder / row["audio"]), "source": row["audio"].split("/")[0]}
    for manifest in sorted(work.glob("synthetic/*.jsonl")):
        for row in records(manifest):
            source = "piper" if row["speaker"] in PIPER else "flite"
            yield row | {"audio": f"synthetic/{row['audio']}", "source": source}


def write_corpus(data: Path, work: Path) -> None:
    lexicon, rows = load_lexicon(), []
    for row in utterances(data, work):
        words = lexicon.spoken_words(row.pop("text"))
        # A voice and the lexicon may guess an unlisted word differently.
        if words and ("span" not in row or all(word in lexicon for word in words)):
            phones = [1 + PHONES.index(phone) for word in words for phone in lexicon.phones(word)]
            rows.append(row | {"phones": phones, "held_out": row["speaker"] in HELD_OUT})
    (work / "corpus.json").write_text(json.dumps(rows))
    (work / "spans.npy").unlink(missing_ok=True)  # the decoded audio of an earlier list


def write_encoder(work: Path) -> None:
    weights = load_file(download(DEFAULT_CHECKPOINT) / "model.safetensors")
    prefix = "model.encoder."
    weights = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
    clip = mel.log_mel(soundfile.read(REFERENCE, dtype="float32")[0])
    padding = ((0, 2 * FRAMES - len(clip)), (0, 0))
    weights["reference"] = np.pad(clip, padding, constant_values=clip.min())
    bins, heights, starts = mel._filters(clip.shape[1])
    bands = np.searchsorted(starts, np.arange(len(bins)), "right") - 1
    weights["filters"] = np.zeros((mel.WINDOW // 2 + 1, len(starts)), np.float32)
    weights["filters"][bins, bands] = heights
    weights["peak"] = np.array(mel.PEAK, np.float32)
    save_file(weights, work / "encoder.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    write_corpus(args.data, args.work)
    write_encoder(args.work)


if __name__ == "__main__":
    main()
