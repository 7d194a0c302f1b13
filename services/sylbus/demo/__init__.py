"""Synthetic two-speaker calls, caller on channel 0 and agent on 1. See recipes/demo."""

from pathlib import Path

CALLS = tuple(sorted(Path(__file__).parent.glob("*.flac")))
