"""Places packets by their timestamps, so that loss, repeats and reordering shift nothing."""

import heapq

from sylbus.audio.feed import Feed
from sylbus.audio.pcm import RawFormat

_SLACK = 0.008  # seconds; timestamps in whole milliseconds wobble
_PATIENCE = 0.2  # a packet is lost once this much that follows it has come
_MOST_HELD = 100
_CONCEAL = 0.06  # a hole up to this long is filled by repeating the sound before it


class Timeline:
    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.newest = feed.seconds  # the end of the latest packet
        self._held: list[tuple[float, int, RawFormat, bytes]] = []
        self._count = 0
        self._previous = b""

    def place(self, at: float, form: RawFormat, data: bytes) -> None:
        """Take a packet of whole samples that starts `at` seconds into the call."""
        self.newest = max(self.newest, at + len(data) / form.stride / form.sample_rate)
        if not self._held and abs(at - self.feed.seconds) <= _SLACK:
            self._put(form, data)
            return
        self._count += 1
        heapq.heappush(self._held, (at, self._count, form, data))
        self._release(_PATIENCE)

    def settle(self) -> None:
        """Stop waiting for missing packets."""
        self._release(-1)

    def _release(self, patience: float) -> None:
        feed = self.feed
        while self._held:
            at, _, form, data = self._held[0]
            hole = at - feed.seconds
            if hole > _SLACK and self.newest - at < patience and len(self._held) < _MOST_HELD:
                return
            heapq.heappop(self._held)
            if hole > _SLACK:
                self._fill(hole)
            elif hole < -_SLACK:  # a repeat, or late: only what reaches past the present is new
                data = data[round(-hole * form.sample_rate) * form.stride :]
            if data:
                self._put(form, data)

    def _put(self, form: RawFormat, data: bytes) -> None:
        self.feed.format = form
        self.feed.put(data)
        self._previous = b"" if self.feed.muted else data

    def _fill(self, seconds: float) -> None:
        samples = round(seconds * self.feed.format.sample_rate)
        if seconds < _CONCEAL + _SLACK and self._previous:
            size = samples * self.feed.format.stride
            self.feed.put((self._previous * (size // len(self._previous) + 1))[-size:])
        else:
            self.feed.skip(samples)
