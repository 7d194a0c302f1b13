"""The gRPC stream, the clients, and the commands on top of them."""

import asyncio
import io
import itertools
import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import grpc
import numpy as np
import pytest

from sylbus.audio import cut_file
from sylbus.bus import keys
from sylbus.client import AsyncClient, Client, RawFormat
from sylbus.errors import ConflictError, NotFoundError
from sylbus.rpc.channels import channel
from sylbus.v1 import capture_pb2 as pb
from sylbus.v1.capture_pb2_grpc import CaptureStub
from tests.audio.sounds import assert_turns, call, convert, exactly, raw, save
from tests.capture.rig import new_id
from tests.capture.senders import pieces
from tests.stack import free_ports, until

STEREO = RawFormat(channels=2)
SYLBUS = [sys.executable, "-m", "sylbus"]


@pytest.fixture
def client(rig):
    with Client(rig.settings) as client:
        yield client


@pytest.fixture
def stub(rig):
    with channel(rig.settings, rig.settings.address("capture")) as opened:
        yield CaptureStub(opened)


@pytest.fixture
def wav(tmp_path):
    return save(tmp_path / "lost card.wav", call())


def start(rate=8000, channels=None, encoding="", **fields):
    form = pb.Format(encoding=encoding, sample_rate=rate, channels=channels)
    return pb.StreamRequest(start=pb.Start(format=form, **fields))


def test_send_is_cut_like_the_file_and_ends_with_one_final_update(rig, client, wav):
    updates = list(client.send(wav, metadata={"queue": "cards"}, roles=["caller", "agent"]))
    assert [update.utterances for update in updates][-5:] == [1, 2, 3, 4, 4]
    assert [update.final for update in updates].count(True) == 1
    final = updates[-1]
    assert final.call.startswith("lost card-")
    assert (final.topic, final.message.call.metadata) == ("lost_card", {"queue": "cards"})
    assert updates[-2].utterance.transcript.text == "lost card"
    assert exactly(rig.clips(final.call)) == exactly(cut_file(wav))


def test_a_plain_stream_needs_only_a_format_and_audio(rig, stub):
    audio = pb.StreamRequest(audio=convert(call(), "alaw"))
    requests = [start(channels=2, encoding="alaw"), pb.StreamRequest(silence=800_000), audio]
    replies = list(stub.Stream(iter(requests)))
    assert replies[-1].update.final
    assert_turns(rig.clips(replies[0].checkpoint.call), shift=100)


@pytest.mark.parametrize(
    "requests, cause",
    [
        ([], "must begin"),
        ([pb.StreamRequest(audio=b"00")], "must begin"),
        ([start(rate=0)], "sample rate"),
        ([start(rate=10**9)], "sample rate"),
        ([start(channels=0)], "channels"),
        ([start(channels=1000)], "channels"),
        ([start(encoding="mp3")], "unknown encoding"),
        ([start(call="a\nb")], "call id"),
        ([start(resumable=True)], "needs a `key`"),
        ([start(key="k", checkpoint=pb.Checkpoint(marks=[{}]))], "checkpoint"),
        ([start(), start()], "only one"),
    ],
)
def test_impossible_streams_are_invalid_arguments(stub, requests, cause):
    with pytest.raises(grpc.RpcError) as error:
        list(stub.Stream(iter(requests)))
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in error.value.details()


def test_an_oversized_message_is_refused(stub):
    with pytest.raises(grpc.RpcError) as error:
        list(stub.Stream(iter([start(), pb.StreamRequest(audio=bytes(5 * 2**20))])))
    assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_wrong_encoding_is_reported_on_the_stream(stub):
    requests = [start(encoding="s16be"), pb.StreamRequest(audio=raw(call()[1, :20000]))]
    assert any("check the encoding" in reply.warning for reply in stub.Stream(iter(requests)))


def test_a_client_that_vanishes_keeps_its_last_words(rig, stub):
    gone = threading.Event()

    def requests():
        yield start(call=name)
        yield pb.StreamRequest(audio=raw(call()[0]))
        gone.wait()

    name = new_id()
    replies = stub.Stream(requests())
    until(lambda: rig.clips(name))
    replies.cancel()
    gone.set()
    assert rig.result(name)[0].utterances in (1, 2)


def test_nobody_writes_into_anothers_call(rig, client):
    with client.stream(STEREO, call=(name := new_id())) as ours:
        for options in ({}, {"channel": 2, "key": "guess"}):
            with pytest.raises(ConflictError, match="another connection"):
                client.stream(STEREO, call=name, **options).__enter__()
        ours.write(raw(call()))
    assert_turns(rig.clips(name))


def test_two_streams_with_one_key_make_one_call(rig, client):
    legs = [client.stream(RawFormat(), call=(name := "legs"), key="k", channel=i) for i in (0, 1)]
    with legs[0], legs[1]:
        for leg, sound in zip(legs, call(), strict=True):
            leg.write(raw(sound))
            leg.finish()
        assert [list(leg)[-1].utterances for leg in legs] == [4, 4]
    assert_turns(rig.clips(name))


def test_pausing_on_the_stream(rig, client, stub):
    before, after = raw(call()[:, :52000]), raw(call()[:, 52000:])
    with client.stream(STEREO) as live:
        live.paused = True
        live.write(before[:-1])
        live.write(before[-1:])
        live.paused = False
        live.write(after)
    request = pb.StreamRequest
    requests = [
        request(pause=True),
        request(audio=before),
        request(pause=False),
        request(audio=after),
    ]
    list(stub.Stream(iter([start(channels=2, call=(name := new_id())), *requests])))
    for clips in (rig.clips(live.id), rig.clips(name)):
        assert [clip.start for clip in clips] == pytest.approx([6.3, 9.3], abs=0.15)
    with pytest.raises(NotFoundError):
        client.pause("no such call")


def test_fast_senders_wait_for_the_decoders_and_live_calls_do_not(rig, client):
    rig.tap.running.clear()
    hour = raw(np.tile(call(), 12))

    async def bulk():
        async with AsyncClient(rig.settings) as own, own.stream(STEREO, call="bulk") as live:
            await live.skip(3600)
            await live.write(hour)

    sender = threading.Thread(target=asyncio.run, args=(bulk(),))
    sender.start()
    try:
        until(lambda: rig.stack.redis.xlen(keys.UTTERANCES) > 8)
        with client.stream(RawFormat()) as live:
            live.write(raw(np.pad(call()[1, 4000:8000], (0, 4000))))
            until(lambda: rig.stack.redis.hget(keys.call(live.id), "published"))
            assert int(rig.stack.redis.hget(keys.call("bulk"), "published")) <= 16
            rig.tap.running.set()
    finally:
        rig.tap.running.set()
        sender.join()
    assert len(rig.clips("bulk")) == len(list(cut_file(io.BytesIO(hour), STEREO)))


def test_the_asyncio_client_has_every_method_of_the_plain_one(rig):
    assert {name for name in dir(Client) if not name.startswith("_")} <= set(dir(AsyncClient))
    status = asyncio.run(AsyncClient(rig.settings).status())
    assert "capture" in {member.service for member in status.members}


def test_send_reports_a_bad_file_and_goes_on(rig, wav):
    (empty := wav.with_name("empty.wav")).touch()
    result = rig.stack.run("send", "--json", "-m", "a=b=c", str(wav), str(empty), str(wav))
    assert (result.returncode, result.stderr) == (1, f"sylbus: {empty}: it is empty\n")
    finals = [line for line in map(json.loads, result.stdout.splitlines()) if line["final"]]
    assert len({line["call"] for line in finals}) == 2
    for line in finals:
        assert (line["topic"], line["utterances"], line["metadata"]) == (
            "lost_card",
            4,
            {"a": "b=c"},
        )
        assert sum(line["posteriors"].values()) == pytest.approx(1)


def test_rtp_prints_a_port_and_watch_follows_the_call_to_its_end(rig):
    opened = json.loads(rig.stack.run("rtp", name := new_id(), "--json").stdout)
    assert (opened["call"], opened["port"] > 0) == (name, True)
    watched = rig.stack.run("watch", name)
    assert watched.returncode == 0
    assert watched.stdout.endswith("ended (idle) after 0 utterances\n")


def test_send_without_a_server_is_one_line(wav):
    env = os.environ | {"SYLBUS_CAPTURE_PORT": str(free_ports(1)[0])}
    result = subprocess.run([*SYLBUS, "send", wav, wav], env=env, capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "is `sylbus up` running?" in line


def test_realtime_send_updates_during_the_call_and_ctrl_c_hangs_up(rig, client, tmp_path):
    wav = save(tmp_path / "long.wav", np.tile(call()[:, 3000:], 20))
    screen, terminal = pty.openpty()
    command = [*SYLBUS, "send", "--realtime", "--call", name := new_id(), "--roles", "you,me", wav]
    env = rig.stack.env | {"TERM": "xterm"}
    with subprocess.Popen(command, env=env, stdout=terminal, stderr=terminal) as process:
        shown = b""
        while b"me: lost card" not in shown:
            shown += os.read(screen, 65536)
        assert "━".encode() in shown
        updates = client.watch(name)
        assert not rig.latest(name).final
        process.send_signal(signal.SIGINT)
        os.close(terminal)
        with suppress(OSError):  # keep reading until it ends, or a full terminal would block it
            while os.read(screen, 65536):
                pass
        assert list(updates)[-1].message.end_reason == "hangup"
    os.close(screen)


def test_listen_through_portaudio(rig, tmp_path):
    """The microphone is an ALSA device that reads from a pipe."""
    os.mkfifo(pipe := tmp_path / "voice")
    (tmp_path / ".asoundrc").write_text(
        f'pcm.voice {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{pipe}" }}'
    )
    env = rig.stack.env | {"HOME": str(tmp_path)}
    command = [*SYLBUS, "listen", "--device", "voice", "--json", "--call", name := new_id()]
    blocks = pieces(convert(np.pad(call()[1, :24000], (0, 8000)), "s16le", 44100), 4410)
    voice = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        interrupted, blocks = False, itertools.cycle(blocks)
        while process.poll() is None:
            with suppress(BlockingIOError):
                os.write(voice, next(blocks))
            time.sleep(0.03)
            if not interrupted and len(rig.clips(name)) > 1:
                process.send_signal(signal.SIGINT)
                interrupted = True
        last = json.loads(process.stdout.readlines()[-1])
    os.close(voice)
    assert (process.returncode, last["final"], last["end_reason"]) == (0, True, "hangup")
    assert last["utterances"] > 1


def test_a_missing_microphone_is_one_line(rig):
    result = rig.stack.run("listen", "--device", "no such device")
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "microphone" in line
