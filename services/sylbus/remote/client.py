"""A recognizer on another server. It tells a server that is down from a clip that fails."""

import re
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import FilePath, SecretStr

from sylbus.audio.pcm import MAX_RATE, MIN_RATE
from sylbus.errors import DeniedError, InputError, UnavailableError
from sylbus.phonetics import load_lexicon
from sylbus.recognizers.base import Deadline, Recognizer, RecognizerError, Samples, to_pcm
from sylbus.remote.replies import complete
from sylbus.rpc.channels import authorization, channel
from sylbus.settings import Settings
from sylbus.transcript import Transcript
from sylbus.v1 import recognizer_pb2 as pb
from sylbus.v1.recognizer_pb2_grpc import RecognizerStub

# isort: split
# After sylbus.rpc.channels, which quietens it.
import grpc
from grpc import StatusCode

_PAUSES = (0.1, 0.4, 1.5)  # seconds before each new try
_DESCRIBE_SECONDS = 5
_REQUEST_SAMPLES = 2_000_000  # servers take 4 MiB a message unless told otherwise
_MOST_CRASHES = 3  # on one request, before the request is blamed
_DROPPED = re.compile("socket closed|connection reset|stream removed|end of tcp", re.IGNORECASE)
_BUSY = (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED, StatusCode.ABORTED)
_DENIED = (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED)
_NOT_THE_CLIPS = (*_BUSY, *_DENIED, StatusCode.CANCELLED, StatusCode.UNIMPLEMENTED)


class RemoteSettings(Settings):
    """Its own credentials: SYLBUS_TOKEN opens every call's transcript, so it is not sent."""

    remote_token: SecretStr | None = None
    remote_tls: bool = False
    remote_tls_ca: FilePath | None = None

    def for_remote(self) -> Settings:
        own = {"token": self.remote_token, "tls": self.remote_tls, "tls_ca": self.remote_tls_ca}
        return self.model_copy(update={**own, "tls_cert": None})


class RemoteRecognizer(Recognizer):
    def __init__(self, address: str, *, language: str = "en", lexicon: Path | None = None) -> None:
        if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5}", address):
            raise InputError(f"a remote recognizer is remote:HOST:PORT, not remote:{address}")
        settings = RemoteSettings.load().for_remote()
        self._name = f"the recognizer at {address}"
        self._lexicon = load_lexicon(lexicon, language)
        self._deadline = Deadline()
        self._metadata = authorization(settings)
        self._crashes: dict[int, int] = {}  # by the request's checksum, until one succeeds
        self._channel = channel(settings, f"dns:///{address}")
        self._stub = RecognizerStub(self._channel)
        try:
            self._introduce()
        except BaseException:
            self.close()
            raise

    def _introduce(self) -> None:
        for pause in (*_PAUSES, None):
            try:
                description = self._describe()
                break
            except grpc.RpcError as error:
                if error.code() in _DENIED:
                    raise DeniedError(f"{self._name} needs the right SYLBUS_REMOTE_TOKEN") from None
                if error.code() is StatusCode.UNIMPLEMENTED:
                    raise InputError(f"{self._name} does not serve sylbus.v1.Recognizer") from None
                if pause is None or error.code() not in _BUSY:
                    raise self._unavailable(error) from None
                time.sleep(pause)
        self.sample_rate = description.sample_rate
        self.batch_size = min(max(description.batch_size, 1), 256)
        self.gives_words = description.gives_words
        if not MIN_RATE <= self.sample_rate <= MAX_RATE:
            raise InputError(f"{self._name} asks for audio at {self.sample_rate} Hz")

    def _describe(self) -> pb.Description:
        request = pb.DescribeRequest()
        return self._stub.Describe(request, timeout=_DESCRIBE_SECONDS, metadata=self._metadata)

    def recognize(self, clips: Sequence[Samples]) -> list[Transcript]:
        transcripts = []
        for batch in self._batches(clips):
            request = pb.RecognizeRequest()
            for clip in batch:
                request.clips.add(pcm=to_pcm(clip), sample_rate=self.sample_rate)
            replies = self._ask(request, self._deadline.seconds(batch, self.sample_rate))
            if len(replies.transcripts) != len(batch):
                counts = f"{len(replies.transcripts)} transcripts for {len(batch)} clips"
                raise RecognizerError(f"{self._name} gave {counts}")
            for reply, clip in zip(replies.transcripts, batch, strict=True):
                transcripts.append(complete(reply, len(clip) / self.sample_rate, self._lexicon))
        return transcripts

    def _batches(self, clips: Sequence[Samples]) -> Iterator[list[Samples]]:
        batch: list[Samples] = []
        for clip in clips:
            too_large = sum(map(len, batch)) + len(clip) > _REQUEST_SAMPLES
            if batch and (too_large or len(batch) == self.batch_size):
                yield batch
                batch = []
            batch.append(clip)
        if batch:
            yield batch

    def _ask(self, request: pb.RecognizeRequest, seconds: float) -> pb.RecognizeResponse:
        pauses = iter(_PAUSES)
        while True:
            try:
                reply = self._stub.Recognize(request, timeout=seconds, metadata=self._metadata)
            except grpc.RpcError as error:
                if fault := self._fault_of_clips(error, request, seconds):
                    raise RecognizerError(f"{self._name} {fault}") from None
                if error.code() not in _BUSY or (pause := next(pauses, None)) is None:
                    raise self._unavailable(error) from None
                time.sleep(pause)
            else:
                self._crashes.clear()
                return reply

    def _fault_of_clips(
        self, error: grpc.RpcError, request: pb.RecognizeRequest, seconds: float
    ) -> str | None:
        """What these clips did to the server, or None if waiting may help."""
        code, details = error.code(), error.details() or ""
        if code is StatusCode.DEADLINE_EXCEEDED:
            try:
                self._describe()
            except grpc.RpcError:
                return None
            return f"hung for {seconds:.0f} s"
        if code not in _NOT_THE_CLIPS or "larger than max" in details:
            return f"failed: {details[:300] or code.name}"
        if _DROPPED.search(details) and "failed to connect" not in details:
            # Otherwise a clip that kills the server would be sent after every restart, for ever.
            key = zlib.crc32(request.SerializeToString())
            self._crashes[key] = self._crashes.get(key, 0) + 1
            if self._crashes[key] >= _MOST_CRASHES:
                return f"dropped the connection {_MOST_CRASHES} times on the same audio"
        return None

    def _unavailable(self, error: grpc.RpcError) -> UnavailableError:
        cause = (error.details() or error.code().name).rpartition(": ")[2]
        return UnavailableError(f"cannot reach {self._name} ({cause[:300]})")

    def close(self) -> None:
        self._channel.close()
