"""Each adapter, and each way in which real phone systems go wrong."""

import io
import json
import random
import socket
import subprocess
import time
import uuid
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from sylbus.audio import RawFormat, cut_file
from sylbus.client import Client
from tests.audio.sounds import assert_turns, call, convert, exactly, ffmpeg, hold_music, raw, save
from tests.capture import senders
from tests.capture.rig import new_id
from tests.capture.senders import audiosocket_frame, pieces, rtp_packet, rtp_packets
from tests.stack import free_ports, until


@cache
def mulaw(channel):
    return convert(call()[channel], "mulaw")


def both_tracks():
    return {"inbound": mulaw(0), "outbound": mulaw(1)}


def as_a_file(data, form):
    return exactly(cut_file(io.BytesIO(data), RawFormat.parse(form)))


def over_websocket(rig, path, messages, **options):
    with rig.websocket(path, **options) as connection:
        for message in messages:
            connection.send(message)


def over_twilio(rig, messages):
    over_websocket(rig, "/twilio", messages, additional_headers=senders.twilio_signature())


def over_udp(port, packets):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for number, packet in enumerate(packets):
            sender.sendto(packet, ("127.0.0.1", port))
            if number % 50 == 49:
                until(lambda: not unread(port))  # UDP has no flow control


def unread(port):
    with open("/proc/net/udp") as table:
        rows = [line.split() for line in table]
    return any(r[1].endswith(f":{port:04X}") and not r[4].endswith(":00000000") for r in rows)


def audiosocket_call(call_id, data, kind=0x10, size=320):
    frames = [audiosocket_frame(kind, piece) for piece in pieces(data, size)]
    return audiosocket_frame(1, uuid.UUID(call_id).bytes) + b"".join(frames)


def refusal(connection):
    with pytest.raises(ConnectionClosed) as closed:
        connection.recv(40)
    return closed.value.rcvd


def test_twilio_both_tracks_are_cut_like_the_file(rig):
    start = senders.twilio_start(name := new_id(), agent="Ana", attempt=2)
    digit = json.dumps({"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "7"}})
    late = senders.twilio_media(both_tracks(), start=20)  # audio after the hang-up
    with suppress(ConnectionClosed):
        media = senders.twilio_media(both_tracks())
        over_twilio(rig, [*start, digit, *media, senders.TWILIO_STOP, *late])
    final, clips = rig.result(name)
    assert exactly(clips) == as_a_file(convert(call(), "mulaw"), "mulaw:8000:2")
    assert (final.utterances, final.end_reason, final.call.source) == (4, "hangup", "twilio")
    assert final.call.roles == {0: "caller", 1: "agent"}
    labels = {"agent": "Ana", "attempt": "2", "accountSid": "AC1", "streamSid": "MZ1"}
    assert final.call.metadata == labels


def test_twilio_loss_and_a_missing_track_shift_nothing(rig):
    media = senders.bad_network(senders.twilio_media({"outbound": mulaw(1)}))
    over_twilio(rig, [*senders.twilio_start(name := new_id()), *media])  # and no `stop`
    assert_turns(rig.result(name)[1], channels=[1])


def test_twilio_silence_ends_an_utterance_and_minutes_of_hold_keep_time(rig):
    with rig.websocket("/twilio", additional_headers=senders.twilio_signature()) as connection:
        start = senders.twilio_start(name := new_id(), ["inbound"])
        for message in [*start, *senders.twilio_media({"inbound": mulaw(0)})]:
            connection.send(message)
        until(lambda: len(rig.clips(name)) == 2)  # the second, though nothing follows it
        music = {"inbound": convert(hold_music(60), "mulaw")}
        later = senders.twilio_media({"inbound": mulaw(0)}, start=600)
        for message in [*senders.twilio_media(music, start=20), *later]:
            connection.send(message)
    assert_turns(rig.result(name)[1][2:], channels=[0], shift=600)


@pytest.mark.parametrize("headers", [{}, senders.twilio_signature(secret="another")])
def test_twilio_needs_its_signature(rig, headers):
    with pytest.raises(InvalidStatus, match="403"):
        over_websocket(rig, "/twilio", [], additional_headers=headers)


def test_a_stream_that_restarts_after_its_call_ended_is_a_second_part(rig):
    media = senders.twilio_media(both_tracks())
    for name in (first := new_id(), first + "~2"):
        over_twilio(rig, [*senders.twilio_start(first), *media])
        assert_turns(rig.result(name)[1])


def test_jambonz(rig):
    hello = {
        "callSid": (name := new_id()),
        "sampleRate": 16000,
        "mixType": "stereo",
        "to": "+15550",
    }
    hello |= {"metadata": {"queue": "cards"}, "sip": {"headers": {}}}
    data, digit = convert(call(), "s16le", 16000), json.dumps({"event": "dtmf", "dtmf": "7"})
    with rig.websocket("/pcm", subprotocols=["audio.jambonz.org"]) as connection:
        assert connection.subprotocol == "audio.jambonz.org"
        for message in [json.dumps(hello), digit, *pieces(data, 1281)]:  # ends within samples
            connection.send(message)
    final, clips = rig.result(name)
    assert exactly(clips) == as_a_file(data, "s16le:16000:2")
    assert final.call.metadata == {"queue": "cards", "to": "+15550"}


@pytest.mark.parametrize("text, labels", [([], {}), (["sales line"], {"text": "sales line"})])
def test_freeswitch(rig, text, labels):
    path = f"/pcm?call={(name := new_id())}&rate=48000&channels=2&agent=Bo"
    data = convert(call(), "s16le", 48000)
    over_websocket(rig, path, [*text, pieces(data[:9000], 1000), *pieces(data[9000:], 3840)])
    final, clips = rig.result(name)
    assert exactly(clips) == as_a_file(data, "s16le:48000:2")
    assert final.call.metadata == {"agent": "Bo", **labels}


def test_two_pcm_legs_join_and_nobody_else_can(rig):
    path = f"/pcm?call={(name := new_id())}"
    with rig.websocket(path + "&channel=1&key=ours") as agent:
        agent.send(raw(call()[1]))
        until(lambda: rig.clips(name))
        for query in ("", "&channel=0&key=theirs", "&channel=1&key=ours"):
            with rig.websocket(path + query) as stranger:
                stranger.send(raw(call()[0]))
                assert "another connection" in refusal(stranger).reason
        joined = time.time()
        over_websocket(rig, path + "&channel=0&key=ours", [raw(call()[0])])
        until(lambda: len(rig.clips(name)) >= 3)
        waited = time.time() - joined
    final, clips = rig.result(name)
    assert_turns([clip for clip in clips if clip.channel == 1], channels=[1])
    caller = [clip for clip in clips if clip.channel == 0]
    late = joined - final.call.started_at  # a leg that joins late starts late
    assert_turns(caller, channels=[0], shift=late, within=0.2 + waited)


def test_audiosocket_legs_join_by_their_uuid(rig):
    name = new_id()
    with rig.audiosocket() as first, rig.audiosocket() as second, rig.audiosocket() as third:
        for piece in pieces(
            audiosocket_call(name, raw(call()[0])) + audiosocket_frame(3, b"7"), 997
        ):
            first.sendall(piece)
        until(lambda: rig.clips(name))
        second.sendall(audiosocket_call(name, convert(call()[1], "s16le", 48000), 0x16, 1920))
        until(lambda: len(rig.clips(name)) >= 3)
        third.sendall(audiosocket_call(name, b""))
        assert third.recv(1) == b""
        first.sendall(audiosocket_frame(0))  # the other just closes
    final, clips = rig.result(name)
    assert exactly(c for c in clips if c.channel == 0) == as_a_file(raw(call()[0]), "s16le")
    agent = [clip for clip in clips if clip.channel == 1]
    assert_turns(agent, channels=[1], shift=agent[0].start - 0.3)
    assert (final.utterances, final.call.id) == (4, name)


def test_one_leg_missing_still_ends_the_call_and_a_wrong_codec_is_named(rig):
    with rig.audiosocket() as connection, rig.audiosocket() as old:
        connection.sendall(audiosocket_call(name := new_id(), raw(call()[0])))
        old.sendall(audiosocket_call(wrong := new_id(), mulaw(0), size=160))  # marked as linear
    assert_turns(rig.result(name)[1], channels=[0])
    rig.result(wrong)
    warnings = [line for line in rig.log().splitlines() if "check the encoding" in line]
    assert any(wrong in line for line in warnings)
    assert not any(name in line for line in warnings)


def test_rtp_under_loss_reordering_and_wrap_around(rig):
    packets = senders.bad_network(rtp_packets(mulaw(0), ssrc=1))
    for place in range(10, len(packets), 40):
        packets.insert(place, rtp_packet(101, 0, 0, b"\x07\x0a\x00\xa0", ssrc=1))  # a key
        packets.insert(place, rtp_packet(13, 0, 0, b"\x40", ssrc=1))  # comfort noise
    over_udp(rig.rtp_port, packets)
    final, clips = rig.result(rig.rtp_call(1))
    assert_turns(clips, channels=[0])
    assert (final.end_reason, final.call.source) == ("idle", "rtp")


@pytest.mark.parametrize("ssrc, new_ssrc, jump", [(2, 2, -4000), (3, 3, 2**30), (4, 5, 0)])
def test_rtp_goes_on_through_a_new_codec_and_clock(rig, ssrc, new_ssrc, jump):
    first = rtp_packets(mulaw(0)[:56000], ssrc=ssrc, sequence=0, timestamp=0)
    alaw = convert(call()[0, 56000:], "alaw")
    rest = rtp_packets(alaw, kind=8, ssrc=new_ssrc, sequence=350, timestamp=56000 + jump)
    over_udp(rig.rtp_port, first + rest)
    assert_turns(rig.result(rig.rtp_call(ssrc))[1], channels=[0])


def test_rtp_that_cannot_be_queued_is_counted_as_failed_on_its_call(rig):
    rig.tap.running.clear()
    try:
        over_udp(rig.rtp_port, rtp_packets(mulaw(1) * 30, ssrc=8))
    finally:
        rig.tap.running.set()
    final, clips = rig.result(rig.rtp_call(8))
    assert final.failed > 0
    assert final.utterances == len(clips) + final.failed == 60


def test_two_rtp_tracks_on_one_socket_are_two_speakers(rig):
    tracks = zip(
        rtp_packets(mulaw(0), ssrc=6), rtp_packets(mulaw(1), ssrc=66, timestamp=5), strict=True
    )
    over_udp(rig.rtp_port, [packet for pair in tracks for packet in pair])
    assert_turns(rig.result(rig.rtp_call(6))[1])


@pytest.mark.parametrize("codec, rate", [("mulaw", 8000), ("alaw", 8000), ("s16be", 16000)])
def test_rtp_from_ffmpeg_to_an_announced_port(rig, tmp_path, codec, rate):
    wav = save(tmp_path / "caller.wav", call()[0])
    with Client(rig.settings) as client:
        port = client.receive_rtp(name := new_id(), metadata={"queue": "cards"}, sample_rate=rate)
    url = f"rtp://127.0.0.1:{port}?rtcpport={port}"
    ffmpeg("-readrate", 20, "-i", wav, "-ar", rate, "-c:a", f"pcm_{codec}", "-f", "rtp", url)
    final, clips = rig.result(name)
    assert_turns(clips, channels=[0], shift=clips[0].start - 3.3)
    assert final.call.metadata == {"queue": "cards"}


def test_rtp_from_sipp(rig, tmp_path):
    """SIPp places a call to this test, which answers with capture's RTP port."""
    (tmp_path / "caller.ulaw").write_bytes(mulaw(0)[24000:48000])
    (tmp_path / "call.xml").write_text(SIPP)
    with socket.socket(type=socket.SOCK_DGRAM) as phone:
        phone.bind(("127.0.0.1", 0))
        phone.settimeout(40)
        command = f"sipp 127.0.0.1:{phone.getsockname()[1]} -sf call.xml -m 1 -nostdin -i 127.0.0.1"
        command += f" -ci 127.0.0.1 -mi 127.0.0.1 -p {free_ports(1)[0]}"
        with subprocess.Popen(command.split(), cwd=tmp_path, stdout=subprocess.DEVNULL) as sipp:
            invite, caller = phone.recvfrom(4000)
            with Client(rig.settings) as client:
                port = client.receive_rtp(name := new_id())
            sdp = f"v=0\r\nc=IN IP4 127.0.0.1\r\nm=audio {port} RTP/AVP 0\r\n"
            headers = invite.decode().partition("\r\n")[2].strip()
            headers += f"\r\nContent-Type: application/sdp\r\nContent-Length: {len(sdp)}"
            phone.sendto(f"SIP/2.0 200 OK\r\n{headers}\r\n\r\n{sdp}".encode(), caller)
    assert sipp.returncode == 0
    heard = np.concatenate([clip.samples for clip in rig.result(name)[1]])
    assert RawFormat("mulaw").decode(mulaw(0)[29000:40000]).tobytes() in heard.tobytes()


SIPP = """<?xml version="1.0"?>
<scenario>
  <send><![CDATA[
    INVITE sip:sylbus@[remote_ip] SIP/2.0
    Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
    From: <sip:caller@[local_ip]>;tag=1
    To: <sip:sylbus@[remote_ip]>
    Call-ID: [call_id]
    CSeq: 1 INVITE
  ]]></send>
  <recv response="200"/>
  <nop><action><exec rtp_stream="caller.ulaw,1,0"/></action></nop>
  <pause milliseconds="3000"/>
</scenario>
"""


def test_rtp_legs_join_and_a_port_keeps_to_its_first_sender(rig):
    with Client(rig.settings) as client:
        name = new_id()
        ports = [client.receive_rtp(name, channel=channel) for channel in (0, 1)]
    for channel, port in enumerate(ports):
        over_udp(port, rtp_packets(mulaw(channel)))
    over_udp(ports[1], rtp_packets(mulaw(0), ssrc=99))
    final, clips = rig.result(name)
    assert sorted(clip.channel for clip in clips) == [0, 0, 1, 1]
    assert final.call.roles == {0: "caller", 1: "agent"}


def test_pausing_by_call_id_from_the_command_line(rig):
    with rig.websocket(f"/pcm?call={(name := new_id())}") as connection:

        def say():
            connection.send(raw(np.pad(call()[0], (0, 160_000 - call().shape[1]))))
            connection.ping().wait()

        say()
        assert rig.stack.run("pause", name).returncode == 0
        say()
        assert rig.stack.run("resume", name).returncode == 0
        say()
    starts = [clip.start for clip in rig.result(name)[1]]
    assert len(starts) == 4
    assert starts[2] > 43


@pytest.mark.parametrize(
    "path, options, status",
    [
        ("/pcm?rate=0", {}, 400),
        ("/pcm?rate=fast", {}, 400),
        ("/pcm?encoding=mp3", {}, 400),
        ("/elsewhere", {}, 404),
        ("/pcm", {"origin": "https://example.com"}, 403),
        ("/pcm", {"origin": "null"}, 403),
    ],
)
def test_bad_requests_are_refused_at_the_handshake(rig, path, options, status):
    with pytest.raises(InvalidStatus, match=str(status)):
        over_websocket(rig, path, [], **options)


@pytest.mark.parametrize(
    "path, messages, reason",
    [
        ("/twilio", ["{"], "bad message"),
        ("/twilio", [b"\0"], "no binary"),
        ("/twilio", senders.twilio_start("a", encoding="audio/opus"), "unknown encoding"),
        ("/twilio", senders.twilio_start(""), "call id"),
        ("/twilio", senders.twilio_media({"inbound": bytes(160)}), "no `start`"),
        ("/pcm", ['{"sampleRate": 5}'], "sample rate"),
        ("/pcm", [json.dumps({"note": "x" * 20_000})], "metadata may take at most"),
        ("/pcm", [[bytes(600_000)] * 2], "at most"),
    ],
)
def test_bad_messages_are_refused_with_a_reason(rig, path, messages, reason):
    with rig.websocket(path, additional_headers=senders.twilio_signature()) as connection:
        with suppress(ConnectionClosed):
            for message in messages:
                connection.send(message)
        assert reason in refusal(connection).reason


def test_damaged_input_to_every_adapter_leaves_another_call_untouched(rig):
    chance = random.Random(0)

    def damaged(data):
        data = bytearray(data)
        for _ in range(chance.randint(0, 3)):
            place = chance.randrange(min(len(data), 200) + 1)
            data[place : place + chance.randint(0, 2)] = chance.choice(
                [chance.randbytes(1), b"", b"9" * 12, b"-", b'"', b"null", b"1e999", b"\\ud800"]
            )
        return bytes(data)

    media = senders.twilio_media(both_tracks())
    hello = json.dumps({"sampleRate": 8000, "mixType": "mono", "metadata": {"a": [1]}})
    with rig.websocket(f"/pcm?call={(name := new_id())}&channels=2") as good:
        for piece in pieces(raw(call()), 4000):
            good.send(piece)
            for path, texts in [
                ("/twilio", [senders.twilio_start(new_id())[1], *chance.sample(media, 3)]),
                ("/pcm", [hello]),
            ]:
                signature = senders.twilio_signature()
                with (
                    rig.websocket(path, additional_headers=signature) as bad,
                    suppress(ConnectionClosed),
                ):
                    for text in texts:
                        bad.send(damaged(text.encode()), text=True)
            with rig.audiosocket() as bad:
                bad.sendall(damaged(audiosocket_call(str(uuid.uuid4()), piece[:200], size=20)))
        over_udp(rig.rtp_port, [damaged(p) for p in rtp_packets(mulaw(0) * 4, ssrc=1000)])
        good.ping().wait()
    assert len(rig.result(name)[1]) == 4
    assert exactly(rig.clips(name))[2][:4] == as_a_file(raw(call()), "s16le:8000:2")[2][:4]
    assert "Traceback" not in rig.log()
    assert '"error"' not in rig.log().replace('"reason": "error"', "")
