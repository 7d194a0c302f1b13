"""Whisper as published, in plain floats with all 30 s of padding: the standard to compare with."""

import numpy as np
from scipy.special import erf, softmax


def gelu(x):
    return x * (1 + erf(x * np.float32(0.5**0.5))) / 2


class PlainWhisper:
    def __init__(self, checkpoint):
        self.weights, self.config = checkpoint, checkpoint.config

    def linear(self, name, x):
        bias = 0 if name.endswith("k_proj") else self.weights[f"{name}.bias"]
        weight = self.weights[f"{name}.weight"]
        return x @ weight.reshape(len(weight), -1).T + bias

    def norm(self, name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attention(self, name, x, source=None, mask=0):
        x = self.norm(f"{name}_layer_norm", x)
        source = x if source is None else source
        q, k, v = (
            self.linear(f"{name}.{part}_proj", y).reshape(len(y), -1, 64).swapaxes(0, 1)
            for part, y in zip("qkv", (x, source, source), strict=True)
        )
        mixed = softmax(q @ k.swapaxes(1, 2) / 8 + mask, axis=-1) @ v
        return self.linear(f"{name}.out_proj", mixed.swapaxes(0, 1).reshape(x.shape))

    def mlp(self, name, x):
        x = self.linear(f"{name}.fc1", self.norm(f"{name}.final_layer_norm", x))
        return self.linear(f"{name}.fc2", gelu(x))

    def encode(self, mel):
        """The residual stream before the first block and after each."""
        x = np.pad(mel, ((0, 3000 - len(mel)), (0, 0)), constant_values=mel.min())
        for i in (1, 2):
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((1, 1), (0, 0))), 3, 0)
            x = gelu(self.linear(f"encoder.conv{i}", windows[::i].reshape(3000 // i, -1)))
        states = [x + self.weights["encoder.embed_positions.weight"]]
        for i in range(self.config["encoder_layers"]):
            x = states[-1] + self.attention(f"encoder.layers.{i}.self_attn", states[-1])
            states.append(x + self.mlp(f"encoder.layers.{i}", x))
        return states

    def logits(self, encoded, tokens):
        sound = self.norm("encoder.layer_norm", encoded)
        embedding = self.weights["decoder.embed_tokens.weight"]
        x = embedding[tokens] + self.weights["decoder.embed_positions.weight"][: len(tokens)]
        mask = np.triu(np.full((len(x), len(x)), -np.inf, np.float32), 1)
        for i in range(self.config["decoder_layers"]):
            x = x + self.attention(f"decoder.layers.{i}.self_attn", x, mask=mask)
            x = x + self.attention(f"decoder.layers.{i}.encoder_attn", x, sound)
            x = x + self.mlp(f"decoder.layers.{i}", x)
        return self.norm("decoder.layer_norm", x) @ embedding.T
