"""Times the archive through gRPC, on made-up calls; with --data, also `ingest` on real ones."""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from google.protobuf.empty_pb2 import Empty

from benchmarks.archive_data import fill
from sylbus.bus import keys
from sylbus.bus.stage import publish
from sylbus.client.records import Filter
from sylbus.client.requests import Requests
from sylbus.pipeline import transcribe
from sylbus.rpc.channels import connected
from sylbus.v1 import archive_pb2 as pb
from sylbus.v1.archive_pb2_grpc import ArchiveStub
from tests.stack import Stack, until


def timed(work: Callable[[], object], times: int = 1) -> float:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def reads(stub: ArchiveStub) -> None:
    queue, both = {"queue": "sales"}, {"queue": "sales", "agent": "agent-1"}
    filters = {
        "all": pb.CallFilter(),
        "a topic": pb.CallFilter(topic="loan"),
        "a queue": pb.CallFilter(metadata=queue),
        "a topic, a queue and an agent": pb.CallFilter(topic="loan", metadata=both),
    }
    requests = {"facets": lambda: stub.GetFacets(Empty())}
    requests["one call"] = lambda: stub.GetCall(pb.CallName(id="call-7"))
    for name, f in filters.items():
        requests[f"list: {name}"] = lambda f=f: stub.ListCalls(pb.ListCallsRequest(filter=f))
        requests[f"mix: {name}"] = lambda f=f: stub.GetMix(pb.MixRequest(filter=f))
        requests[f"search: {name}"] = lambda f=f: stub.Search(
            pb.SearchRequest(query="close my account", filter=f)
        )
    for name, request in sorted(requests.items()):
        request()
        print(f"{name:40}{1000 * timed(request, 15):8.1f} ms")


def writes(stack: Stack, stub: ArchiveStub, client: Requests) -> None:
    pipe = stack.redis.pipeline()
    calls = [stub.GetCall(pb.CallName(id=f"call-{n}")) for n in range(100)]
    for step in range(len(calls[0].history)):  # in turn, as live calls would come
        for call in calls:
            update = call.history[step]
            update.call.CopyFrom(call.summary.latest.call)
            update.call.id += "-again"
            pipe.execute_command(*publish(keys.RECORDS, update.call.id, update))
    count = len(pipe.execute())
    left = stack.redis.xlen(keys.RECORDS)
    seconds = timed(lambda: until(lambda: not stack.redis.xlen(keys.RECORDS)))
    print(f"{f'store {count} updates':40}{left / seconds:8.0f} a second")

    size = (stack.settings.data_dir / "archive" / "archive.db").stat().st_size
    print(
        f"{f'erase, in {size >> 20} MB':40}{1000 * timed(lambda: client.erase('call-5')):8.0f} ms"
    )
    recent = Filter(metadata={"agent": "agent-1"})
    print(f"{'list an agent in full':40}{timed(lambda: list(client.calls(recent))):8.2f} s")


def idle(stack: Stack) -> None:
    processes = {n: psutil.Process(stack.children[n].process.pid) for n in ("archive", "jobs")}
    for process in processes.values():
        process.cpu_percent()
    time.sleep(4)
    for name, process in processes.items():
        memory = process.memory_info().rss >> 20
        print(f"{f'idle {name} service':40}{memory:8} MB, {process.cpu_percent():.1f}% of a core")


def ingest(client: Requests, folder: Path) -> None:
    files = sorted(folder.iterdir())
    alone = timed(lambda: list(transcribe(files)))
    first, again = (timed(lambda: client.ingest(files)) for _ in range(2))
    times = f"transcribe {alone:.1f} s, ingest {first:.1f} s, again {again:.1f} s"
    print(f"{len(files)} recordings in {folder.name}: {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the made-up archive")
    parser.add_argument("--data", type=Path, help="the public data folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        made = options.keep or Path(folder, "made")
        if not made.exists():
            fill(made, options.calls)
        shutil.copytree(made, Path(folder, "data"))
        with Stack(folder, ("archive", "jobs")) as stack:
            client = Requests(stack.settings)
            with connected(stack.settings, "archive", ArchiveStub) as stub:
                client.search("warm")
                idle(stack)
                reads(stub)
                writes(stack, stub, client)
            if options.data:
                stack.start("scorer", "aggregator")
                for name in ("calls", "librispeech"):
                    ingest(client, options.data / "speech" / "dev" / name)


if __name__ == "__main__":
    main()
