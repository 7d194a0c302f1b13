"""Makes a few clean voices sound like many people on the telephone, afresh for every batch.

All but the room is done to the spectrum, where pace, pitch and formants can change separately.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

RATE, WINDOW, HOP, BINS = 16_000, 400, 160, 201
TAIL = 25  # frames of silence that the encoder adds
SLOWEST = 0.85


class Augmenter:
    def __init__(self, filters: Tensor, peak: float) -> None:
        self.filters, self.peak, self.device = filters, peak, filters.device
        self.window = torch.hann_window(WINDOW, device=self.device)
        self.hertz = torch.linspace(0, RATE / 2, BINS, device=self.device)
        # Keeps the quefrencies under 2 ms: the formants without the harmonics.
        cepstra = torch.fft.irfft(torch.eye(WINDOW + 1, device=self.device))
        lag = torch.arange(2 * WINDOW, device=self.device)
        lifter = ((36 - torch.minimum(lag, 2 * WINDOW - lag)) / 12).clamp(0, 1)
        self.smoother = torch.fft.rfft(cepstra * lifter).real.contiguous()

    def __call__(
        self, samples: Tensor, lengths: Tensor, vary: bool = True, hurry: float = 1
    ) -> tuple[Tensor, Tensor]:
        """Log-mels and their lengths. Without `vary`, a plain telephone line is the only change."""
        self.clips = len(samples)
        frames = math.ceil((samples.shape[1] / HOP / SLOWEST / hurry + TAIL) / 16) * 16
        pace = torch.full((self.clips, frames, 1), hurry, device=self.device)
        if vary:
            samples = self.room(samples)
            pace = pace * self.between(0.92, 1.35) * (0.12 * self.drift(frames, 20)).exp()
        centres = (pace.clamp(min=SLOWEST * hurry)[..., 0].cumsum(1) * HOP).long() - HOP
        live = (centres < lengths[:, None])[..., None]
        frames = math.ceil((int(live.sum(1).max()) + TAIL) / 16) * 16
        centres, live = centres[:, :frames], live[:, :frames]
        windows = F.pad(samples, (WINDOW // 2, WINDOW)).unfold(1, WINDOW, 1)
        rows = torch.arange(self.clips, device=self.device)[:, None]
        windows = windows[rows, centres.clamp(0, samples.shape[1])] * self.window
        power = power_of(torch.fft.rfft(windows, 2 * WINDOW))
        if vary:
            power = self.voice(power)
            power = self.line(self.noise(power * live, live))
        else:
            power = power[..., ::2] * self.band(250, 3500, 4)
        mel = ((power * live) @ self.filters).clamp(min=1e-20).log10()
        mel = (mel - mel.amax((1, 2), keepdim=True)).clamp(min=-8)
        return (mel + self.peak + 4) / 4, live.sum((1, 2)) + TAIL

    def between(self, low: float, high: float) -> Tensor:
        return torch.empty(self.clips, 1, 1, device=self.device).uniform_(low, high)

    def chance(self, probability: float) -> Tensor:
        return self.between(0, 1) < probability

    def curve(self, size: int, knots: int) -> Tensor:
        """A smooth random line for each clip: (clips, 1, size)."""
        points = torch.randn(self.clips, 1, knots, device=self.device)
        return F.interpolate(points, size, mode="linear", align_corners=True)

    def drift(self, frames: int, every: int) -> Tensor:
        return self.curve(frames, 2 + frames // every).mT

    def room(self, samples: Tensor) -> Tensor:
        time = torch.arange(RATE // 2, device=self.device) / RATE
        echo = torch.randn(self.clips, 1, len(time), device=self.device)
        echo = F.normalize(echo * decibels(-30 * time / self.between(0.08, 0.7)), dim=2)
        echo *= decibels(self.between(-10, 0.5)) * self.chance(0.45)
        echo[..., 0] = 1
        size = 1 << (samples.shape[1] + len(time)).bit_length()
        spectrum = torch.fft.rfft(samples, size) * torch.fft.rfft(echo[:, 0], size)
        samples = torch.fft.irfft(spectrum)[:, : samples.shape[1]]
        samples = samples / samples.abs().amax(1, keepdim=True).clamp(min=1e-4)
        overload = (self.chance(0.15) * self.between(0, 4))[:, 0] + 0.1
        return (samples * overload).tanh() / overload.tanh()

    def voice(self, power: Tensor) -> Tensor:
        """Another speaker: moved formants, moved pitch and slurred articulation."""
        frames, changed = power.shape[1], self.chance(0.8)
        level = (power + 1e-8).log()
        envelope = level @ self.smoother
        harmonics = level - envelope
        blurred = F.avg_pool2d(envelope, (5, 1), 1, (2, 0), count_include_pad=False)
        envelope = envelope.lerp(blurred, self.between(-0.6, 0.6).clamp(min=0))
        formants = self.between(-0.15, 0.15) + 0.035 * self.curve(BINS, 12)
        formants = formants + 0.02 * self.drift(frames, 12)
        pitch = self.between(-0.35, 0.35) + 0.07 * self.drift(frames, 30)
        harmonics = stretch(harmonics, pitch * changed) * self.between(0.85, 1.1)
        return (stretch(envelope, formants * changed) + harmonics).exp()

    def noise(self, power: Tensor, live: Tensor) -> Tensor:
        frames = power.shape[1]
        power = power * decibels(self.between(0, 4) * self.drift(frames, 25))
        # Levels are set within the telephone band, where they will be heard.
        loudness = power[..., 8:88].mean(2, keepdim=True).sum(1, keepdim=True)
        power = power / (loudness / live.sum(1, keepdim=True) + 1e-12)
        babble = sum(power.roll((i, 37 * i), (0, 1)).flip(1) for i in (1, 2, 3)) / 3
        power = power + babble * decibels(self.between(-32, -12)) * self.chance(0.25)
        colour = decibels(5 * self.curve(BINS, 16)) * (self.hertz + 50) ** -self.between(0, 2)
        colour = colour / colour[..., 8:88].mean(2, keepdim=True)
        level = self.between(-50, -7) + self.between(0, 4) * self.drift(frames, 15)
        hiss = torch.randn_like(power, dtype=torch.complex64) * (colour * decibels(level)).sqrt()
        return power_of(power.sqrt() + hiss)

    def band(self, low: Tensor | float, high: Tensor | float, order: Tensor | float) -> Tensor:
        hertz = self.hertz + 1
        edges = (1 + (low / hertz) ** (2 * order)) * (1 + (hertz / high) ** (4 * order))
        return torch.sigmoid((3830 - hertz) / 22) / edges

    def line(self, power: Tensor) -> Tensor:
        """A handset, a noise gate, a codec and lost packets. One clip in six stays wide-band."""
        frames, narrow = power.shape[1], self.chance(5 / 6)
        power = power * decibels(self.between(0, 6) * self.curve(BINS, 18))
        band = self.band(self.between(40, 400), self.between(3000, 4400), self.between(1.5, 5))
        power = power * torch.where(narrow, band, 1)
        energy = power[..., :100].mean(2, keepdim=True)
        loudest = energy.amax(1, keepdim=True)
        gate = loudest * decibels(self.between(-55, -30)) * self.chance(0.3)
        coded = torch.randn(self.clips, 1, frames // 2, 40, device=self.device)
        coded = F.interpolate(coded, power.shape[1:], mode="bilinear")[:, 0]
        power = power * decibels(coded * self.between(-2, 4).clamp(min=0))
        rounding = energy * decibels(self.between(-45, -25))
        rounding = rounding + loudest * decibels(self.between(-80, -50))
        power = power + rounding * -torch.rand_like(power).clamp(min=1e-6).log() * self.band(
            1, 9000, 4
        )
        lost = torch.rand(self.clips, frames // 4, 1, device=self.device) < self.between(-0.1, 0.04)
        kept = torch.where(lost.repeat_interleave(4, 1), 0.01, 1)
        return power * kept * (energy / (energy + gate + 1e-12)).square().clamp(min=1e-3)


def power_of(spectrum: Tensor) -> Tensor:
    return spectrum.real.square() + spectrum.imag.square()


def decibels(level: Tensor) -> Tensor:
    return (level * (math.log(10) / 10)).exp()


def stretch(level: Tensor, log_ratio: Tensor) -> Tensor:
    """A finely sampled spectrum, scaled in frequency and read at Whisper's bins."""
    place = torch.arange(0, 2 * BINS, 2, device=level.device) * (-log_ratio).exp()
    place = place.clamp(max=WINDOW - 0.001).expand(*level.shape[:2], BINS)
    below = place.long()
    return level.gather(2, below).lerp(level.gather(2, below + 1), place - below)
