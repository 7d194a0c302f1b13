"""Who gets in, and what bad requests get."""

import subprocess

import httpx
import pytest
from playwright.sync_api import expect
from websockets import InvalidStatus
from websockets.sync.client import connect

from sylbus.dashboard import guard
from sylbus.settings import Settings
from tests.dashboard.browser import address
from tests.dashboard.viewers import viewer
from tests.stack import Stack, trusting

TOKEN = "a-token-for-this-test"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(api, headers, status):
    for path in ("/", "/api/status"):
        reply = api.get(path, headers=headers)
        assert reply.status_code == status
        assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_another_site_cannot_open_the_event_stream(stack):
    with pytest.raises(InvalidStatus, match="403"), viewer(stack, origin="http://other.example"):
        pass


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        ("GET /api/calls?limit=0", None, 400, "limit"),
        ("GET /api/calls?since=nan", None, 400, "since"),
        ("GET /api/calls?label=agent", None, 400, "NAME=VALUE"),
        ("GET /api/calls?page=x", None, 400, "not a page"),
        ("GET /api/call?id=nobody", None, 404, "nobody"),
        ("GET /api/search", None, 400, "q"),
        ("GET /api/mix?step=0.001", None, 429, "longer step"),
        ("GET /api/nothing", None, 404, "Not Found"),
        ("POST /api/rules", "{", 400, "JSON"),
        ("POST /api/rules", "{}", 400, "a phrase or a topic"),
        ("POST /api/rules", '{"phrase": "\\ud800"}', 400, "phrase"),
        ("POST /api/rules", '{"topic": "nonesuch", "above": 0.5}', 400, "nonesuch"),
        ("PUT /api/lessons", '{"topic": "a", "phrases": "b"}', 400, "phrases"),
        ("PUT /api/models/active", '{"version": "nonesuch"}', 404, "nonesuch"),
    ],
)
def test_a_bad_request_is_explained(api, request_line, body, status, words):
    headers = {"content-type": "application/json"}
    reply = api.request(*request_line.split(), content=body, headers=headers)
    assert (reply.status_code, words in reply.json()["error"]) == (status, True), reply.text


def test_a_huge_body_is_refused(api):
    assert api.put("/api/lessons", json={"topic": "a" * 5 * 2**20}).status_code == 413


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ([b"audio first"], "start with"),
        (['{"sample_rate": 1}'], "rate"),
        (['{"file": "empty.wav"}', "end"], "empty"),
    ],
)
def test_a_bad_trial_is_explained(stack, sent, words):
    with connect(f"{address(stack, 'ws')}/api/try", proxy=None) as trial:
        for message in sent:
            trial.send(message)
        assert words in trial.recv(60)


def test_the_manual_names_every_route(api, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "dashboard.md").read_text()
    paths = api.get("/api/openapi.json").json()["paths"]
    assert len(paths) > 10
    assert [path for path in paths if path not in manual] == []


def test_a_token_and_tls_guard_everything(page, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    options = {"token": TOKEN, "tls_cert": cert, "tls_key": key, "tls_ca": cert}
    with Stack(tmp_path, ("aggregator", "dashboard"), **options) as stack:
        url, trust = address(stack, "https"), trusting(cert)
        cookie = guard.cookie_name(stack.settings)
        refused = [
            {},
            {"authorization": "Bearer wrong"},
            {"cookie": f"{cookie}={guard.session(stack.settings, '1')}"},  # expired
            {"cookie": f"{cookie}={guard.session(Settings(token='old'), '9' * 11)}"},
        ]
        with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as client:
            assert client.get("/healthz").status_code == 200
            for path in ("/", "/api/status", "/metrics"):
                assert {client.get(path, headers=h).status_code for h in refused} == {401}
            bearer = {"authorization": f"Bearer {TOKEN}"}
            assert "sylbus_" in client.get("/metrics", headers=bearer).text
            down = client.get("/api/calls", headers=bearer)
            assert (down.status_code, "archive" in down.text) == (503, True)
        for path in ("events", "try"):
            with pytest.raises(InvalidStatus, match="401"):
                connect(f"{address(stack, 'wss')}/api/{path}", ssl=trust, proxy=None).close()

        page.goto(f"{url}/system")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator('[data-service="aggregator"]')).to_contain_text("Ready")
        expect(page.locator("#health")).to_have_text("5 services down")
        stack.stop_redis()
        expect(page.locator("#offline")).to_contain_text("Redis")
        stack.start_redis()
        expect(page.locator("#offline")).to_be_hidden()
        [kept] = page.context.cookies()
        assert kept["httpOnly"] and kept["secure"]
        assert TOKEN not in kept["value"] + page.url + stack.log("dashboard")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
