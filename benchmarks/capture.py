"""Capture: its load on each adapter, a long call, files, and the same call through every adapter.

python -m benchmarks.capture load|long|files|same --data DIR
"""

import argparse
import asyncio
import difflib
import io
import json
import os
import socket
import struct
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import psutil
import uvloop

from sylbus.audio import cut_file, load
from sylbus.audio.cutter import TAIL_SECONDS
from sylbus.bus import keys
from sylbus.client import Client
from sylbus.rpc.channels import async_channel
from sylbus.v1 import capture_pb2 as pb
from sylbus.v1.call_pb2 import CallInfo, Utterance
from tests.audio.sounds import convert, ffmpeg, raw
from tests.capture import senders
from tests.stack import Stack, free_ports

ADAPTERS = ("grpc", "twilio", "pcm", "audiosocket", "rtp")
FRAME = 0.02


@contextmanager
def system(services):
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(
            Path(folder),
            services=services,
            audiosocket_port=free_ports(1)[0],
            audiosocket_agent_port=free_ports(1)[0],
            twilio_url=senders.TWILIO_URL,
            twilio_auth_token=senders.TWILIO_SECRET,
            rtp_timeout=3,
        ) as stack,
    ):
        stack.redis.hsetnx(keys.MODEL_CHOICE, "active", "none")
        yield stack


def websocket_frame(message):
    """With a mask of zeros, so that frames can be made ahead of time."""
    kind, data = (1, message.encode()) if isinstance(message, str) else (2, message)
    size = struct.pack(">BH", 254, len(data)) if len(data) > 125 else bytes([128 + len(data)])
    return bytes([128 + kind]) + size + bytes(4) + data


def script(adapter, sound):
    """For each 20 ms, the messages to send, each with the number of its socket."""
    if adapter in ("grpc", "pcm"):
        frames = senders.pieces(raw(sound), 640)
        if adapter == "pcm":
            return [[(0, websocket_frame(frame))] for frame in frames]
        return [[(0, pb.StreamRequest(audio=frame).SerializeToString())] for frame in frames]
    if adapter == "twilio":
        tracks = {"inbound": convert(sound[0], "mulaw"), "outbound": convert(sound[1], "mulaw")}
        return senders.pieces([(0, websocket_frame(m)) for m in senders.twilio_media(tracks)], 2)
    if adapter == "rtp":
        legs = [senders.rtp_packets(convert(side, "mulaw")) for side in sound]
    else:
        legs = [
            [senders.audiosocket_frame(0x10, piece) for piece in senders.pieces(raw(side), 320)]
            for side in sound
        ]
    return [list(enumerate(pair)) for pair in zip(*legs, strict=True)]


def dial(adapter, stack, client, call):
    """The sockets of a new call."""

    def tcp(port, hello):
        connection = socket.create_connection(("127.0.0.1", int(port)))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(hello)
        return connection

    if adapter == "rtp":
        legs = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
        for channel, leg in enumerate(legs):
            leg.connect(("127.0.0.1", client.receive_rtp(call, channel=channel)))
        return legs
    if adapter == "audiosocket":
        ports = stack.env["SYLBUS_AUDIOSOCKET_PORT"], stack.env["SYLBUS_AUDIOSOCKET_AGENT_PORT"]
        return [tcp(port, senders.audiosocket_frame(1, uuid.UUID(call).bytes)) for port in ports]
    (signature,) = senders.twilio_signature().values()
    request = (
        f"GET /{adapter}?call={call}&channels=2 HTTP/1.1\r\nHost: localhost\r\n"
        "Upgrade: websocket\r\n"
        f"Connection: upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n"
        f"X-Twilio-Signature: {signature}\r\n\r\n"
    )
    connection = tcp(stack.settings.websocket_port, request.encode())
    assert connection.recv(4096).startswith(b"HTTP/1.1 101")
    for message in senders.twilio_start(call) if adapter == "twilio" else ():
        connection.sendall(websocket_frame(message))
    return [connection]


def play(adapter, stack, scripts):
    """Plays each call's script in real time, with the calls' frames spread over the 20 ms."""
    if adapter == "grpc":
        return uvloop.run(play_grpc(stack, scripts))
    with Client(stack.settings) as client:
        lines = [dial(adapter, stack, client, call) for call in scripts]
    began = time.time()
    for step, frames in enumerate(zip(*scripts.values(), strict=True)):
        for number, (line, messages) in enumerate(zip(lines, frames, strict=True)):
            wait = began + (step + 1 + number / len(lines)) * FRAME - time.time()
            if wait > 0.0002:
                time.sleep(wait)
            for leg, message in messages:
                line[leg].sendall(message)
    for line in lines:
        for leg in line:
            leg.close()
    return began


async def play_grpc(stack, scripts):
    async def one(rpc, frames, phase):
        for step, ((_, message),) in enumerate(frames):
            if (wait := began + (step + 1 + phase) * FRAME - time.time()) > 0:
                await asyncio.sleep(wait)
            await rpc.write(message)

    async with async_channel(stack.settings, stack.settings.address("capture")) as channel:
        rpcs = [channel.stream_stream("/sylbus.v1.Capture/Stream")() for _ in scripts]
        for rpc, call in zip(rpcs, scripts, strict=True):
            start = pb.Start(call=call, format=pb.Format(sample_rate=8000, channels=2))
            await rpc.write(pb.StreamRequest(start=start).SerializeToString())
            await rpc.read()
        began = time.time()
        phases = np.arange(len(rpcs)) / len(rpcs)
        await asyncio.gather(*map(one, rpcs, scripts.values(), phases.tolist()))
        await asyncio.sleep(0.2)
    return began


@contextmanager
def capture_alone():
    """Capture on a core of its own. Gives its process, and the utterances that it queues."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    queued, stop = [], threading.Event()

    def take(redis):
        while not stop.wait(0.02):
            redis.delete(keys.SCORES)  # no aggregator runs
            for entry, fields in redis.xrange(keys.UTTERANCES):
                utterance = Utterance.FromString(fields[b"data"])
                queued.append((utterance.call, utterance.end, int(entry.split(b"-")[0]) / 1000))
                redis.xdel(keys.UTTERANCES, entry)

    try:
        with system(("capture",)) as stack:
            (process,) = (p for p in psutil.Process().children() if "capture" in p.cmdline())
            for thread in process.threads():
                os.sched_setaffinity(thread.id, cores[-1:])
            taker = threading.Thread(target=take, args=(stack.redis,))
            taker.start()
            try:
                yield stack, process, queued
            finally:
                stop.set()
                taker.join()
    finally:
        os.sched_setaffinity(0, cores)


def run_load(options, sound):
    # Faint hiss, as on a real line, so that the voice detector is spared no frame.
    sound = sound + np.random.default_rng(0).normal(0, 20, sound.shape).astype(np.int16)
    length = options.seconds * 8000
    starts = np.linspace(0, sound.shape[1], 8, endpoint=False, dtype=int)
    parts = [np.take(sound, range(s, s + length), axis=1, mode="wrap") for s in starts]
    for adapter in options.adapters:
        variants = [script(adapter, part) for part in parts]
        scripts = {str(uuid.uuid4()): variants[i % 8] for i in range(options.calls)}
        with capture_alone() as (stack, process, queued):
            samples = []
            for when in (options.seconds * 0.3, options.seconds * 0.95):
                threading.Timer(when, note_cpu, (process, samples)).start()
            began = play(adapter, stack, scripts)
            memory = process.memory_info().rss
            # A leg's times count from its start, a little before its audio.
            opened = {c: call_start(stack, c) if adapter == "rtp" else began for c in scripts}
        (t0, cpu0), (t1, cpu1) = samples
        delays = [at - opened[call] - end + TAIL_SECONDS for call, end, at in queued if at < t1]
        report(
            adapter=adapter,
            calls=options.calls,
            share_of_core=(cpu1 - cpu0) / (t1 - t0),
            utterances=len(delays),
            delay_p50=np.percentile(delays, 50),
            delay_p95=np.percentile(delays, 95),
            megabytes=memory / 1e6,
        )


def note_cpu(process, samples):
    samples.append((time.time(), sum(process.cpu_times()[:2])))


def call_start(stack, call):
    return CallInfo.FromString(stack.redis.hget(keys.call(call), "info")).started_at


def run_long(options, sound):
    """Two hours at full speed, with capture's memory after every 20 minutes."""
    frames = b"".join(websocket_frame(piece) for piece in senders.pieces(raw(sound), 640))
    with capture_alone() as (stack, process, queued):
        (line,) = dial("pcm", stack, None, "long")
        memory, seconds = [], sound.shape[1] / 8000
        for repeat in range(1, int(7200 / seconds) + 2):
            line.sendall(frames)
            while not queued or queued[-1][1] < (repeat - 1) * seconds:
                time.sleep(0.01)
            if repeat * seconds > 1200 * len(memory):
                memory.append(round(process.memory_info().rss / 1e6, 1))
        line.close()
        time.sleep(1)
    report(call_seconds=queued[-1][1], utterances=len(queued), megabytes=memory)


def run_files(options, sound):
    """Reading and cutting, beside faster-whisper's reader and its build of the same detector."""
    from faster_whisper import decode_audio
    from faster_whisper.vad import get_speech_timestamps

    def best(work):
        times = []
        for _ in range(3):
            began = time.process_time()
            work()
            times.append(time.process_time() - began)
        return min(times)

    wav = options.data / "speech/dev/calls/car-dealer.wav"
    seconds = load(wav).samples.shape[1] / 8000
    for name, data in [
        ("8 kHz WAV", wav.read_bytes()),
        ("44.1 kHz MP3", ffmpeg("-i", wav, "-ar", 44100, "-f", "mp3", "-")),
    ]:
        ours = best(lambda data=data: list(cut_file(io.BytesIO(data))))
        theirs = best(lambda data=data: get_speech_timestamps(decode_audio(io.BytesIO(data))))
        report(
            file=name, times_real_time=seconds / ours, peer=seconds / theirs, ratio=theirs / ours
        )


def run_same(options, sound):
    """The whole system, with its default recognizer; every variant plays at the same time."""
    scripts = {adapter: (adapter, script(adapter, sound)) for adapter in ADAPTERS[1:]}
    for seed in range(options.seeds):
        legs = [senders.rtp_packets(convert(side, "mulaw")) for side in sound]
        lossy = [senders.bad_network(leg, 2 * seed + i) for i, leg in enumerate(legs)]
        steps = [[] for _ in legs[0]]
        for number, packets in enumerate(lossy):
            for place, packet in enumerate(packets):
                steps[place * len(steps) // len(packets)].append((number, packet))
        scripts[f"rtp, 15% loss, seed {seed}"] = "rtp", steps
    with (
        system(("decoder", "scorer", "aggregator", "capture")) as stack,
        Client(stack.settings) as client,
    ):
        ids = {name: str(uuid.uuid4()) for name in scripts}
        watching, updates = client.watch(), {name: [] for name in ("grpc", *scripts)}
        names = {"grpc": "grpc"} | {call: name for name, call in ids.items()}
        wav = options.data / "speech/dev/calls/lost-card.wav"
        threading.Timer(1, lambda: list(client.send(wav, call="grpc"))).start()
        for name, (adapter, steps) in scripts.items():
            threading.Timer(1, play, (adapter, stack, {ids[name]: steps})).start()
        for update in watching:
            updates[names[update.call]].append(update)
            if all(each and each[-1].final for each in updates.values()):
                break

    def heard(each):
        utterances = sorted(
            (u.utterance for u in each if u.utterance), key=lambda u: (u.channel, u.start)
        )
        return [(word.text, word.start) for u in utterances for word in u.transcript.words]

    reference = heard(updates["grpc"])
    for name, each in updates.items():
        words = heard(each)
        matcher = difflib.SequenceMatcher(
            None, *([w for w, _ in x] for x in (reference, words)), False
        )
        pairs = [
            (a + i, b + i) for a, b, size in matcher.get_matching_blocks() for i in range(size)
        ]
        shifts = np.array([words[b][1] - reference[a][1] for a, b in pairs])
        report(
            source=name,
            topic=each[-1].topic,
            posterior=each[-1].posteriors[each[-1].topic],
            utterances=each[-1].utterances,
            same_words=len(pairs) / len(reference),
            offset=np.median(shifts),  # an announced RTP call starts before its first packet
            shift_p90=np.percentile(np.abs(shifts - np.median(shifts)), 90),
        )


def report(**figures):
    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in figures.items()}
    print(json.dumps(rounded), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "long", "files", "same"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--adapters", nargs="+", choices=ADAPTERS, default=ADAPTERS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    sound = load(options.data / "speech/dev/calls/lost-card.wav").samples
    globals()[f"run_{options.what}"](options, sound[:, : sound.shape[1] // 160 * 160])


if __name__ == "__main__":
    main()
