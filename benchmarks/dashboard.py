"""How fast the dashboard's pages open, and how soon an update is on screen.

The services are real. Utterances enter as text behind the decoder, since it is the dashboard
that is measured.
"""

import argparse
import json
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from benchmarks.archive_data import LINES, fill
from sylbus.bus import keys
from sylbus.phonetics import transcript_from_text
from sylbus.v1.call_pb2 import CallInfo, Utterance
from sylbus.wire import transcript_to_proto
from tests.dashboard.browser import address, chromium
from tests.dashboard.viewers import flood, stalled_viewer, viewer
from tests.stack import Stack, until

UTTERANCE_SECONDS = 3  # between two of one call

# A page is open when all of these are there, and the frame that has them is painted.
PAGES = {
    "/": [".day canvas", ".feed [data-call]", "#live-count:not(:empty)"],
    "/calls": [".board .name"],
    "/calls?topic=fraud&label=queue=sales": [".board .name"],
    "/call?id=call-7": [".turn", ".timeline canvas"],
    "/call?id=two-hours": [".turn", ".timeline canvas"],
    "/search?q=charged+twice": [".found"],
    "/try": [".bar"],
    "/teach": [".items select", ".items .state"],
    "/system": [".tile"],
}
_PAINTED = "const painted = (then) => requestAnimationFrame(() => setTimeout(then));"
_TIME_OPENING = """
window.opened = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!PAGES[location.pathname + location.search].every((s) => document.querySelector(s))) return;
  observer.disconnect();
  painted(() => resolve(performance.now()));
}).observe(document, { childList: true, subtree: true }));
"""
_TIME_UPDATES = """
window.delays = [];
const sent = new Map();
const parse = JSON.parse;
JSON.parse = (text) => {
  const message = parse(text);
  if (message.type === "updates") for (const call of message.calls) {
    sent.set(call.call, [...(sent.get(call.call) ?? []), call.published_at]);
  }
  return message;
};
new MutationObserver((changes) => {
  const times = changes.flatMap(({ target }) => sent.get(target.dataset.call)?.splice(0) ?? []);
  painted(() => delays.push(...times.map((at) => Date.now() - 1000 * at)));
}).observe(document, { attributeFilter: ["data-revision"], subtree: true });
"""


def tab(browser: Browser, stack: Stack, script: str) -> Page:
    page = browser.new_page(base_url=address(stack), viewport={"width": 1440, "height": 900})
    page.add_init_script(f"const PAGES = {json.dumps(PAGES)}; {_PAINTED} {script}")
    return page


def open_pages(browser: Browser, stack: Stack, paths: list[str], rounds: int) -> None:
    def opening(page: Page, path: str) -> float:
        page.wait_for_timeout(700)  # for the new window, or the visit before, to settle
        page.goto(path, wait_until="commit")
        return float(page.evaluate("opened"))

    print(f"{'page':38}{'first visit':>12}{'again':>8}  (ms, median of {rounds})")
    for path in paths:
        times = []
        for _ in range(rounds):
            page = tab(browser, stack, _TIME_OPENING)  # with an empty cache
            times.append((opening(page, path), opening(page, path)))
            page.close()
        print("{:38}{:12.0f}{:8.0f}".format(path, *np.median(times, axis=0)))


@contextmanager
def talking(stack: Stack, calls: int) -> Iterator[None]:
    legs = [
        stack.ledger.open(CallInfo(id=f"live-{n}", metadata={"agent": f"agent-{n % 50}"}), "", [0])
        for n in range(calls)
    ]
    lines = [transcript_to_proto(transcript_from_text(line)) for line in LINES]
    stop = threading.Event()

    def talk() -> None:
        began, n = time.monotonic(), 0
        while not stop.wait(began + n * UTTERANCE_SECONDS / calls - time.monotonic()):
            turn = n // calls
            start, end = turn * UTTERANCE_SECONDS, (turn + 1) * UTTERANCE_SECONDS
            said = Utterance(sequence=turn, start=start, end=end, transcript=lines[n % len(lines)])
            stack.ledger.publish(legs[n % calls], said, end, keys.TRANSCRIPTS)
            n += 1

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def watch(browser: Browser, stack: Stack, options: argparse.Namespace) -> None:
    received: list[tuple[float, str]] = []

    def read(connection: Iterator[str]) -> None:
        for text in connection:
            received.append((time.time(), text))

    with ExitStack() as held:
        for _ in range(options.viewers - options.browsers):
            threading.Thread(target=read, args=[held.enter_context(viewer(stack))]).start()
        pages = [tab(browser, stack, _TIME_UPDATES) for _ in range(options.browsers)]
        for page in pages:
            held.callback(page.close)
            page.goto("/")
            page.wait_for_selector(f"[data-call=live-{options.calls - 1}]", state="attached")
        time.sleep(1)
        for page in pages:
            page.evaluate("delays.length = 0")
        received.clear()
        cost = usage(stack, options.seconds)
        shown = [delay for page in pages for delay in page.evaluate("delays")]
    messages = ((at, json.loads(text)) for at, text in received)
    wire = [1000 * (at - c["published_at"]) for at, m in messages for c in m.get("calls", ())]
    for name, delays in (("on screen", shown), ("at the other viewers", wire)):
        if delays:
            figures = "median {:.0f}, 95% {:.0f}, 99% {:.0f}, most {:.0f} ms"
            spread = figures.format(*np.percentile(delays, [50, 95, 99, 100]))
            print(f"  {name}: {spread} ({len(delays)} updates)")
    print(f"  the service: {cost}")


def usage(stack: Stack, seconds: float) -> str:
    process = psutil.Process(stack.children["dashboard"].process.pid)
    share = process.cpu_percent(seconds)
    return f"{share:.1f}% of a core, {process.memory_info().rss / 2**20:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["pages", "updates"])
    parser.add_argument("--archived", type=int, default=100_000)
    parser.add_argument("--calls", type=int, default=500, help="live calls")
    parser.add_argument("--viewers", type=int, default=20)
    parser.add_argument("--browsers", type=int, default=1, help="viewers that are Chromium tabs")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PAGES, default=list(PAGES), metavar="PAGE")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the archive")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if options.keep and not options.keep.exists():
            fill(options.keep, options.archived)
        if options.keep:
            shutil.copytree(options.keep, folder / "data")
        else:
            fill(folder / "data", options.archived)
        services = ("scorer", "aggregator", "archive", "dashboard")
        with Stack(folder, services, call_timeout=600) as stack, chromium() as browser:
            if options.part == "pages":
                stack.say("two-hours", [(n % 2, LINES[n % len(LINES)]) for n in range(2000)])
                until(lambda: psutil.cpu_percent(1) < 15)  # the archive has loaded its index
                print(f"With no viewer: {usage(stack, options.seconds / 3)}")
                with talking(stack, options.calls) if options.calls else ExitStack():
                    open_pages(browser, stack, options.only, options.rounds)
                return
            with talking(stack, options.calls):
                print(f"{options.calls} calls, {options.viewers} viewers")
                watch(browser, stack, options)
                with stalled_viewer(stack):
                    list(flood(stack, "flood"))  # fills its buffers
                    print("and a stalled viewer")
                    watch(browser, stack, options)


if __name__ == "__main__":
    main()
