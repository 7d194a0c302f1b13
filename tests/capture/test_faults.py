"""Kills, outages, limits and locked doors, on a system of their own that uses TLS and a token."""

import base64
import copy
import io
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidStatus

from sylbus.audio import cut_file
from sylbus.bus import keys
from sylbus.client import Client, RawFormat
from sylbus.errors import ConflictError, DeniedError, LimitError
from tests.audio.sounds import assert_turns, call, convert, exactly, raw, say
from tests.capture import senders
from tests.capture.rig import new_id, running
from tests.stack import free_ports, trusting, until

STEREO = RawFormat(channels=2)
PBX = ("127.0.0.2", 0)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:prime256v1",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            "subjectAltName=DNS:localhost,IP:127.0.0.1",
            "-keyout",
            "key.pem",
            "-out",
            "cert.pem",
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    cert, agent_port = folder / "cert.pem", free_ports(1)[0]
    tls = {"tls_cert": cert, "tls_key": folder / "key.pem", "tls_ca": cert}
    limits = {"max_calls": 3, "allowed_senders": PBX[0]}
    with running(folder, token="secret", audiosocket_agent_port=agent_port, **tls, **limits) as rig:
        rig.tls = {"scheme": "wss", "ssl": trusting(cert)}
        rig.agent_port = agent_port
        yield rig


@pytest.fixture
def client(rig):
    with Client(rig.settings) as client:
        yield client


def published(rig, name):
    return int(rig.stack.redis.hget(keys.call(name), "published") or 0)


def test_a_call_is_cut_the_same_through_a_kill_a_drain_and_a_redis_restart(rig, client):
    story = np.tile(say("and then we walked along the river to the old bridge"), 5)
    sound = np.hstack([call(), [story, story * 0], call(), call()])
    form, data = RawFormat("s16le", 22050, 2), convert(sound, "s16le", 22050)
    parts = senders.pieces(data, len(data) // 4 + 1)
    stack = rig.stack
    with client.stream(form) as live:
        live.write(parts[0])
        until(lambda: published(rig, live.id) >= 3)
        stack.kill("capture")
        live.write(parts[1])
        stack.start("capture")
        until(lambda: published(rig, live.id) >= 4)
        stack.stop("capture")
        live.write(parts[2])
        stack.start("capture")
        until(lambda: published(rig, live.id) >= 8)
        stack.stop_redis()
        live.write(parts[3])
        time.sleep(0.5)
        stack.start_redis()
        live.finish()
        updates = list(live)
    expected = exactly(cut_file(io.BytesIO(data), form))
    assert exactly(rig.clips(live.id)) == expected
    counts = [update.utterances for update in updates if update.utterance]
    assert counts == list(range(1, len(expected) + 1))
    assert updates[-1].message.end_reason == "hangup"


def test_sigterm_keeps_a_telephone_calls_last_words(rig):
    with rig.websocket(
        f"/pcm?call={(name := new_id())}&channels=2&token=secret", **rig.tls
    ) as phone:
        phone.send(raw(call()))
        until(lambda: published(rig, name) >= 3)
        rig.stack.stop("capture")
    rig.stack.start("capture")
    final, clips = rig.result(name)
    assert_turns(clips)
    assert (final.end_reason, final.call.metadata) == ("shutdown", {})


def test_a_second_copy_shares_the_limit_passes_pauses_on_and_ends_silent_calls(rig, client):
    ports = {"capture_port": free_ports(1)[0], "websocket_port": free_ports(1)[0]}
    variables = {f"SYLBUS_{name.upper()}": str(port) for name, port in ports.items()}
    variables |= {f"SYLBUS_{n}_PORT": "" for n in ("AUDIOSOCKET", "AUDIOSOCKET_AGENT", "RTP")}
    rig.stack.start("capture:2", SYLBUS_IDLE_SECONDS="1", **variables)
    second = copy.copy(rig)
    second.settings = rig.settings.model_copy(update=ports)
    with Client(second.settings) as other, ExitStack() as calls:
        with second.websocket("/pcm?token=secret", **rig.tls) as mute:
            with pytest.raises(ConflictError, match="idle"), other.stream(STEREO) as quiet:
                list(quiet)
            with pytest.raises(ConnectionClosed, match="no call in time"):
                mute.recv(40)

        live, *_ = [calls.enter_context(client.stream(STEREO, wait=10)) for _ in range(3)]
        with pytest.raises(LimitError, match="SYLBUS_MAX_CALLS"):
            other.stream(STEREO).__enter__()
        with rig.websocket("/pcm?token=secret", **rig.tls) as extra:
            extra.send("{}")
            with pytest.raises(ConnectionClosed, match=r"1013.*SYLBUS_MAX_CALLS"):
                extra.recv(40)

        other.pause(live.id)
        live.write(raw(call()))
    assert rig.result(live.id)[0].utterances == 0
    assert rig.stack.stop("capture:2") == 0


def test_every_listener_wants_the_token_and_tls(rig):
    with Client(rig.settings.model_copy(update={"token": None})) as stranger:
        with pytest.raises(DeniedError):
            stranger.stream(STEREO, wait=10).__enter__()
        with pytest.raises(DeniedError):
            stranger.pause("any")
    basic = base64.b64encode(b"jambonz:secret").decode()
    for value in ("Bearer secret", f"Basic {basic}"):
        with rig.websocket("/pcm", additional_headers={"Authorization": value}, **rig.tls):
            pass
    with rig.websocket("/twilio", additional_headers=senders.twilio_signature(), **rig.tls):
        pass
    for path in ("/pcm", "/pcm?token=wrong", "/twilio?token=secret"):
        with pytest.raises(InvalidStatus, match="403"), rig.websocket(path, **rig.tls):
            pass
    with (
        pytest.raises((InvalidMessage, OSError, ConnectionClosed)),
        rig.websocket("/pcm?token=secret"),
    ):
        pass


def test_only_listed_senders_reach_audiosocket_and_rtp(rig):
    name, packets = new_id(), senders.rtp_packets(convert(call()[1, :24000], "mulaw"), ssrc=1)
    with rig.audiosocket() as stranger, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.sendto(senders.rtp_packet(0, 0, 0, bytes(160), ssrc=2), ("127.0.0.1", rig.rtp_port))
        assert stranger.recv(1) == b""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(PBX)
        for packet in packets:
            udp.sendto(packet, ("127.0.0.1", rig.rtp_port))
    for channel, port in [
        (1, rig.agent_port),
        (0, rig.audiosocket_port),
    ]:  # the port gives the role
        with socket.create_connection(("127.0.0.1", port), source_address=PBX) as pbx:
            pbx.sendall(senders.audiosocket_frame(1, uuid.UUID(name).bytes))
            for piece in senders.pieces(raw(call()[channel]), 320):
                pbx.sendall(senders.audiosocket_frame(0x10, piece))
    final, clips = rig.result(name)
    assert_turns(clips, within=1.5)
    assert final.call.roles == {0: "caller", 1: "agent"}
    assert len(rig.result(rig.rtp_call(1))[1]) == 1
    assert not rig.stack.redis.keys(keys.call("rtp-00000002-*"))
