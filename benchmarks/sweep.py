"""Every feature through every interface, on a usual input and on one ten times the size.

    python -m benchmarks.sweep CALL.wav QUERIES.jsonl.gz

QUERIES is a manifest of labelled text, such as Banking77. The usual inputs are that call, 300 of
those queries, and an archive of 2,000 calls, a tenth of them with 60 utterances.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np
import soundfile
from websockets.sync.client import connect

import sylbus
from benchmarks.archive_data import fill
from sylbus import ngram, phonetics, topics
from sylbus.audio import cut_file
from sylbus.rpc.channels import channel
from sylbus.v1 import recognizer_pb2, recognizer_pb2_grpc, scorer_pb2, scorer_pb2_grpc
from sylbus.v1.call_pb2 import Audio, Transcript
from tests.stack import Stack, up

Cases = dict[tuple[str, str], Callable[[], object]]


def cases(stack: Stack, call: Path, queries: list[topics.Example], scale: int) -> Cases:
    folder, client = stack.folder, sylbus.Client(stack.settings)
    sound, rate = soundfile.read(call, dtype="int16")
    takes = itertools.count()

    def recording() -> Path:
        """A new file each time, or `ingest` would know it."""
        path = folder / f"take-{next(takes)}.wav"
        soundfile.write(path, np.concatenate([*[sound] * scale, sound[: next(takes)]]), rate)
        return path

    examples = queries[: 300 * scale]
    lines = [example.text for example in examples]
    manifest, text = folder / "queries.jsonl", folder / "queries.txt"
    manifest.write_text(
        "".join(json.dumps({"text": e.text, "topic": e.topic}) + "\n" for e in examples)
    )
    text.write_text("\n".join(lines))
    audio, model = recording(), folder / "model.sylbus"
    clips = [Audio(pcm=c.samples.tobytes(), sample_rate=c.sample_rate) for c in cut_file(audio)]
    faces = {
        m.service: channel(stack.settings, f"127.0.0.1:{m.port}") for m in client.status().members
    }
    web = httpx.Client(base_url=f"http://{stack.settings.address('dashboard')}/api/", timeout=60)

    def cli(*arguments: object) -> Callable[[], object]:
        return lambda: stack.run(*arguments, timeout=600).check_returncode()

    def get(path: str) -> Callable[[], object]:
        return lambda: web.get(path).raise_for_status()

    def drop() -> None:
        with connect(f"ws://{stack.settings.address('dashboard')}/api/try") as socket:
            socket.send(json.dumps({"file": audio.name, "realtime": False}))
            with audio.open("rb") as file:
                while piece := file.read(500_000):
                    socket.send(piece)
            socket.send("end")
            assert [json.loads(message)["type"] for message in socket][-1] == "ended"

    def recognize() -> None:
        stub = recognizer_pb2_grpc.RecognizerStub(faces["decoder"])
        stub.Recognize(recognizer_pb2.RecognizeRequest(clips=clips))

    def score() -> None:
        request = scorer_pb2.ScoreRequest(transcripts=[Transcript(text=line) for line in lines])
        scorer_pb2_grpc.ScorerStub(faces["scorer"]).Score(request)

    def retrain() -> None:
        for topic in ("first", "second"):
            client.teach(
                topic,
                [line for line in lines if ("card" in line) == (topic == "first")][: 20 * scale],
            )
        client.wait(client.retrain())

    return {
        ("help", "command line"): cli("--help"),
        ("status", "command line"): cli("status"),
        ("status", "gRPC"): client.status,
        ("status", "web"): get("status"),
        ("transcribe", "command line"): cli("transcribe", audio),
        ("transcribe", "Python"): lambda: list(sylbus.transcribe(audio)),
        ("transcribe", "gRPC"): recognize,
        ("stream a call", "command line"): cli("send", audio),
        ("stream a call", "gRPC"): lambda: list(client.send(audio)),
        ("stream a call", "web"): drop,
        ("identify text", "command line"): cli("identify", text),
        ("identify text", "Python"): lambda: list(sylbus.identify(text)),
        ("identify text", "gRPC"): score,
        ("syllabify", "command line"): cli("syllabify", *" ".join(lines[: 30 * scale]).split()),
        ("syllabify", "Python"): lambda: phonetics.load_lexicon().text_syllables(" ".join(lines)),
        ("language model", "command line"): cli("lm", "train", text, "-o", folder / "lm.arpa"),
        ("language model", "Python"): lambda: ngram.train(
            [ngram.tokenize(x, "syllables") for x in lines]
        ),
        ("train", "command line"): cli("train", manifest, "-o", model),
        ("train", "Python"): lambda: topics.train(examples),
        ("train", "gRPC"): lambda: client.train(examples),
        ("evaluate", "command line"): cli("evaluate", manifest, "--folds", 2),
        ("retrain", "gRPC"): retrain,
        ("list calls", "command line"): cli("calls"),
        ("list calls", "gRPC"): lambda: list(client.calls(limit=50)),
        ("list calls", "web"): get("calls"),
        ("one call", "gRPC"): lambda: client.call("call-1"),
        ("one call", "web"): get("call?id=call-1"),
        ("search", "command line"): cli("search", "refund"),
        ("search", "gRPC"): lambda: client.search("parcel"),
        ("search", "web"): get("search?q=internet"),
        ("export", "command line"): cli("export"),
        ("export", "gRPC"): lambda: sum(1 for _ in client.export()),
        ("ingest", "command line"): lambda: cli("ingest", "--wait", recording())(),
        ("ingest", "gRPC"): lambda: client.ingest(recording()),
        ("erase", "command line"): cli("erase", "call-2"),
        ("erase", "gRPC"): lambda: client.erase("call-3"),
        ("erase", "web"): lambda: web.delete("call?id=call-4").raise_for_status(),
        ("add a rule", "command line"): cli("alerts", "add", "supervisor"),
        ("add a rule", "gRPC"): lambda: client.add_rule(phrase="close my account"),
        ("push a model", "command line"): cli("topics", "push", model),
        ("rescore", "gRPC"): lambda: client.wait(client.rescore()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--only", nargs="+", metavar="FEATURE")
    arguments = parser.parse_args()
    queries = topics.read_examples(arguments.queries)
    kept = sorted({example.topic for example in queries})[:25]
    queries = [example for example in queries if example.topic in kept]
    random.Random(0).shuffle(queries)
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            stack = Stack(folder)
            fill(stack.settings.data_dir, 2000 * scale, spoken=200 * scale)
            with up(stack):
                for (feature, way), case in cases(stack, arguments.call, queries, scale).items():
                    if feature in (arguments.only or [feature]):
                        began = time.perf_counter()
                        case()
                        seconds = time.perf_counter() - began
                        print(f"{feature:16}{way:14}x{scale:<3}{seconds:8.3f} s", flush=True)


if __name__ == "__main__":
    main()
