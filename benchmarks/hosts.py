"""Test hosts as network namespaces, cut off from every real network. Needs root and iproute2."""

import ctypes
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sylbus.launcher.child import Child
from tests.stack import until

_CLONE_NEWNET = 0x40000000


def _run(*words: str) -> None:
    subprocess.run(words, check=True)


class Hosts:
    """Moves this process into a namespace of its own, the hub, with a link to each host."""

    def __init__(self, count: int) -> None:
        if ctypes.CDLL(None).unshare(_CLONE_NEWNET):
            raise PermissionError("making a network namespace needs root")
        _run("ip", "link", "set", "lo", "up")
        # Each namespace lives as long as the process that holds it.
        self._holders = [Child("host", ["unshare", "--net", "sleep", "7200"]) for _ in range(count)]
        for host, holder in enumerate(self._holders):
            pid = holder.process.pid
            until(lambda pid=pid: Path(f"/proc/{pid}/comm").read_text() == "sleep\n")
            _run(*f"ip link add link{host} type veth peer name eth0 netns {pid}".split())
            _run(*f"ip addr add {self.hub_address(host)}/30 dev link{host}".split())
            _run(*f"ip link set link{host} up".split())
            own = f"addr add 192.0.2.{4 * host + 2}/30 dev eth0"
            for command in (own, "link set eth0 up", "link set lo up"):
                _run(*self.prefix(host), "ip", *command.split())

    def hub_address(self, host: int) -> str:
        return f"192.0.2.{4 * host + 1}"

    def prefix(self, host: int) -> list[str]:
        """Put before a command, runs it on that host."""
        return ["nsenter", "--net", "--target", str(self._holders[host].process.pid)]

    @contextmanager
    def cut(self, host: int) -> Iterator[None]:
        _run("ip", "link", "set", f"link{host}", "down")
        try:
            yield
        finally:
            _run("ip", "link", "set", f"link{host}", "up")
