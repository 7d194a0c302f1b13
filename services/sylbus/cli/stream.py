"""Commands for live calls on a running system."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from sylbus.cli import options
from sylbus.cli.output import json_option, print_error, print_json
from sylbus.errors import LimitError, SylbusError

if TYPE_CHECKING:
    from sylbus.client import Update

_MOST_AT_ONCE = 32  # files at full speed; more would only wait for the decoders
_call = click.option("--call", metavar="ID", help="The call's id.")
_metadata = options.labels("Label the call.")


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--realtime", is_flag=True, help="Play at the speed of speech, like a live call.")
@options.raw
@options.roles
@_call
@_metadata
@options.server
@json_option
def send(
    files: tuple[str, ...],
    realtime: bool,
    raw: str | None,
    roles: list[str],
    call: str | None,
    metadata: dict[str, str],
    server: str | None,
    as_json: bool,
) -> None:
    """Stream recordings as simultaneous calls; - is standard input."""
    import asyncio

    from sylbus.cli.bars import showing
    from sylbus.client import AsyncClient, RawFormat

    if call and len(files) > 1:
        raise click.UsageError("--call names one call, so give one file")
    form = RawFormat.parse(raw) if raw else None
    errors: set[str] = set()
    room = asyncio.Semaphore(len(files) if realtime else _MOST_AT_ONCE)

    going: set[object] = set()  # the calls that have been accepted and not ended

    async def play(client: AsyncClient, file: str, show: Callable[["Update"], None]) -> None:
        while True:
            attempt = object()
            try:
                async for update in client.send(
                    file, realtime=realtime, raw=form, call=call, metadata=metadata, roles=roles
                ):
                    going.add(attempt)
                    show(update)
                return
            except LimitError:
                # If our own files are the load, this one waits until one of them has ended.
                ahead = set(going)
                if realtime or file == "-" or not ahead or attempt in ahead:
                    raise
            finally:
                going.discard(attempt)
            while ahead <= going:
                await asyncio.sleep(0.1)

    async def one(client: AsyncClient, file: str, show: Callable[["Update"], None]) -> None:
        try:
            async with room:
                await play(client, file, show)
        except SylbusError as error:
            if str(error) not in errors:  # a server that is down fails every file alike
                errors.add(str(error))
                print_error(error)

    async def run() -> None:
        async with AsyncClient(server=server) as client:
            with showing(as_json) as show:
                calls = [asyncio.create_task(one(client, file, show)) for file in files]
                try:
                    await asyncio.gather(*calls)
                finally:
                    await asyncio.wait(calls, timeout=2)  # after Ctrl-C, they hang up

    asyncio.run(run())
    sys.exit(bool(errors))


@click.command()
@click.option("--device", help="A number or name from `python -m sounddevice`.")
@click.option("--channels", default=1, help="One for each speaker.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Hang up after this long.")
@_call
@_metadata
@options.server
@json_option
def listen(
    device: str | None,
    channels: int,
    seconds: float | None,
    call: str | None,
    metadata: dict[str, str],
    server: str | None,
    as_json: bool,
) -> None:
    """Stream the microphone as a call, until Ctrl-C."""
    import asyncio
    import secrets
    import signal

    from sylbus.cli.bars import showing
    from sylbus.client import AsyncClient
    from sylbus.client.microphone import Microphone

    async def run() -> None:
        loop, name = asyncio.get_running_loop(), call or f"microphone-{secrets.token_hex(3)}"

        def hang_up() -> None:  # the last words still count; a second Ctrl-C does not wait
            loop.remove_signal_handler(signal.SIGINT)
            microphone.stop()

        with Microphone(device, channels) as microphone, showing(as_json) as show:
            async with (
                AsyncClient(server=server) as client,
                client.stream(microphone.format, call=name, metadata=metadata) as live,
            ):
                for number in (signal.SIGINT, signal.SIGTERM):
                    loop.add_signal_handler(number, hang_up)
                if seconds:
                    loop.call_later(seconds, microphone.stop)
                player = asyncio.create_task(microphone.play(live))
                try:
                    async for update in live:
                        show(update)
                    await player
                finally:
                    player.cancel()
                    await asyncio.gather(player, return_exceptions=True)

    asyncio.run(run())


@click.command()
@click.argument("call", default="")
@options.server
@json_option
def watch(call: str, server: str | None, as_json: bool) -> None:
    """Follow all live calls, or one until it ends."""
    from contextlib import suppress

    from sylbus.cli.bars import showing
    from sylbus.client import Client

    with suppress(KeyboardInterrupt), Client(server=server) as client, showing(as_json) as show:
        for update in client.watch(call):
            show(update)


@click.command()
@click.argument("call")
@options.server
def pause(call: str, server: str | None) -> None:
    """Stop monitoring a call, as for a payment."""
    from sylbus.client import Client

    with Client(server=server) as client:
        client.pause(call)


@click.command()
@click.argument("call")
@options.server
def resume(call: str, server: str | None) -> None:
    """Monitor a paused call again."""
    from sylbus.client import Client

    with Client(server=server) as client:
        client.resume(call)


@click.command()
@click.argument("call")
@click.option(
    "--leg", type=click.Choice(["caller", "agent"]), help="One of the call's two streams."
)
@click.option("--rate", type=click.IntRange(0, 10**6), help="The sample rate of linear audio.")
@_metadata
@options.server
@json_option
def rtp(
    call: str,
    leg: str | None,
    rate: int | None,
    metadata: dict[str, str],
    server: str | None,
    as_json: bool,
) -> None:
    """Open a UDP port for a call's RTP, and print it."""
    from sylbus.client import Client

    with Client(server=server) as client:
        channel = ("caller", "agent").index(leg) if leg else None
        port = client.receive_rtp(call, channel=channel, metadata=metadata, sample_rate=rate)
    if as_json:
        print_json({"call": call, "port": port})
    else:
        print(port)
