"""A microphone's sound, through PortAudio."""

import asyncio
import logging
from typing import Any, Self

from sylbus.audio.pcm import RawFormat
from sylbus.client.streaming import AsyncCall
from sylbus.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

_BLOCK_SECONDS = 0.05
_MOST_BLOCKS = 1200
_DEAD_SECONDS = 5


class Microphone:
    def __init__(self, device: str | None = None, channels: int = 1) -> None:
        """`device` is a number, or part of a name, from `python -m sounddevice`."""
        try:
            import sounddevice
        except OSError:
            raise UnavailableError(
                "the microphone needs PortAudio: install libportaudio2"
            ) from None
        self._loop = asyncio.get_running_loop()
        self._blocks: asyncio.Queue[bytes | None] = asyncio.Queue()
        choice = int(device) if device and device.isdecimal() else device
        try:
            rate = int(sounddevice.query_devices(choice, "input")["default_samplerate"])
            self.format = RawFormat("s16le", rate, channels)
            self._stream = sounddevice.RawInputStream(
                rate, int(rate * _BLOCK_SECONDS), choice, channels, "int16", callback=self._hear
            )
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            cause = " ".join(str(error).split())
            if "device -1" in cause:
                raise InputError("no microphone was found") from None
            raise InputError(f"cannot open the microphone: {cause}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def _hear(self, data: Any, frames: int, time: object, status: Any) -> None:
        """Runs on PortAudio's thread, where an exception would stop the stream without a word."""
        if status.input_overflow or self._blocks.qsize() > _MOST_BLOCKS:
            log.warning("some of the microphone's sound was lost")
        if self._blocks.qsize() <= _MOST_BLOCKS:
            self._loop.call_soon_threadsafe(self._blocks.put_nowait, bytes(data))

    def stop(self) -> None:
        self._blocks.put_nowait(None)

    async def play(self, call: AsyncCall) -> None:
        """Writes to the call until `stop`, then hangs up."""
        try:
            while block := await asyncio.wait_for(self._blocks.get(), _DEAD_SECONDS):
                await call.write(block)
        except TimeoutError:
            raise UnavailableError("the microphone has stopped giving sound") from None
        finally:
            call.finish()
