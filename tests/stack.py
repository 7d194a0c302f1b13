"""A real system for tests and benchmarks: a private Redis, and services as child processes."""

import os
import signal
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sylbus.bus import feed, keys, members
from sylbus.bus.ledger import Ledger
from sylbus.launcher.child import Child, stop, sylbus_command
from sylbus.launcher.redis_server import PrivateRedis
from sylbus.phonetics import transcript_from_text
from sylbus.settings import Settings
from sylbus.v1.call_pb2 import CallInfo, Utterance
from sylbus.wire import transcript_to_proto

PORTS = ("dashboard", "capture", "aggregator", "websocket", "archive", "jobs")
STAND_INS = Path(__file__).parent / "stand_ins"  # installs the recognizer `checksum`


def until(condition, seconds=90):
    """The first true result of a condition that should come about soon."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


class Stack:
    """Options are settings, as `call_timeout=2` or `SYLBUS_CALL_TIMEOUT=2`."""

    def __init__(self, folder, services=(), redis_options=("--appendfsync", "no"), **options):
        self.folder, self._services, self._redis_options = Path(folder), services, redis_options
        self.folder.mkdir(parents=True, exist_ok=True)
        ports = {f"{n}_port": p for n, p in zip(PORTS, free_ports(len(PORTS)), strict=True)}
        given = {name.lower().removeprefix("sylbus_"): value for name, value in options.items()}
        values = {"data_dir": self.folder / "data", **ports, **given}
        self.settings = Settings(**{k: v for k, v in values.items() if k in Settings.model_fields})
        variables = {f"SYLBUS_{name.upper()}": str(value) for name, value in values.items()}
        inherited = options.get("PYTHONPATH") or os.environ.get("PYTHONPATH")
        path = os.pathsep.join(filter(None, [inherited, str(STAND_INS)]))
        self.env = {**os.environ, **variables, "PYTHONPATH": path}
        self.children = {}

    def __enter__(self):
        self.server = PrivateRedis(self.settings, *self._redis_options)
        try:
            self.server.wait_until_ready()
            self.redis = self.server.client
            self.ledger = Ledger(self.redis, self.settings)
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

        Returns the call's latest update, once the aggregator has counted them all.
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

        return until(counted) if wait else None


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
