"""Viewers of the event stream without a browser, for the tests and the benchmark."""

import json
import socket

from websockets.sync.client import connect

from tests.dashboard.browser import address


def viewer(stack, query="", **options):
    url = f"{address(stack, 'ws')}/api/events{query}"
    return connect(url, max_size=None, open_timeout=60, proxy=None, **options)


def stalled_viewer(stack):
    """One that takes nothing from the network until it is read."""
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    narrow.connect(("127.0.0.1", stack.settings.dashboard_port))
    return viewer(stack, sock=narrow, max_queue=1, ping_interval=None, close_timeout=1)


def messages(connection):
    while True:
        yield json.loads(connection.recv(60))


def flood(stack, name):
    """Ten megabytes of updates: more than the sockets and a viewer's queue hold together."""
    for n in range(20):
        stack.say(f"{name}-{n}", [(0, "Yes.")] * 32, metadata={"note": "x" * 15_000})
        yield f"{name}-{n}"
