"""Cuts one channel into utterances, from the voice detector's scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sylbus.audio import vad
from sylbus.audio.keypad import erase_keys
from sylbus.audio.pcm import Pcm

_ONSET, _SUSTAIN = 0.5, 0.2  # the scores that start speech, and that keep it going
# In frames of 32 ms:
_PAUSE = 11  # ends an utterance
_LEAD, _TAIL = 8, 4  # kept before and after the speech
_LOOK_BACK = 12  # how much earlier than its onset speech may turn out to have begun
_SHORTEST = 3  # less speech than this is a click
_LONGEST = 312  # a monologue is cut within 10 s...
_CUT_FROM, _CUT_TO = 170, 300  # ...at the quietest point of this stretch
_STATE_EVERY = 30  # how often the detector's state is kept for a mark

LEAD_SECONDS = _LEAD * vad.FRAME_SECONDS
TAIL_SECONDS = _TAIL * vad.FRAME_SECONDS


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """One utterance's sound. `start` and `end` bound its samples, in seconds of the call."""

    channel: int
    sequence: int
    start: float
    end: float
    samples: Pcm
    sample_rate: int


class Mark(NamedTuple):
    """A point from which a new cutter, given the audio again, cuts just as the old one would."""

    sequence: int = 0  # the next utterance's
    floor: int = 0  # no frame before this is still to be cut
    scored: int = 0  # the detector goes on from this frame, at or before the floor...
    state: vad.State = vad.State()  # ...in this state

    @property
    def replay_from(self) -> int:
        """The second from which the audio is needed, with a little for a resampler to settle."""
        return max(0, int((self.scored - 2) * vad.FRAME_SECONDS))


class Cutter:
    """Takes samples through `write`; `advance` then adds the finished utterances to `clips`."""

    def __init__(
        self, channel: int, sample_rate: int, mark: Mark | None = None, position: int = 0
    ) -> None:
        """`position` is the place in the call of the first sample that will be written."""
        self.channel = channel
        self.sample_rate = sample_rate
        self.clips: list[Clip] = []
        # Channels recorded together with this one, any of which may hold the same sound.
        self.siblings: Sequence[Cutter] = ()
        self._size = vad.frame_size(sample_rate)
        self._restart(mark or Mark(), position)

    def _restart(self, mark: Mark, position: int) -> None:
        self._sequence, self._state = mark.sequence, mark.state
        self._scored = max(mark.scored, position // self._size)  # the detector's next frame
        self._origin = (position // self._size - 1) * self._size  # the first sample in _audio
        self._audio = bytearray(2 * (position - self._origin))
        self._floor = max(mark.floor, self._scored)  # no utterance may start before this frame
        self._scores: list[float] = []  # from the floor on
        self._states = [(self._scored, self._state)]  # the last before the floor, and later ones
        self._seen = self._floor
        self._onset: int | None = None
        self._last_voiced = 0

    @property
    def position(self) -> int:
        """The samples since the start of the call."""
        return self._origin + len(self._audio) // 2

    @property
    def mark(self) -> Mark:
        return Mark(self._sequence, self._floor, *self._states[0])

    def write(self, samples: Pcm) -> None:
        self._audio += samples.tobytes()

    def skip(self, samples: int) -> None:
        """Write silence; hours of it cost no more than a second."""
        end = self.position + samples
        self._audio += bytes(2 * min(samples, self.sample_rate))
        if samples > self.sample_rate:
            advance([self])
            self._restart(Mark(self._sequence, self._floor, self._scored, self._state), end)

    def flush(self) -> None:
        """End the open utterance, if any, because the source has stopped or stalled."""
        if self._onset is not None:
            self._cut(self._last_voiced + 1 + _TAIL)

    def may_close(self, seconds: float) -> bool:
        """Whether so much more audio could complete a pause that has begun."""
        if self._onset is None or self._last_voiced + 1 == self._seen:
            return False
        reach = self.position + seconds * self.sample_rate
        return reach >= (self._last_voiced + 1 + _PAUSE) * self._size

    def _waiting(self) -> vad.Frames | None:
        start = self._scored * self._size - self._origin
        whole = (len(self._audio) // 2 - start) // self._size * self._size
        if whole <= 0:
            return None
        audio = self._audio[2 * (start - self._size // 8) : 2 * (start + whole)]
        return vad.Frames(audio, self._state)

    def _hear(self, scores: list[float], state: vad.State) -> None:
        self._state = state
        self._scores += scores[max(0, self._floor - self._scored) :]
        self._scored += len(scores)
        if self._scored - self._states[-1][0] >= _STATE_EVERY:
            self._states.append((self._scored, state._replace(memory=state.memory.copy())))
        while self._seen < self._scored:
            frame = self._seen
            self._seen += 1
            chance = self._scores[frame - self._floor]
            if self._onset is None:
                if chance >= _ONSET:
                    self._onset = self._last_voiced = frame
                    self._raise_floor(self._first_hint(frame) - _LEAD)
                continue
            if chance >= _SUSTAIN:
                self._last_voiced = frame
            if frame - self._last_voiced >= _PAUSE:
                self.flush()
            elif self._seen - self._floor >= _LONGEST:
                self._cut(self._quietest())
        if self._onset is None:
            self._raise_floor(self._seen - _LOOK_BACK - _LEAD)

    def _first_hint(self, onset: int) -> int:
        """The detector is often sure only at the second word of soft speech."""
        recent = range(max(self._floor, onset - _LOOK_BACK), onset)
        return next((f for f in recent if self._scores[f - self._floor] >= _SUSTAIN), onset)

    def _raise_floor(self, frame: int) -> None:
        if frame > self._floor:
            del self._scores[: frame - self._floor]
            self._floor = frame
            while len(self._states) > 1 and self._states[1][0] <= frame:
                del self._states[0]

    def _quietest(self) -> int:
        first = self._floor + _CUT_FROM
        sound = self._samples(first * self._size, (self._floor + _CUT_TO) * self._size)
        level = np.log(sound.reshape(-1, self._size).astype(np.float32).var(axis=1) + 1)
        # Five frames at a time, so that a gap between words beats the hush inside a "t" or "p".
        cost = np.convolve(level + self._scores[_CUT_FROM:_CUT_TO], np.ones(5), "valid")
        return first + int(cost.argmin()) + 2

    def _cut(self, frame: int) -> None:
        """Close the utterance here, and read on from here with nothing else remembered."""
        assert self._onset is not None
        start, end = self._floor * self._size, min(frame * self._size, self.position)
        if self._last_voiced + 1 - self._onset >= _SHORTEST and not self._is_copy(start, end):
            rate, samples = self.sample_rate, self._samples(start, end)
            erase_keys(samples, rate)
            self.clips.append(
                Clip(self.channel, self._sequence, start / rate, end / rate, samples, rate)
            )
            self._sequence += 1
        self._raise_floor(min(frame, self._scored))
        self._seen, self._onset = self._floor, None

    def _samples(self, start: int, end: int) -> Pcm:
        return np.frombuffer(
            self._audio[2 * (start - self._origin) : 2 * (end - self._origin)], np.int16
        )

    def _is_copy(self, start: int, end: int) -> bool:
        """Whether another channel has this same sound, and the better right to it."""
        for other in self.siblings:
            if other is self or start < other._origin or end > other.position:
                continue
            ours, theirs = (c._samples(start, end).astype(np.float32) for c in (self, other))
            our_power, their_power = float(ours @ ours), float(theirs @ theirs)
            alike = float(ours @ theirs) ** 2 > 0.8 * our_power * their_power
            # The earlier channel keeps it, unless the later is much the louder.
            if alike and their_power > our_power * (1 / 3 if other.channel < self.channel else 3):
                return True
        return False

    def _forget(self) -> None:
        needed = min(self._scored, self._floor, *(other._floor for other in self.siblings)) - 1
        spare = min(needed * self._size, self.position) - self._origin
        if spare > 0:
            del self._audio[: 2 * spare]
            self._origin += spare


def advance(cutters: Iterable[Cutter]) -> None:
    """Run the voice detector once over all that these cutters have waiting."""
    batches: dict[int, list[tuple[Cutter, vad.Frames]]] = {}
    for cutter in cutters:
        if frames := cutter._waiting():
            batches.setdefault(cutter.sample_rate, []).append((cutter, frames))
    for rate, batch in batches.items():
        results = vad.score([frames for _, frames in batch], rate)
        for (cutter, _), (scores, state) in zip(batch, results, strict=True):
            cutter._hear(scores, state)
        for cutter, _ in batch:
            cutter._forget()


def take(cutters: Iterable[Cutter], last: bool = False) -> list[Clip]:
    """The finished utterances in order of time; at the `last`, the unfinished ones too."""
    clips: list[Clip] = []
    for cutter in cutters:
        if last:
            cutter.flush()
        if cutter.clips:
            clips += cutter.clips
            cutter.clips = []
    return sorted(clips, key=lambda clip: clip.start) if clips else clips


def together(cutters: list[Cutter]) -> list[Cutter]:
    """Declare these the channels of one recording, so that a sound on several counts once."""
    for cutter in cutters:
        cutter.siblings = cutters
    return cutters
