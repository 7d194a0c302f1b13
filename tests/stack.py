"""A real system for tests and benchmarks: a private Redis, and services as child processes."""

import os
import signal
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from sylbus.bus import feed, keys, members
from sylbus.bus.ledger import Ledger
from sylbus.launcher.child import Child, stop, sylbus_command
from sylbus.launcher.redis_server import PrivateRedis
from sylbus.phonetics import transcript_from_text
from sylbus.settings import FIXED_PORTS, Settings
from sylbus.v1.call_pb2 import CallInfo, Utterance
from sylbus.wire import transcript_to_proto

STAND_INS = Path(__file__).parent / "stand_ins"  # installs the recognizer `checksum`
# The user's own values of these would point a test at a system that is not the test's.
_ELSEWHERE = ["redis", "server", *(n for n in Settings.model_fields if n.endswith("_address"))]
_BLOCK = 100


def until(condition, seconds=90):
    """The first true result of a condition that should come about soon."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def _own_ports():
    """Below those that the kernel gives out, in blocks that a process holds by their first."""
    held = []
    for first in range(20_000, 32_000, _BLOCK):
        with suppress(OSError):
            held.append(socket.create_server(("127.0.0.1", first)))
            yield from filter(_is_free, range(first + 1, first + _BLOCK))


def _is_free(port):
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", port))
        socket.create_server(("127.0.0.1", port)).close()
        return True
    return False


_ports = _own_ports()


def free_ports(count):
    """For TCP or UDP. Nothing else takes them, even while their service is stopped."""
    return list(islice(_ports, count))


class Stack:
    """Options are settings, as `call_timeout=2` or `SYLBUS_CALL_TIMEOUT=2`."""

    def __init__(self, folder, services=(), redis_options=("--appendfsync", "no"), **options):
        self.folder, self._services, self._redis_options = Path(folder), services, redis_options
        self.folder.mkdir(parents=True, exist_ok=True)
        ports = {f"{name}_port": free_ports(1)[0] for name in FIXED_PORTS}
        given = {name.lower().removeprefix("sylbus_"): value for name, value in options.items()}
        values = dict.fromkeys(_ELSEWHERE, "") | {"data_dir": self.folder / "data"} | ports | given
        self.settings = Settings(**{k: v for k, v in values.items() if k in Settings.model_fields})
        variables = {f"SYLBUS_{name.upper()}": str(value) for name, value in values.items()}
        inherited = options.get("PYTHONPATH") or os.environ.get("PYTHONPATH")
        path = os.pathsep.join(filter(None, [inherited, str(STAND_INS)]))
        direct = ",".join(filter(None, ["127.0.0.1", os.getenv("no_proxy", os.getenv("NO_PROXY"))]))
        self.env = {**os.environ, **variables, "PYTHONPATH": path, "no_proxy": direct}
        self.children = {}

    def __enter__(self):
        self.server = PrivateRedis(self.settings, *self._redis_options)
        try:
            self.server.wait_until_ready()
            self.redis = self.server.client
            patient = self.settings.model_copy(update={"max_wait": 3600})  # with a busy machine
            self.ledger = Ledger(self.redis, patient)
            self.start(*self._services)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        stop(self.children.values(), 5)
        self.server.kill()

    def start(self, *names, wait=True, prefix=(), **variables):
        """Starts services. A second copy needs a name of its own, as "decoder:2"."""
        for name in names:
            command = [*prefix, *sylbus_command("serve", name.partition(":")[0])]
            with (self.folder / f"{name}.log").open("ab") as log:
                self.children[name] = Child(name, command, self.env | variables, log)
        if wait:
            until(lambda: all(map(self.is_ready, names)), 200)

    def is_ready(self, name, patient=False):
        child = self.children[name]
        assert patient or child.running, self.log(name)
        return any(m.pid == child.process.pid and m.ready for m in members.present(self.redis))

    def stop(self, name):
        child = self.children.pop(name)
        stop([child])
        return child.process.returncode

    def kill(self, name):
        self.children.pop(name).kill()

    def stop_redis(self):
        self.server.kill()

    def start_redis(self):
        self.server.kill()
        self.server.start()
        self.server.wait_until_ready()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def run(self, *arguments, timeout=120, **options):
        """The command line, pointed at this system."""
        command = sylbus_command(*map(str, arguments))
        options = {"env": self.env, "capture_output": True, "text": True, **options}
        return subprocess.run(command, timeout=timeout, **options)

    def say(self, call, lines, *, finish=True, wait=True, **info):
        """Feeds (channel, text) lines in behind the decoder; again, it adds to the same call.

        Returns the call's latest update, once the aggregator has counted them all and the archive,
        if it runs, has stored them.
        """
        leg = self.ledger.open(CallInfo(id=call, **info), "test", (0, 1), resume="may")
        sequences, clock = dict(leg.next_sequence), max(leg.heard.values())
        for channel, text in lines:
            transcript = transcript_from_text(text, clock + 0.5)
            start, clock = clock + 0.5, max([clock + 1, *(s.end for s in transcript.syllables)])
            utterance = Utterance(
                channel=channel,
                sequence=sequences[channel],
                start=start,
                end=clock,
                transcript=transcript_to_proto(transcript),
            )
            self.ledger.publish(leg, utterance, clock, keys.TRANSCRIPTS)
            sequences[channel] += 1
        if finish:
            self.ledger.finish(leg, clock)

        def counted():
            last = feed.latest(self.redis, call)
            done = last and last.utterances == sum(sequences.values()) and last.final == finish
            return last if done else None

        if not wait:
            return None
        last = until(counted)
        if "archive" in self.children:
            self.settle()
        return last

    def settle(self):
        """Waits for the archive. Its reads wait only 2 s, less than its first start can take."""
        for newest, _ in self.redis.xrevrange(keys.RECORDS, count=1):
            until(lambda newest=newest: not self.redis.xrange(keys.RECORDS, "-", newest, count=1))


@contextmanager
def up(stack, *options):
    """Runs `sylbus up` on the ports and folder of a stack that has not been entered."""
    command = sylbus_command("up", *options)
    with subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f":{stack.settings.dashboard_port}/" in process.stdout.readline()
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def trusting(cert):
    """A client's TLS context for the threaded `websockets` client.

    That client reads and writes one TLS socket from two threads, and with TLS 1.3 the server's
    session tickets now and then race with its first write, which is then lost.
    """
    context = ssl.create_default_context(cafile=cert)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    return context
