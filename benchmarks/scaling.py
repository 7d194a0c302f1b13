"""How much speech one decoder, and then two, work off a backlog.

python -m benchmarks.scaling CALL.wav whisper syllable
"""

import argparse
import json
import tempfile
import time
from itertools import cycle

from sylbus.audio import Clip, cut_file
from sylbus.bus import keys
from sylbus.bus.stage import publish
from sylbus.v1.call_pb2 import Audio, Utterance
from tests.stack import Stack


def speech_a_second(stack: Stack, clips: list[Clip], seconds: float) -> float:
    """Keeps the queue full, and counts what comes out between its first result and its last."""
    source, end = cycle(clips), time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(96 - stack.redis.xlen(keys.UTTERANCES)):
            clip = next(source)
            audio = Audio(pcm=clip.samples.tobytes(), sample_rate=clip.sample_rate)
            utterance = Utterance(end=clip.end - clip.start, audio=audio)
            stack.redis.execute_command(*publish(keys.UTTERANCES, "call", utterance))
        time.sleep(0.1)
    done = [
        (int(id_.partition(b"-")[0]) / 1000, Utterance.FromString(fields[b"data"]).end)
        for id_, fields in stack.redis.xrange(keys.TRANSCRIPTS)
    ]
    first, last = done[len(done) // 5][0], done[-1][0]
    return sum(length for when, length in done if when > first) / (last - first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("recognizers", nargs="+")
    parser.add_argument("--seconds", type=float, default=15)
    arguments = parser.parse_args()
    clips = list(cut_file(arguments.recording))
    for recognizer in arguments.recognizers:
        rates = []
        for names in (["decoder"], ["decoder", "decoder:2"]):
            with (
                tempfile.TemporaryDirectory() as folder,
                Stack(folder, names, recognizer=recognizer) as stack,
            ):
                rates.append(round(speech_a_second(stack, clips, arguments.seconds), 1))
        ratio = round(rates[1] / rates[0], 2)
        print(json.dumps({"recognizer": recognizer, "speech a second": rates, "ratio": ratio}))


if __name__ == "__main__":
    main()
