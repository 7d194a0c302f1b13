"""Whisper's encoder with cached padding and adapters, and the head, in PyTorch."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ADAPTER_SCALE = 0.03
CLASSES = 40  # the blank and the phones
FRAMES, CACHED = 1500, 112  # of padding, and those that stand for them all


class Encoder(nn.Module):
    """What sylbus.recognizers.whisper.encoder computes, for padded batches, joining no frames.

    Whisper's weights stay as they are; adapters of the given `rank` learn changes to them.
    """

    def __init__(self, weights: dict[str, Tensor], depth: int, rank: int = 0) -> None:
        super().__init__()
        self.weights, self.depth, self.lora = weights, depth, nn.ParameterDict()
        self.padding: list[tuple[Tensor, Tensor]] = []
        reference = weights["reference"]
        self.first_padding = int(reference.amax(1).gt(reference.min()).sum()) // 2 + 12
        self(reference[None], None)
        for name, matrix in weights.items():
            if rank and matrix.dim() == 2 and name.startswith("layers"):
                key, (outputs, inputs) = (
                    name.removesuffix(".weight").replace(".", "_"),
                    matrix.shape,
                )
                self.lora[key + "a"] = torch.randn(rank, inputs) / inputs**0.5
                self.lora[key + "b"] = torch.zeros(outputs, rank)

    def parameters_of(self, name: str) -> tuple[Tensor, Tensor | None]:
        w, key = self.weights[name + ".weight"], name.replace(".", "_")
        if key + "a" in self.lora:
            w = w + ADAPTER_SCALE * self.lora[key + "b"] @ self.lora[key + "a"]
        return w, self.weights.get(name + ".bias")

    def forward(self, mel: Tensor, lengths: Tensor | None) -> list[Tensor]:
        """Every layer's output. Without lengths, `mel` is the reference and fills the cache."""
        get = self.parameters_of
        x = F.gelu(F.conv1d(mel.mT, *get("conv1"), padding=1))
        x = F.gelu(F.conv1d(x, *get("conv2"), stride=2, padding=1)).mT
        x = x.contiguous() + self.weights["embed_positions.weight"][: x.shape[1]]
        states = [x]
        if lengths is not None:
            first = lengths[:, None].clamp(min=self.first_padding)
            # Other cached frames each time, so that the head depends on no one choice.
            spread = (torch.arange(CACHED, device=x.device) + torch.rand(1).item()) / CACHED
            places = (first + spread * (FRAMES - 1 - first)).long()
            counts = ((FRAMES - lengths[:, None]) / CACHED).expand(-1, CACHED)
        for layer in range(self.depth):
            name = f"layers.{layer}."
            y = F.layer_norm(x, x.shape[2:], *get(name + "self_attn_layer_norm"))
            q, k, v = (
                F.linear(y, *get(f"{name}self_attn.{part}_proj")).unflatten(2, (-1, 64))
                for part in "qkv"
            )
            bias = None
            if lengths is None:
                self.padding.append((k[0], v[0]))
            else:
                k, v = (
                    torch.cat([own, cached.to(own.dtype)[places]], 1)
                    for own, cached in zip((k, v), self.padding[layer], strict=True)
                )
                own = torch.arange(x.shape[1], device=x.device) < lengths[:, None]
                bias = torch.cat([own, counts], 1).log()[:, None, None].to(q.dtype)
            y = F.scaled_dot_product_attention(*(t.transpose(1, 2) for t in (q, k, v)), bias)
            x = x + F.linear(y.transpose(1, 2).flatten(2), *get(name + "self_attn.out_proj"))
            y = F.layer_norm(x, x.shape[2:], *get(name + "final_layer_norm"))
            x = x + F.linear(F.gelu(F.linear(y, *get(name + "fc1"))), *get(name + "fc2"))
            states.append(x)
        return states


class Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(width, 1, 7) / math.sqrt(7))
        self.up, self.down = nn.Linear(width, 3 * width), nn.Linear(3 * width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        y = F.conv1d(x.mT, self.taps, padding="same", groups=x.shape[2]).mT
        return x + self.down(self.dropout(F.gelu(self.up(F.layer_norm(y, y.shape[2:])))))


class Head(nn.Module):
    """Works on pairs of frames, which halves its cost, and answers for each frame."""

    def __init__(self, inputs: int, width: int, blocks: int, dropout: float) -> None:
        super().__init__()
        self.standardize = nn.BatchNorm1d(inputs, affine=False, momentum=0.02)
        self.dropout = nn.Dropout(dropout)
        self.first = nn.Linear(2 * inputs, width)
        self.blocks = nn.ModuleList(Block(width, dropout) for _ in range(blocks))
        self.last = nn.Linear(width, 2 * CLASSES)

    def forward(self, states: list[Tensor], lengths: Tensor) -> Tensor:
        x = torch.cat([F.layer_norm(state, state.shape[2:]) for state in states], 2)
        live = (torch.arange(x.shape[1], device=x.device) < lengths[:, None])[..., None]
        if self.training:  # fixed statistics, learnt from speech and not from the batch's padding
            with torch.no_grad():
                self.standardize(x[live[..., 0]])
        norm = self.standardize
        x = (x - norm.running_mean) * (norm.running_var + norm.eps).rsqrt()
        x = self.first(self.dropout(x * live).reshape(len(x), -1, 2 * x.shape[2])).float()
        for block in self.blocks:
            x = block(x * live[:, ::2])
        logits = self.last(F.layer_norm(x, x.shape[2:])).float()
        return logits.reshape(len(x), -1, CLASSES).log_softmax(2)
