"""Step 2: augment the speech, and store what Whisper's encoder makes of it (0.3 GB an hour)."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn.utils.rnn import pad_sequence

from recipes.syllable.augment import Augmenter
from recipes.syllable.corpus import RATE, batches, examples
from recipes.syllable.export import LAYERS
from sylbus.recognizers.whisper.encoder import Encoder

PACES = (1.0, 1.0, 1.0, 1.25, 1.45)  # one head serves `whisper` and the hurried `syllable`


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--hours", type=float, default=8, help="to add to those already stored")
    args = parser.parse_args()
    folder = args.work / "features"
    folder.mkdir(parents=True, exist_ok=True)
    first = len(list(folder.iterdir()))
    torch.manual_seed(first)
    torch.set_flush_denormal(True)
    rng, encoder, augment = np.random.default_rng(first), Encoder(), Augmenter()
    hours = 0.0
    for number, batch in enumerate(batches(list(examples(args.data, args.work)), rng), first):
        clips = [torch.from_numpy(example.samples) for example in batch]
        lengths = torch.tensor([len(clip) for clip in clips])
        mels = augment(pad_sequence(clips, batch_first=True), lengths, rng.choice(PACES))
        arrays = {}
        for i, (example, mel) in enumerate(zip(batch, mels, strict=True)):
            arrays[f"states{i}"] = np.array(encoder.encode_mel(mel.numpy(), LAYERS), np.float16)
            arrays[f"phones{i}"] = np.array(example.phones, np.int64)
        save_file(arrays, folder / f"{number:06}.safetensors")
        hours += int(lengths.sum()) / RATE / 3600
        if hours >= args.hours:
            break


if __name__ == "__main__":
    main()
