"""The decoder: takes utterances from all calls in batches, and also decodes on request."""

import asyncio
from collections.abc import Sequence

import numpy as np

from sylbus.audio import prepare
from sylbus.audio.pcm import MAX_RATE, MIN_RATE
from sylbus.bus import keys
from sylbus.bus.members import Meter
from sylbus.bus.stage import Entry, Outcome, UtteranceStage, publish
from sylbus.errors import InputError, LimitError
from sylbus.pipeline import open_recognizer
from sylbus.recognizers.base import Recognizer, Samples
from sylbus.shell import Shell
from sylbus.v1 import recognizer_pb2 as pb
from sylbus.v1 import recognizer_pb2_grpc
from sylbus.v1.call_pb2 import Audio, Utterance
from sylbus.wire import transcript_to_proto

MOST_MESSAGE_BYTES = 32 * 2**20
MOST_SECONDS = 600  # of audio in one request
MOST_CLIPS = 256


class Decoding(UtteranceStage):
    stream = keys.UTTERANCES
    gather = 0

    def __init__(self, recognizer: Recognizer, meter: Meter) -> None:
        self._recognizer, self._meter = recognizer, meter
        self.batch_size = recognizer.live_batch_size or recognizer.batch_size

    def process(self, entries: Sequence[Entry]) -> list[Outcome]:
        utterances = [Utterance.FromString(entry.data) for entry in entries]
        clips = [_samples(u.audio, self._recognizer) for u in utterances]
        transcripts = self._recognizer.recognize(clips)
        self._meter.count("speech_seconds", sum(map(len, clips)) / self._recognizer.sample_rate)
        outcomes = []
        for entry, utterance, transcript in zip(entries, utterances, transcripts, strict=True):
            utterance.ClearField("audio")
            utterance.transcript.CopyFrom(transcript_to_proto(transcript.shifted(utterance.start)))
            outcomes.append(Outcome([entry], [publish(keys.TRANSCRIPTS, entry.call, utterance)]))
        return outcomes


class Servicer(recognizer_pb2_grpc.RecognizerServicer):
    def __init__(self, name: str, recognizer: Recognizer) -> None:
        self._name, self._recognizer = name, recognizer

    def Describe(self, request: pb.DescribeRequest, context: object) -> pb.Description:
        return pb.Description(
            name=self._name,
            sample_rate=self._recognizer.sample_rate,
            batch_size=self._recognizer.batch_size,
            gives_words=self._recognizer.gives_words,
        )

    def Recognize(self, request: pb.RecognizeRequest, context: object) -> pb.RecognizeResponse:
        seconds = sum(len(c.pcm) / 2 / max(c.sample_rate, MIN_RATE) for c in request.clips)
        if seconds > MOST_SECONDS or len(request.clips) > MOST_CLIPS:
            raise LimitError(f"a request may hold {MOST_CLIPS} clips and {MOST_SECONDS} s of audio")
        clips = [_samples(clip, self._recognizer) for clip in request.clips]
        reply, size = pb.RecognizeResponse(), self._recognizer.batch_size
        for first in range(0, len(clips), size):
            transcripts = self._recognizer.recognize(clips[first : first + size])
            reply.transcripts.extend(map(transcript_to_proto, transcripts))
        return reply


def _samples(audio: Audio, recognizer: Recognizer) -> Samples:
    if not MIN_RATE <= audio.sample_rate <= MAX_RATE or len(audio.pcm) % 2:
        raise InputError(f"a clip needs whole 16-bit samples at {MIN_RATE} to {MAX_RATE} Hz")
    return prepare(np.frombuffer(audio.pcm, "<i2"), audio.sample_rate, recognizer.sample_rate)


async def start(shell: Shell) -> None:
    recognizer = shell.cleanup.enter_context(open_recognizer(shell.settings))
    # The first clip pays for whatever is compiled or paged in late; let it not be a caller's.
    silence = Audio(pcm=bytes(16_000), sample_rate=8000)
    await asyncio.to_thread(recognizer.recognize, [_samples(silence, recognizer)])
    servicer = Servicer(shell.settings.recognizer, recognizer)
    recognizer_pb2_grpc.add_RecognizerServicer_to_server(servicer, shell.server)
    shell.consume(Decoding(recognizer, shell.meter))
