"""Retraining from lessons and corrected calls.

A taught model is always an untaught one, its root, plus the examples as they stand now, so a
lesson that is taken back is unlearned. Redis remembers each taught model's root and the
fingerprints of its examples, which must not be used to test it.
"""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
from google.protobuf.empty_pb2 import Empty

from sylbus.bus import keys
from sylbus.errors import InputError
from sylbus.jobs.workshop import Workshop, task
from sylbus.phonetics import Lexicon
from sylbus.rpc.channels import authorization, connected
from sylbus.topics import Example, Options, TopicModel
from sylbus.topics.training import Trainer, assign_folds
from sylbus.v1.archive_pb2 import CallFilter
from sylbus.v1.archive_pb2_grpc import ArchiveStub
from sylbus.wire import transcript_from_proto

_FOLDS = 5


@task
def retrain(shop: Workshop) -> None:
    examples = _examples(shop)
    if not examples:
        raise InputError("nothing to learn yet: correct a call's topic, or add a topic's phrases")
    stored = {model.version: model.name for model in shop.models.stored()}
    old = shop.models.load(shop.models.active())
    root, learned = json.loads(shop.redis.hget(keys.LINEAGE, old.version) or '["", []]')
    root = root if root in stored else old.version
    trainer = Trainer(examples, Options(), shop.models.load(root), shop.lexicon)

    unseen = np.flatnonzero(~np.isin([_fingerprint(e) for e in examples], learned))
    folds = min(_FOLDS, len(unseen)) if len(examples) > 1 else 0
    assigned, right = assign_folds(trainer.labels[unseen], trainer.groups[unseen], folds or 1), 0
    for fold in range(folds):
        shop.report(done=fold, total=folds + 1)
        held_out = unseen[assigned == fold]
        model = trainer.fit(np.setdiff1d(np.arange(len(examples)), held_out))
        right += _count_right(model, [examples[at] for at in held_out], shop.lexicon)

    new = trainer.fit()
    lineage = json.dumps([root, [_fingerprint(example) for example in examples]])
    shop.redis.hset(keys.LINEAGE, new.version, lineage)
    name = f"{stored[root]}, taught {len(examples)} example{'s' * (len(examples) > 1)}"
    shop.models.put(new.to_bytes(), name)
    if gone := {v.decode() for v in shop.redis.hkeys(keys.LINEAGE)} - {*stored, new.version}:
        shop.redis.hdel(keys.LINEAGE, *gone)
    if folds:
        comparison = {
            "old_model": old.version,
            "old_accuracy": _count_right(old, [examples[at] for at in unseen], shop.lexicon)
            / len(unseen),
            "new_accuracy": right / len(unseen),
            "examples": len(unseen),
        }
        shop.report(comparison=comparison)
    shop.report(model=new.version, done=folds + 1, total=folds + 1)


def _examples(shop: Workshop) -> list[Example]:
    token = authorization(shop.settings)
    with connected(shop.settings, "archive", ArchiveStub) as archive:
        examples = [
            Example(f"phrase {lesson.topic}\n{phrase}", lesson.topic, phrase, group=phrase.lower())
            for lesson in archive.ListLessons(Empty(), metadata=token).lessons
            for phrase in lesson.phrases
        ]
        for call in archive.ExportCalls(CallFilter(corrected=True), metadata=token):
            info = call.summary.latest.call
            said = [transcript_from_proto(update.utterance.transcript) for update in call.history]
            if any(transcript.syllables for transcript in said):
                name = f"call {info.id} {info.started_at!r}"
                examples.append(Example(name, call.summary.corrected_topic, transcripts=said))
    return examples


def _fingerprint(example: Example) -> str:
    return hashlib.sha256(f"{example.topic}\n{example.id}".encode()).hexdigest()[:16]


def _count_right(model: TopicModel, examples: Sequence[Example], lexicon: Lexicon) -> int:
    guesses = (model.identify(example.utterances(lexicon)) for example in examples)
    return sum(max(p, key=p.__getitem__) == e.topic for p, e in zip(guesses, examples, strict=True))
