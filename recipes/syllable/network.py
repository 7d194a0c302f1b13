"""The head in PyTorch: what sylbus.recognizers.syllable.head computes."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CLASSES = 40  # the blank and the phones
TAPS = 7


def product(a: Tensor, b: Tensor) -> Tensor:
    """NumPy's, which on AMD processors is half as fast again as PyTorch's."""
    return torch.from_numpy(a.detach().numpy() @ b.detach().numpy())


class Product(torch.autograd.Function):
    @staticmethod
    def forward(context, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return product(x, weight.T)

    @staticmethod
    def backward(context, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = context.saved_tensors
        return product(gradient, weight) if x.requires_grad else None, product(gradient.T, x)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return Product.apply(x, self.weight) + self.bias


def normalize(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(width, 1, TAPS) / math.sqrt(TAPS))
        self.up, self.down = Linear(width, 3 * width), Linear(3 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        y = F.conv1d(x.T, self.taps, padding="same", groups=x.shape[1]).T
        return x + self.down(F.gelu(self.up(normalize(y))))


class Head(nn.Module):
    """A clip is (layers, frames, width). The inputs are standardized by the `sample` of clips."""

    def __init__(self, sample: list[Tensor], width: int = 256, blocks: int = 3) -> None:
        super().__init__()
        inputs = normalize(torch.cat(sample, 1).float())
        self.register_buffer("mean", inputs.mean(1, keepdim=True))
        self.register_buffer("gain", 1 / inputs.std(1, keepdim=True))
        self.first = Linear(2 * self.mean.numel(), width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(blocks))
        self.last = Linear(width, 2 * CLASSES)

    def forward(self, clips: list[Tensor]) -> list[Tensor]:
        """Each clip's log-probabilities. The clips are laid end to end, with gaps between them."""
        lengths = [clip.shape[1] for clip in clips]
        starts = [0]
        for length in lengths:
            starts.append(starts[-1] + length + length % 2 + TAPS - 1)
        x, live = torch.zeros(starts[-1], *self.mean[:, 0].shape), torch.zeros(starts[-1], 1)
        for clip, start, length in zip(clips, starts, lengths, strict=False):
            standard = normalize(clip.float()).sub_(self.mean).mul_(self.gain)
            x[start : start + length], live[start : start + length] = standard.transpose(0, 1), 1
        x = self.first(x.view(len(x) // 2, -1))
        for block in self.blocks:
            x = block(x * live[::2])
        log_probs = self.last(normalize(x)).view(-1, CLASSES).log_softmax(1)
        return [log_probs[start : start + n] for start, n in zip(starts, lengths, strict=False)]
