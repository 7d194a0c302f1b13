import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from sylbus.jobs import webhooks
from sylbus.jobs.settings import JobSettings
from tests.stack import until


class Receiver(ThreadingHTTPServer):
    """Answers each path with its statuses in turn, then 200. /hang waits for `release`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts, self.statuses, self.release = [], {}, threading.Event()

    def got(self, path):
        return [(headers, body) for at, headers, body in self.posts if at == path]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts.append((self.path, dict(self.headers), body))
        if self.path == "/hang":
            self.server.release.wait()
        self.send_response((self.server.statuses.get(self.path) or [200]).pop(0))
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(stack, client):
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        for rule in client.rules():
            client.remove_rule(rule.id)
        server.release.set()
        until(lambda: not stack.redis.exists(webhooks.RECEIVERS))
        server.shutdown()
    assert not stack.redis.keys("sylbus:outbox:*")


def test_an_alert_is_signed_and_retried_and_no_redirect_is_followed(stack, client, receiver):
    receiver.statuses["/hook"] = [307]
    added = stack.run(
        "alerts", "add", "close my account", "--webhook", f"{receiver.url}/hook", "--json"
    )
    rule = json.loads(added.stdout)
    assert json.loads(stack.run("alerts", "list", "--json").stdout) == rule
    stack.say("signed", [(0, "I want to close my account today")])
    until(lambda: len(receiver.posts) == 2)

    (first, _), (headers, body) = receiver.got("/hook")
    assert first["webhook-id"] == headers["webhook-id"]
    verifier = Webhook(stack.run("alerts", "secret").stdout.strip())
    event = verifier.verify(body, headers)
    assert event["type"] == "alert.phrase"
    assert event["data"]["rule"] == {"id": rule["id"], "phrase": "close my account"}
    assert (event["data"]["call"], event["data"]["channel"]) == ("signed", 0)
    with pytest.raises(WebhookVerificationError):
        verifier.verify(body.replace(b"signed", b"forged"), headers)
    assert stack.run("alerts", "remove", rule["id"]).returncode == 0
    assert not client.rules()


def test_a_hanging_receiver_delays_no_other_and_erasing_stops_its_deliveries(
    stack, client, receiver
):
    for path in ("/hang", "/quick"):
        client.add_rule(phrase="speak to a supervisor", webhook=receiver.url + path)
    stack.say("stuck", [(0, "let me speak to a supervisor")] * 30)
    until(lambda: len(receiver.got("/quick")) >= 30 and receiver.got("/hang"))
    client.erase("stuck")
    assert not stack.redis.keys("sylbus:outbox:*")
    receiver.release.set()
    until(lambda: not stack.redis.exists(webhooks.RECEIVERS))
    assert len(receiver.got("/hang")) < 30
    assert len({headers["webhook-id"] for headers, _ in receiver.got("/quick")}) == 30


def test_a_secret_of_ones_own_may_be_plain_text():
    secret = webhooks.secret(None, JobSettings(webhook_secret="open sesame"))
    assert secret == "whsec_b3BlbiBzZXNhbWU="
