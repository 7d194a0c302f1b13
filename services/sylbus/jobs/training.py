"""Training from many recordings: any worker decodes any of them, and one then trains.

The training job stands behind its decoding jobs in the queue. It decodes whatever is still
missing when its turn comes, so it waits for no worker and outlives any of them.
"""

import io
import json
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path

from sylbus import topics
from sylbus.errors import InputError, NotFoundError
from sylbus.jobs.plans import by_recording, plan_key
from sylbus.jobs.workshop import Workshop, task, unless_retried
from sylbus.topics.recordings import decode_examples
from sylbus.v1.jobs_pb2 import TrainRequest
from sylbus.wire import transcript_from_proto, transcript_to_proto

_CLAIM = "return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('HSETNX', KEYS[1], unpack(ARGV))"


@task
def decode(shop: Workshop, training: str, part_hex: str) -> None:
    _decode_once(shop, training, TrainRequest.FromString(bytes.fromhex(part_hex)))


@task
def train(shop: Workshop, training: str, request_digest: str) -> None:
    request, key = _fetch(shop, request_digest), plan_key(training)
    parts = by_recording(request)

    def clean_up() -> None:
        results, _ = shop.redis.pipeline().hvals(key).delete(key).execute()
        for digest in {*parts, *(result.decode() for result in results), request_digest}:
            shop.uploads.delete(digest)

    with unless_retried(clean_up):
        examples = {example.id: _example(example) for example in request.examples}
        for digest, part in parts.items():
            _decode_once(shop, training, part)
            for heard in _fetch(shop, shop.redis.hget(key, digest).decode()).examples:
                said = [transcript_from_proto(transcript) for transcript in heard.transcripts]
                examples[heard.id] = replace(examples[heard.id], transcripts=said)
        options = topics.Options(**json.loads(request.options or "{}"))
        model = topics.train(list(examples.values()), options, lexicon=shop.lexicon)
        stored = shop.models.put(model.to_bytes(), request.name or "trained")
        shop.report(model=stored.version, done=len(parts) + 1)


def _decode_once(shop: Workshop, training: str, part: TrainRequest) -> None:
    """Notes the upload that holds a recording's transcripts. Of two workers, the first counts."""
    key, digest = plan_key(training), part.examples[0].audio
    if shop.redis.hexists(key, digest):
        return
    try:
        _add_transcripts(shop, part)
    except NotFoundError:
        if shop.redis.hexists(key, digest):
            return
        raise
    result = shop.uploads.put(io.BytesIO(part.SerializeToString()), salt=secrets.token_bytes(16))
    shop.uploads.delete(digest if shop.redis.eval(_CLAIM, 1, key, digest, result) else result)


def _add_transcripts(shop: Workshop, part: TrainRequest) -> None:
    digest, name = part.examples[0].audio, Path(part.examples[0].audio_name).name or "recording"
    with shop.fetched(digest, name) as file, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.symlink_to(f"/dev/fd/{file.fileno()}")  # a path for a file that has none
        try:
            examples = [replace(_example(example), audio=path) for example in part.examples]
            decoded = decode_examples(examples, shop.recognizer)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    for example, heard in zip(part.examples, decoded, strict=True):
        example.transcripts.extend(map(transcript_to_proto, heard.transcripts or ()))


def _fetch(shop: Workshop, digest: str) -> TrainRequest:
    return TrainRequest.FromString(b"".join(shop.uploads.get(digest)))


def _example(given: TrainRequest.Example) -> topics.Example:
    fields = {field.name: value for field, value in given.ListFields()}
    return topics.Example(
        given.id,
        **{
            name: fields.get(name) for name in ("topic", "text", "channel", "start", "end", "group")
        },
        transcripts=[transcript_from_proto(said) for said in given.transcripts] or None,
    )
