"""A real capture service, with a tap in the decoder's place that keeps what it is given."""

import socket
import threading
from collections import defaultdict
from contextlib import contextmanager
from itertools import count

import numpy as np
from websockets.sync.client import connect

from sylbus.audio import Clip
from sylbus.bus import feed, keys
from sylbus.bus.consumer import Consumer
from sylbus.bus.members import Meter
from sylbus.bus.stage import Outcome, Stage, publish
from sylbus.v1.call_pb2 import Utterance
from tests.capture.senders import TWILIO_SECRET, TWILIO_URL
from tests.stack import Stack, free_ports, until

_numbers = count()


def new_id():
    """One that AudioSocket can carry too."""
    return f"00000000-0000-4000-8000-{next(_numbers):012}"


class Tap(Stage):
    stream = keys.UTTERANCES

    def __init__(self):
        self.clips = defaultdict(dict)
        self.running = threading.Event()
        self.running.set()

    def process(self, entries):
        self.running.wait()
        outcomes = []
        for entry in entries:
            u = Utterance.FromString(entry.data)
            sound = np.frombuffer(u.audio.pcm, np.int16)
            clip = Clip(u.channel, u.sequence, u.start, u.end, sound, u.audio.sample_rate)
            self.clips[u.call][entry.id] = clip
            u.ClearField("audio")
            u.transcript.text = "lost card"
            for phones in ("L AO S T", "K AA R D"):
                u.transcript.syllables.add(phones=phones, start=u.start, end=u.end)
            outcomes.append(Outcome([entry], [publish(keys.TRANSCRIPTS, u.call, u)]))
        return outcomes


class Rig:
    def __init__(self, stack, tap, ports):
        self.stack, self.tap, self.settings = stack, tap, stack.settings
        self.audiosocket_port, self.rtp_port = ports

    def clips(self, call):
        return list(self.tap.clips[call].values())

    def latest(self, call):
        return feed.latest(self.stack.redis, call)

    def result(self, call):
        """A call's final update and its clips."""
        final = until(lambda: (update := self.latest(call)) and update.final and update)
        return final, self.clips(call)

    def rtp_call(self, ssrc):
        """The id that was made up for a stream."""
        pattern = keys.call(f"rtp-{ssrc:08x}-*")
        (name,) = until(lambda: self.stack.redis.keys(pattern))
        return name.decode().rpartition(":")[2]

    def websocket(self, path, scheme="ws", **options):
        url = f"{scheme}://localhost:{self.settings.websocket_port}{path}"
        return connect(url, proxy=None, compression=None, open_timeout=40, **options)

    def audiosocket(self, **options):
        return socket.create_connection(("127.0.0.1", self.audiosocket_port), 40, **options)

    def log(self):
        return self.stack.log("capture")


@contextmanager
def running(folder, **settings):
    ports = free_ports(2)
    defaults = {
        "audiosocket_port": ports[0],
        "rtp_port": ports[1],
        "rtp_timeout": 1.5,
        "twilio_url": TWILIO_URL,
        "twilio_auth_token": TWILIO_SECRET,
        "max_wait": 60,  # a busy test machine is not an overload
    }
    with Stack(
        folder, services=("scorer", "aggregator", "capture"), **defaults | settings
    ) as stack:
        tap, stop = Tap(), threading.Event()
        consumer = Consumer(stack.redis, tap, "tap", Meter())
        thread = threading.Thread(target=consumer.run, args=(stop,))
        thread.start()
        try:
            yield Rig(stack, tap, ports)
        finally:
            stop.set()
            tap.running.set()
            thread.join()
