"""Files to and from the archive's uploads, a piece at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO

from sylbus.rpc.channels import authorization, connected
from sylbus.settings import Settings
from sylbus.v1.archive_pb2 import Chunk, Recording, Upload
from sylbus.v1.archive_pb2_grpc import UploadsStub

_CHUNK_BYTES = 2**20
_TIMEOUT = 120


class Transfer:
    """The methods of the Uploads contract."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._token = settings, authorization(settings)

    def put(self, file: IO[bytes], salt: bytes = b"") -> str:
        def chunks() -> Iterator[Chunk]:
            yield Chunk(salt=salt)
            while content := file.read(_CHUNK_BYTES):
                yield Chunk(content=content)
            yield Chunk(last=True)

        with self._stub() as stub:
            return stub.Put(chunks(), metadata=self._token).digest

    def get(self, digest: str) -> Iterator[bytes]:
        with self._stub() as stub:
            for chunk in stub.Get(Upload(digest=digest), metadata=self._token):
                yield chunk.content

    def delete(self, digest: str) -> None:
        with self._stub() as stub:
            stub.Delete(Upload(digest=digest), _TIMEOUT, self._token)

    def announce(self, recording: Recording) -> Recording:
        with self._stub() as stub:
            return stub.Announce(recording, _TIMEOUT, self._token)

    def describe(self, digest: str) -> Recording:
        with self._stub() as stub:
            return stub.Describe(Upload(digest=digest), _TIMEOUT, self._token)

    def restart(self, digest: str) -> Recording:
        with self._stub() as stub:
            return stub.Restart(Upload(digest=digest), _TIMEOUT, self._token)

    def _stub(self) -> AbstractContextManager[UploadsStub]:
        return connected(self._settings, "archive", UploadsStub)
