"""The scorer: scores each utterance with the topic model that its call began with."""

from collections.abc import Sequence

from sylbus.bus import keys, members
from sylbus.bus.models import ModelStore
from sylbus.bus.stage import Entry, Outcome, UtteranceStage, publish
from sylbus.evidence import evidence_to_proto
from sylbus.phonetics import transcript_from_text
from sylbus.shell import Shell
from sylbus.topics import text_transcripts
from sylbus.v1 import scorer_pb2 as pb
from sylbus.v1 import scorer_pb2_grpc
from sylbus.v1.call_pb2 import Utterance
from sylbus.wire import transcript_from_proto

MOST_MESSAGE_BYTES = 4 * 2**20


class Scoring(UtteranceStage):
    stream = keys.TRANSCRIPTS

    def __init__(self, models: ModelStore) -> None:
        self._models = models

    def process(self, entries: Sequence[Entry]) -> list[Outcome]:
        return [self._score(entry) for entry in entries]

    def _score(self, entry: Entry) -> Outcome:
        utterance = Utterance.FromString(entry.data)
        model = self._models.load(utterance.model)
        evidence = model.score(transcript_from_proto(utterance.transcript))
        utterance.evidence.CopyFrom(evidence_to_proto(evidence))
        return Outcome([entry], [publish(keys.SCORES, entry.call, utterance)])


class Servicer(scorer_pb2_grpc.ScorerServicer):
    def __init__(self, models: ModelStore) -> None:
        self._models = models

    def Score(self, request: pb.ScoreRequest, context: object) -> pb.ScoreResponse:
        model = self._models.load(request.model or self._models.active())
        transcripts = []
        for given in request.transcripts:
            if given.syllables:
                transcripts.append(transcript_from_proto(given))
            else:
                transcripts += text_transcripts(given.text)
        posteriors = model.identify(transcripts)
        topic = max(posteriors, key=posteriors.__getitem__)
        return pb.ScoreResponse(topic=topic, posteriors=posteriors, model=model.version)


async def start(shell: Shell) -> None:
    models = ModelStore(shell.redis)
    # One that joins a running system with no model of its own must not bring back the starter.
    joining = any(member.service == "scorer" for member in members.present(shell.redis))
    if shell.settings.topics or not (joining and models.active()):
        models.offer(shell.settings.topics)

    def keep_ready() -> None:
        if not models.active():  # Redis came back empty
            models.offer(shell.settings.topics)
        models.load(models.active())

    models.load(models.active()).score(transcript_from_text("warm up"))
    shell.every(1, keep_ready)
    scorer_pb2_grpc.add_ScorerServicer_to_server(Servicer(models), shell.server)
    shell.consume(Scoring(models))
