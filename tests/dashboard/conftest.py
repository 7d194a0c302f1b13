import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import address, chromium
from tests.stack import Stack

PATIENCE = 60_000  # milliseconds, for a busy machine


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    services = ("capture", "decoder", "scorer", "aggregator", "archive", "jobs", "dashboard")
    with Stack(tmp_path_factory.mktemp("stack"), services, call_timeout=600, max_wait=60) as stack:
        yield stack
        assert "request failed" not in stack.log("dashboard")


@pytest.fixture(scope="package")
def api(stack):
    with httpx.Client(base_url=address(stack), timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="package")
def speech(tmp_path_factory):
    """Synthetic speech about a lost card."""
    path = tmp_path_factory.mktemp("speech") / "lost card.wav"
    words = "I have lost my credit card. Please block the card."
    subprocess.run(["flite", "-voice", "rms", "-t", words, "-o", path], check=True)
    return path


@pytest.fixture(scope="package")
def browser(speech):
    expect.set_options(timeout=PATIENCE)
    with chromium(
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={speech}",
    ) as browser:
        yield browser


@pytest.fixture
def page(browser, stack):
    """A tab that must raise no error, break no security policy and ask no other host."""
    context = browser.new_context(base_url=address(stack), ignore_https_errors=True)
    context.set_default_timeout(PATIENCE)
    page, faults = context.new_page(), []
    own = ("http://127.0.0.1:", "https://127.0.0.1:", "blob:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    context.close()
    assert not faults
