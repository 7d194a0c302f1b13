"""Archived calls under another topic model."""

from collections.abc import Iterable, Iterator

from sylbus.evidence import add_phrases, set_posteriors
from sylbus.jobs.workshop import Workshop, task
from sylbus.rpc.channels import authorization, connected
from sylbus.topics import TopicModel
from sylbus.v1.archive_pb2 import Call, ListCallsRequest, ScoredCalls
from sylbus.v1.archive_pb2_grpc import ArchiveStub
from sylbus.v1.jobs_pb2 import RescoreRequest
from sylbus.wire import transcript_from_proto

_BATCH_UPDATES = 300  # a batch shares one wait for the disk, and briefly holds up live writes


@task
def rescore(shop: Workshop, request_hex: str) -> None:
    request = RescoreRequest.FromString(bytes.fromhex(request_hex))
    model, wanted, token = (
        shop.models.load(request.model),
        request.filter,
        authorization(shop.settings),
    )
    wanted.live, wanted.not_model = False, model.version  # so a second attempt skips what is done
    with connected(shop.settings, "archive", ArchiveStub) as archive:
        total = archive.ListCalls(ListCallsRequest(filter=wanted, limit=1), metadata=token).total
        shop.report(model=model.version, done=0, total=total)
        done, batches = 0, _scored(archive.ExportCalls(wanted, metadata=token), model)
        batch = next(batches, None)
        while batch:
            storing = archive.ReplaceScores.future(ScoredCalls(calls=batch), metadata=token)
            done += len(batch)
            batch = next(batches, None)  # scored while the archive writes
            storing.result()
            shop.report(done=done, total=max(done, total))


def _scored(calls: Iterable[Call], model: TopicModel) -> Iterator[list[Call]]:
    batch, size = [], 0
    for call in calls:
        _score(call, model)
        batch.append(call)
        if (size := size + 1 + len(call.history)) >= _BATCH_UPDATES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _score(call: Call, model: TopicModel) -> None:
    """Replaces the posteriors and phrases, utterance by utterance as on a live call."""
    belief = model.belief()
    for update in call.history:
        said = update.utterance
        del update.phrases[:]
        if not said.error:
            transcript = transcript_from_proto(said.transcript)
            evidence = model.score(transcript)
            belief.add(said.channel, said.start, said.end, evidence)
            add_phrases(update, evidence, transcript)
        set_posteriors(update, belief)
        update.ClearField("utterance")  # the archive has it
    set_posteriors(call.summary.latest, belief)
    call.summary.latest.call.model = model.version
