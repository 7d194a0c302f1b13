"""Sounds that are not speech."""

import numpy as np

RATE = 16_000


def tone(seconds, *hertz):
    time = np.arange(int(seconds * RATE)) / RATE
    return sum(np.sin(2 * np.pi * f * time) for f in hertz) / len(hertz)


def noise(random, seconds, slope):
    spectrum = np.fft.rfft(random.standard_normal(int(seconds * RATE)))
    return np.fft.irfft(spectrum / (20 + np.arange(len(spectrum))) ** slope)


def sounds(seed, seconds):
    random = np.random.default_rng(seed)
    time = np.arange(int(seconds * RATE)) / RATE
    rows, columns = (697, 770, 852, 941), (1209, 1336, 1477)
    keys = [tone(0.2, random.choice(rows), random.choice(columns)) for _ in range(int(seconds * 5))]
    notes = 220 * 2 ** (random.choice([0, 2, 4, 7, 9, 12], int(seconds * 4)) / 12)
    fading = np.exp(-np.arange(RATE // 4) / 1500)
    made = {
        "white noise": noise(random, seconds, 0),
        "pink noise": noise(random, seconds, 0.5),
        "rumble": noise(random, seconds, 1),
        "bursts": random.standard_normal(len(time)) * (time % 0.4 < 0.15),
        "clicks": random.random(len(time)) < 3e-4,
        "beep": tone(seconds, random.uniform(300, 2000)),
        "dial tone": tone(seconds, 350, 440),
        "busy": tone(seconds, 480, 620) * (time % 1 < 0.5),
        "hum": tone(seconds, *range(60, 900, 120)),
        "sweep": np.sin(2 * np.pi * (300 + 1000 * time / seconds) * time),
        "keypad": np.concatenate([key * (np.arange(len(key)) < 1600) for key in keys]),
        "melody": np.concatenate([tone(0.25, f, 2 * f, 3 * f) * fading for f in notes]),
    }
    return {name: (0.3 * x / max(np.abs(x).max(), 1e-9)).astype("f") for name, x in made.items()}
