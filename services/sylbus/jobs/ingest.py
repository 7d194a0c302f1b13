"""A recording becomes a call: decoded here, then scored, masked and stored like any other."""

import time
from collections.abc import Sequence

from sylbus.audio import RawFormat, cut_file, read_file
from sylbus.bus import feed, keys
from sylbus.bus.ledger import Ledger, Leg
from sylbus.errors import ConflictError, LimitError, SylbusError, UnavailableError
from sylbus.jobs.workshop import Workshop, task, unless_retried
from sylbus.pipeline import decode_clips
from sylbus.v1.archive_pb2 import Recording
from sylbus.v1.call_pb2 import Utterance
from sylbus.wire import transcript_to_proto

_DECODING_RETRIES = 2
_MOST_IN_FLIGHT = 8  # so a live utterance never waits behind more than these


@task
def ingest(shop: Workshop, digest: str) -> None:
    with unless_retried(lambda: shop.uploads.delete(digest)):
        recording = shop.uploads.describe(digest)
        if recording.archived:
            return
        # All of it first: a file that breaks half-way, or a slow worker, leaves no half a call.
        utterances, seconds = _decode(shop, recording)
        if shop.uploads.restart(digest).archived:
            return
        try:
            _play(shop, recording, utterances, seconds)
        except ConflictError as error:  # it timed out or was erased, as the next attempt will see
            raise UnavailableError(str(error)) from None
        if not shop.uploads.describe(digest).archived:
            raise UnavailableError("the call has not reached the archive")


def _decode(shop: Workshop, recording: Recording) -> tuple[list[Utterance], float]:
    """A clip that keeps failing is set aside, as on a live call, and the job tells how many."""
    raw = RawFormat.parse(recording.raw) if recording.raw else None
    utterances, failure = [], None
    with shop.fetched(recording.digest, recording.name) as file:
        seconds = sum(b.samples.shape[1] / b.sample_rate for b in read_file(file, raw))
        file.seek(0)
        clips = ((None, clip) for clip in cut_file(file, raw))
        for _, clip, heard in decode_clips(shop.recognizer, clips):
            utterance = Utterance(
                channel=clip.channel, sequence=clip.sequence, start=clip.start, end=clip.end
            )
            if isinstance(heard, Exception):
                utterance.error, failure = "set aside by the recognizer", heard
            else:
                utterance.transcript.CopyFrom(transcript_to_proto(heard.shifted(clip.start)))
            utterances.append(utterance)
    decoded = sum(not utterance.error for utterance in utterances)
    if failure and shop.failures() < _DECODING_RETRIES:
        raise UnavailableError(f"the recognizer failed: {failure}")
    if failure and not decoded:
        raise SylbusError(f"the recognizer failed: {failure}")
    shop.report(done=decoded, total=len(utterances))
    return utterances, seconds


def _play(
    shop: Workshop, recording: Recording, utterances: Sequence[Utterance], seconds: float
) -> None:
    ledger = Ledger(shop.redis, shop.settings)
    leg = _open(ledger, recording, sorted({u.channel for u in utterances}) or [0])
    for utterance in utterances:
        queue = keys.SCORES if utterance.error else keys.TRANSCRIPTS
        ledger.publish(leg, utterance, utterance.end, queue)
        while ledger.renew(leg).in_flight >= _MOST_IN_FLIGHT:
            time.sleep(0.005)
    ledger.finish(leg, seconds)
    while not (last := feed.latest(shop.redis, leg.call.id)) or not last.final:
        if not shop.redis.exists(keys.call(leg.call.id)):
            raise UnavailableError("Redis has lost the call")
        time.sleep(0.01)


def _open(ledger: Ledger, recording: Recording, channels: Sequence[int]) -> Leg:
    while True:
        try:
            return ledger.open(recording.call, recording.digest, channels, expected=len(channels))
        except LimitError:  # live calls come first
            time.sleep(1)
