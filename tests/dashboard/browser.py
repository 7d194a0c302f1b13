"""Headless Chromium, for the tests and the benchmark."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium(*options):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic", *options]
        )
        try:
            yield browser
        finally:
            browser.close()


def address(stack, scheme="http"):
    return f"{scheme}://127.0.0.1:{stack.settings.dashboard_port}"
