"""Step 3: train a phone CTC head, on a GPU if there is one. Needs PyTorch but not Sylbus."""

import argparse
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from recipes.syllable.augment import Augmenter
from recipes.syllable.corpus import RATE, Batch, Corpus
from recipes.syllable.network import Encoder, Head

# Of the training time. The real speech is scarce, and so is heard many times over.
SHARES = {"librispeech": 0.28, "kathleen": 0.1, "speechocean": 0.22, "piper": 0.34, "flite": 0.06}
LAYERS = (5, 6)
DROPOUT, RATE_OF_LEARNING, WEIGHT_DECAY = 0.2, 2e-3, 0.05


@dataclass(frozen=True)
class Plan:
    paces: tuple[float, ...]  # each batch is hurried by one of these
    rank: int  # of the encoder's adapters
    width: int
    hours: float  # of speech to train on


PLANS = {
    "plain": Plan((1.0, 1.0, 1.0, 1.25, 1.5), rank=0, width=320, hours=430),  # for `whisper`
    "adapted": Plan((1.25, 1.5, 1.5, 1.65), rank=32, width=256, hours=280),  # for `syllable`
}


def edit_distance(a: list[int], b: np.ndarray) -> int:
    steps = np.arange(len(b) + 1)
    row = steps
    for i, token in enumerate(a, 1):
        row = np.r_[i, np.minimum(row[1:] + 1, row[:-1] + (b != token))]
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


class Trainer:
    def __init__(self, work: Path, plan: Plan) -> None:
        self.plan, self.device = plan, torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.corpus = Corpus(work, self.device)
        weights = load_file(work / "encoder.safetensors", str(self.device))
        self.augment = Augmenter(weights["filters"], float(weights["peak"]))
        self.encoder = Encoder(weights, max(LAYERS), plan.rank).to(self.device)
        self.original = Encoder(weights, max(LAYERS))
        inputs = len(LAYERS) * len(weights["conv1.bias"])
        self.head = Head(inputs, plan.width, 4, DROPOUT).to(self.device)

    def hear(self, batch: Batch, vary: bool, pace: float) -> tuple[Tensor, Tensor, Tensor | float]:
        """Log-probabilities, their lengths, and how far the encoder has strayed from Whisper's."""
        mel, lengths = self.augment(batch.samples, batch.lengths, vary, pace)
        lengths, strayed = (lengths + 1) // 2, 0.0
        with torch.autocast("cuda", torch.bfloat16, enabled=self.device.type == "cuda"):
            states = self.encoder(mel, lengths)
            if self.plan.rank and self.head.training:
                both = states[-1], self.original(mel, lengths)[-1]
                own, target = (F.layer_norm(state, state.shape[2:]) for state in both)
                live = torch.arange(own.shape[1], device=self.device) < lengths[:, None]
                strayed = ((own - target).square() / target.var((0, 1)))[live].mean()
            return self.head([states[layer] for layer in LAYERS], lengths), lengths, strayed

    def loss(self, batch: Batch) -> Tensor:
        """Straying is charged for: Whisper knows far more voices than the few that are here."""
        log_probs, lengths, strayed = self.hear(batch, True, random.choice(self.plan.paces))
        targets = torch.tensor([p for clip in batch.phones for p in clip], device=self.device)
        sizes = lengths.tolist(), [len(clip) for clip in batch.phones]
        total = F.ctc_loss(log_probs.transpose(0, 1), targets, *sizes, 0, "sum", zero_infinity=True)
        return total / len(targets) + strayed

    @torch.no_grad()
    def accuracy(self, source: str, vary: bool) -> float:
        """Of the best phone in each frame, on the held-out speakers at a pace of 1.5."""
        self.head.eval()
        errors = total = 0
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for batch in self.corpus.validation(source):
                log_probs, lengths, _ = self.hear(batch, vary, 1.5)
                paths = log_probs.argmax(2).cpu()
                for path, length, phones in zip(paths, lengths.tolist(), batch.phones, strict=True):
                    heard = path[:length].unique_consecutive().numpy()
                    errors += edit_distance(phones, heard[heard > 0])
                    total += len(phones)
        self.head.train()
        return 1 - errors / total

    def train(self, total: float, limit: float, batch_seconds: float) -> dict[str, Tensor]:
        parameters = [*self.head.parameters(), *self.encoder.parameters()]
        optimizer = torch.optim.AdamW(
            parameters, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True
        )
        began, hours, reports = time.monotonic(), 0.0, 0
        for step, batch in enumerate(self.corpus.training(SHARES, batch_seconds), 1):
            done = min(1, max(hours / total, (time.monotonic() - began) / limit))
            schedule = min(step / 100, 1, 1.5 * (1 - done))
            optimizer.param_groups[0]["lr"] = RATE_OF_LEARNING * schedule
            loss = self.loss(batch)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1)
            optimizer.step()
            hours += int(batch.lengths.sum()) / RATE / 3600
            if int(2 * done) > reports:
                reports += 1
                print(
                    f"{hours:.2f} h in {time.monotonic() - began:.0f} s:",
                    f"native {self.accuracy('librispeech', False):.1%},",
                    f"distorted {self.accuracy('librispeech', True):.1%},",
                    f"non-native {self.accuracy('speechocean', False):.1%}",
                    flush=True,
                )
            if done == 1:
                break
        return {
            k: v.half() for k, v in (self.head.state_dict() | self.encoder.state_dict()).items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PLANS)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--hours", type=float, help="of speech to train on, if not the plan's")
    parser.add_argument("--minutes", type=float, default=np.inf, help="finish within this time")
    parser.add_argument("--batch-seconds", type=float, default=200)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles anew for each shape
    torch.set_float32_matmul_precision("high")
    plan = PLANS[args.name]
    state = Trainer(args.work, plan).train(
        args.hours or plan.hours, 60 * args.minutes, args.batch_seconds
    )
    save_file(state, args.work / f"{args.name}.head", {"layers": json.dumps(LAYERS)})


if __name__ == "__main__":
    main()
