"""What each phone system puts on the wire, written from its documentation."""

import base64
import json
import random
import struct

from twilio.request_validator import RequestValidator

TWILIO_URL, TWILIO_SECRET = "wss://calls.example.com/twilio", "twilio-secret"


def pieces(data, size):
    return [data[i : i + size] for i in range(0, len(data), size)]


def twilio_signature(url=TWILIO_URL, secret=TWILIO_SECRET):
    return {"X-Twilio-Signature": RequestValidator(secret).compute_signature(url, {})}


def twilio_start(call, tracks=("inbound", "outbound"), encoding="audio/x-mulaw", **parameters):
    start = {
        "accountSid": "AC1",
        "streamSid": "MZ1",
        "callSid": call,
        "tracks": list(tracks),
        "customParameters": parameters,
        "mediaFormat": {"encoding": encoding, "sampleRate": 8000, "channels": 1},
    }
    return [
        json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"}),
        json.dumps({"event": "start", "sequenceNumber": "1", "start": start, "streamSid": "MZ1"}),
    ]


def twilio_media(tracks, start=0):
    """Messages for mu-law tracks by name, in 20 ms frames that begin at `start` seconds."""
    messages = []
    for index, frames in enumerate(zip(*(pieces(t, 160) for t in tracks.values()), strict=True)):
        for name, frame in zip(tracks, frames, strict=True):
            media = {
                "track": name,
                "chunk": str(index + 1),
                "timestamp": str(round(start * 1000) + 20 * index),
                "payload": base64.b64encode(frame).decode(),
            }
            message = {"event": "media", "sequenceNumber": str(len(messages) + 2), "media": media}
            messages.append(json.dumps({**message, "streamSid": "MZ" + "0" * 32}))
    return messages


TWILIO_STOP = json.dumps({"event": "stop", "stop": {"accountSid": "AC1"}, "streamSid": "MZ1"})


def audiosocket_frame(kind, payload=b""):
    return struct.pack(">BH", kind, len(payload)) + payload


def rtp_packet(kind, sequence, timestamp, payload, ssrc=7):
    return struct.pack(">BBHII", 0x80, kind, sequence % 2**16, timestamp % 2**32, ssrc) + payload


def rtp_packets(
    data, kind=0, size=160, step=160, ssrc=7, sequence=65_400, timestamp=2**32 - 30_000
):
    """By default, both counters wrap around within the first seconds."""
    return [
        rtp_packet(kind, sequence + i, timestamp + i * step, payload, ssrc)
        for i, payload in enumerate(pieces(data, size))
    ]


def bad_network(packets, seed=0, loss=0.15):
    """Loses some, repeats a few, and delays each by up to five places."""
    chance = random.Random(seed)
    sent = list(enumerate(packets))
    kept = [packet for packet in sent[1:] if chance.random() >= loss]
    kept += chance.sample(kept, len(kept) // 50)
    return [packets[0], *(p for _, p in sorted(kept, key=lambda p: p[0] + chance.uniform(0, 5)))]
