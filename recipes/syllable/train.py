"""Step 3: train the phone CTC head on the stored encoder outputs."""

import argparse
import multiprocessing
import random
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from recipes.syllable.network import Head, product

FILES_A_STEP = 4  # about 100 s of speech


def read(path: Path) -> tuple[list[Tensor], list[Tensor]]:
    """The clips in one of features.py's files, and their phones."""
    arrays = load_file(path)
    numbers = range(len(arrays) // 2)
    return [arrays[f"states{i}"] for i in numbers], [arrays[f"phones{i}"] for i in numbers]


def orthogonalize(matrix: Tensor) -> Tensor:
    """The Muon optimizer's Newton-Schulz steps (Jordan et al.), in float32 for the CPU's sake."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = product(x, x.T)
        x = 3.4445 * x + product(2.0315 * product(gram, gram) - 4.775 * gram, x)
    return x


def fit(head: Head, files: list[Path], args: argparse.Namespace, worker: int) -> None:
    """Workers update the same weights without locks. The first saves their running average."""
    named = dict(head.named_parameters())
    matrices = [name for name, value in named.items() if value.dim() == 2 and "last" not in name]
    momenta = {name: torch.zeros_like(named[name]) for name in matrices}
    others = [value for name, value in named.items() if name not in momenta]
    adam = torch.optim.Adam(others, betas=(0.9, 0.98), fused=True)
    average = {name: value.clone() for name, value in head.state_dict().items()}
    rng, queue = random.Random(worker), []
    began, step, hours, done, losses = time.monotonic(), 0, 0.0, 0.0, []
    while done < 1:
        step, done = step + 1, min(1, (time.monotonic() - began) / 60 / args.minutes)
        rate = adam.param_groups[0]["lr"] = args.rate * min(step / 20, 1, 1.5 * (1 - done))
        head.zero_grad()
        for _ in range(FILES_A_STEP):
            queue = queue or rng.sample(files, len(files))
            clips, phones = read(queue.pop())
            frames, sizes = [clip.shape[1] for clip in clips], [len(each) for each in phones]
            log_probs, targets = pad_sequence(head(clips)), torch.cat(phones)
            loss = F.ctc_loss(log_probs, targets, frames, sizes, 0, "sum", zero_infinity=True)
            (loss / 1000).backward()
            hours += sum(frames) / 50 / 3600
            losses.append(loss.item() / sum(sizes))
        torch.nn.utils.clip_grad_norm_(head.parameters(), 2)
        adam.step()
        with torch.no_grad():
            for name, momentum in momenta.items():
                matrix = named[name]
                update = orthogonalize(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.1), 0.9))
                matrix -= rate * (0.1 * matrix + 0.2 * max(matrix.shape) ** 0.5 * update)
            for name, value in head.state_dict().items():
                average[name].lerp_(value, 0.03)
        if worker == 0 and (step % 25 == 0 or done == 1):
            mean, losses = sum(losses) / len(losses), []
            print(f"{done:.0%}: {hours * args.workers:.1f} h, loss {mean:.3f}", flush=True)
            save_file(average, args.work / "head.trained")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=1.2e-3)
    parser.add_argument("--workers", type=int, default=2, help="one for each core")
    parser.add_argument("--resume", action="store_true", help="go on from WORK/head.trained")
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    files = sorted(args.work.glob("features/*"))
    head = Head([clip for path in files[:20] for clip in read(path)[0]])
    if args.resume:
        head.load_state_dict(load_file(args.work / "head.trained"))
    head.share_memory()
    fork = multiprocessing.get_context("fork")
    for worker in range(1, args.workers):
        fork.Process(target=fit, args=(head, files, args, worker), daemon=True).start()
    fit(head, files, args, 0)


if __name__ == "__main__":
    main()
