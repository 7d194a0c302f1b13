import base64
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sylbus.capture import rtp, twilio
from sylbus.capture.audiosocket import Frames
from sylbus.capture.settings import CaptureSettings
from sylbus.errors import InputError
from tests.capture.senders import TWILIO_SECRET, TWILIO_URL, audiosocket_frame, twilio_signature


@given(st.lists(st.tuples(st.integers(0, 255), st.binary(max_size=700))), st.data())
def test_audiosocket_frames_survive_any_split(frames, draw):
    data = b"".join(audiosocket_frame(*frame) for frame in frames)
    cuts = [0, *sorted(draw.draw(st.lists(st.integers(0, len(data))))), len(data)]
    parser = Frames()
    found = [f for i in range(len(cuts) - 1) for f in parser.feed(data[cuts[i] : cuts[i + 1]])]
    assert found == frames


@given(
    st.builds(
        rtp.Packet,
        st.integers(0, 63) | st.integers(96, 127),
        st.integers(0, 2**16 - 1),
        st.integers(0, 2**32 - 1),
        st.integers(0, 2**32 - 1),
        st.binary(),
    ),
    st.booleans(),
    st.integers(0, 15),
    st.none() | st.integers(0, 20),
    st.integers(0, 255),
)
def test_rtp_payload_is_found_among_sources_extension_and_padding(
    packet, mark, sources, words, pad
):
    flags = 0x80 | sources | (words is not None) << 4 | bool(pad) << 5
    data = struct.pack(">BBHII", flags, packet.kind | mark << 7, *packet[1:4]) + b"CSRC" * sources
    if words is not None:
        data += struct.pack(">HH", 0xBEDE, words) + b"more" * words
    assert rtp.parse(data + packet.payload + bytes([pad]) * pad) == packet


@given(st.binary(max_size=80))
def test_any_datagram_is_a_packet_or_nothing(data):
    packet = rtp.parse(data)
    assert packet is None or packet.payload in data[12:]


def test_rtcp_is_not_audio():
    assert rtp.parse(struct.pack(">BBH", 0x80, 200, 6) + bytes(24)) is None


@pytest.mark.parametrize("signed", [TWILIO_URL, TWILIO_URL + "/"])
@pytest.mark.parametrize("configured", [TWILIO_URL, TWILIO_URL + "/"])
def test_twilios_own_signature_is_accepted(signed, configured):
    (signature,) = twilio_signature(signed).values()
    assert twilio.is_signed(signature, configured, TWILIO_SECRET)
    assert not twilio.is_signed(signature, configured, "another")
    assert not twilio.is_signed(signature, configured + "2", TWILIO_SECRET)


@given(st.text() | st.binary(min_size=20, max_size=20).map(lambda b: base64.b64encode(b).decode()))
def test_no_other_signature_is(signature):
    assert not twilio.is_signed(signature, TWILIO_URL, TWILIO_SECRET)


def test_senders_are_loopback_unless_listed(monkeypatch):
    assert CaptureSettings.load().allows("127.0.0.1")
    assert not CaptureSettings.load().allows("10.0.0.1")
    monkeypatch.setenv("SYLBUS_ALLOWED_SENDERS", "10.0.0.0/24, 2001:db8::7")
    allows = CaptureSettings.load().allows
    assert all(map(allows, ["10.0.0.9", "::ffff:10.0.0.9", "2001:db8::7"]))
    assert not any(map(allows, ["10.0.1.9", "127.0.0.1"]))


@pytest.mark.parametrize(
    "given_, message",
    [
        ({"host": "0.0.0.0", "audiosocket_port": 9092}, "need SYLBUS_ALLOWED_SENDERS"),
        ({"host": "0.0.0.0", "rtp_port": 9092}, "need SYLBUS_ALLOWED_SENDERS"),
        ({"twilio_url": TWILIO_URL}, "needs both"),
        ({"twilio_url": "https://example.com/twilio"}, "SYLBUS_TWILIO_URL.*wss://"),
        ({"allowed_senders": "pbx"}, "SYLBUS_ALLOWED_SENDERS"),
        ({"rtp_ports": "40000"}, "SYLBUS_RTP_PORTS.*FIRST-LAST"),
        ({"rtp_ports": "40010-40000"}, "SYLBUS_RTP_PORTS.*FIRST-LAST"),
    ],
)
def test_unsafe_or_partial_settings_are_refused(given_, message):
    with pytest.raises(InputError, match=message):
        CaptureSettings.load(**given_)
