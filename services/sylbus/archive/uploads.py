"""The gRPC face of uploads."""

import asyncio
from collections.abc import AsyncIterator

from google.protobuf.empty_pb2 import Empty

from sylbus.archive.eraser import Eraser
from sylbus.archive.files import Files
from sylbus.archive.recorder import Recorder
from sylbus.errors import InputError, NotFoundError, UnavailableError
from sylbus.rpc.server import Context
from sylbus.v1.archive_pb2 import Chunk, Recording, Upload

_CHUNK_BYTES = 2**20


class Uploads:
    def __init__(self, files: Files, recorder: Recorder, eraser: Eraser) -> None:
        self._files, self._recorder, self._eraser = files, recorder, eraser

    async def Put(self, chunks: AsyncIterator[Chunk], context: Context) -> Upload:
        with self._files.receiving() as incoming:
            chunk = Chunk()
            async for chunk in chunks:
                await asyncio.to_thread(incoming.add, chunk.content, chunk.salt)
            if not chunk.last:
                raise InputError("the upload was cut off")
            await asyncio.to_thread(incoming.flush)
        return Upload(digest=incoming.hash.hexdigest())

    async def Get(self, upload: Upload, context: Context) -> AsyncIterator[Chunk]:
        try:
            file = self._files.path(upload.digest).open("rb")
        except FileNotFoundError:
            raise NotFoundError("the upload was erased, or has expired") from None
        with file:
            while content := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                yield Chunk(content=content)

    def Delete(self, upload: Upload, context: Context) -> Empty:
        self._files.delete(upload.digest)
        return Empty()

    def Announce(self, recording: Recording, context: Context) -> Recording:
        return self._files.announce(recording)

    def Describe(self, upload: Upload, context: Context) -> Recording:
        self._recorder.catch_up()
        return self._files.describe(upload.digest)

    def Restart(self, upload: Upload, context: Context) -> Recording:
        if not self._recorder.catch_up():
            raise UnavailableError("the archive is catching up")
        self._eraser.restart(upload.digest)
        return self._files.describe(upload.digest)
