"""A real gRPC Recognizer server around a function. Run alone, it dies of a long clip."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from sylbus.v1 import recognizer_pb2 as pb
from sylbus.v1 import recognizer_pb2_grpc as rpc


@contextmanager
def serving(answer, port=0, **description):
    """Gives the recognizer's spec. `answer(clips, context)` returns the transcripts."""

    class Servicer(rpc.RecognizerServicer):
        def Describe(self, request, context):
            return pb.Description(**{"sample_rate": 8000, "gives_words": True} | description)

        def Recognize(self, request, context):
            return pb.RecognizeResponse(transcripts=answer(request.clips, context))

    server = grpc.server(ThreadPoolExecutor(4))
    rpc.add_RecognizerServicer_to_server(Servicer(), server)
    port = server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    try:
        yield f"remote:127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


if __name__ == "__main__":
    with serving(
        lambda clips, _: os._exit(1) if len(clips[0].pcm) > 1000 else [{"text": "fine"}],
        port=sys.argv[1],
    ) as spec:
        print(spec, flush=True)
        sys.stdin.read()
