"""The delay of live calls, alone and while every core is ingesting."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from sylbus.audio import load
from sylbus.client.records import Filter
from sylbus.client.requests import Requests
from tests.audio.sounds import save
from tests.stack import Stack, until

SERVICES = ("scorer", "aggregator", "decoder", "capture", "archive", "jobs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data folder")
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_args()
    sound = load(options.data / "speech" / "dev" / "calls" / "lost-card.wav")
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, SERVICES, job_workers=os.cpu_count()) as stack,
    ):
        client = Requests(stack.settings)

        def ingested() -> int:
            return len(list(client.calls(Filter(metadata={"from": "files"}))))

        def delay(seconds: int = options.seconds) -> float:
            load = ("--calls", options.calls, "--seconds", seconds)
            return json.loads(stack.run("bench", *load, "--json").stdout)["delay_p95"]

        delay(3)  # warms every service up
        print(f"{options.calls} live calls alone: delay p95 {delay():.3f} s")
        files = [Path(folder, f"{n}.wav") for n in range(8 * options.seconds)]
        for n, file in enumerate(files):
            save(file, sound.samples[:, n:], sound.sample_rate)  # each with a hash of its own
        client.ingest(files, wait=False, metadata={"from": "files"})
        before, beside = until(ingested), delay()
        done = ingested()
        print(f"beside ingest: {beside:.3f} s, while {done - before} recordings were added")
        assert done < len(files), "the recordings ran out before the live calls ended"


if __name__ == "__main__":
    main()
