"""The API for what steers the system: rules, lessons, models and jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from google.protobuf.empty_pb2 import Empty
from pydantic import BaseModel, ConfigDict, FiniteFloat, StringConstraints

from sylbus.dashboard.backend import Backend
from sylbus.dashboard.views import plain
from sylbus.errors import InputError
from sylbus.v1.aggregator_pb2 import ModelName, RuleName
from sylbus.v1.archive_pb2 import Lesson
from sylbus.v1.call_pb2 import Rule
from sylbus.v1.jobs_pb2 import JobNames, RescoreRequest

# Each service states its own limits. Any constraint also refuses text that is not Unicode.
Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class NewRule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    phrase: Text | None = None
    topic: Text | None = None
    above: FiniteFloat = 0
    webhook: Text = ""


def routes(backend: Backend) -> APIRouter:
    api, ask = APIRouter(), backend.ask
    aggregator, archive, jobs = backend.aggregator, backend.archive, backend.jobs

    @api.get("/status")
    async def get_status() -> Any:
        return plain(await ask(aggregator.GetStatus, Empty()))

    @api.get("/rules")
    async def list_rules() -> Any:
        return plain(await ask(aggregator.ListRules, Empty()))

    @api.post("/rules")
    async def add_rule(rule: NewRule) -> Any:
        if (rule.phrase is None) == (rule.topic is None):
            raise InputError("a rule needs either a phrase or a topic")
        return plain(await ask(aggregator.AddRule, Rule(**rule.model_dump())))

    @api.delete("/rules")
    async def remove_rule(id: str) -> Any:
        return plain(await ask(aggregator.RemoveRule, RuleName(id=id)))

    @api.get("/models")
    async def list_models() -> Any:
        return plain(await ask(aggregator.ListModels, Empty()))

    @api.put("/models/active")
    async def activate_model(version: Annotated[Text, Body(embed=True)]) -> Any:
        return plain(await ask(aggregator.ActivateModel, ModelName(version=version)))

    @api.get("/lessons")
    async def list_lessons() -> Any:
        return plain(await ask(archive.ListLessons, Empty()))

    @api.put("/lessons")
    async def set_lesson(
        topic: Annotated[Text, Body()], phrases: Annotated[list[Text], Body()]
    ) -> Any:
        return plain(await ask(archive.SetLesson, Lesson(topic=topic, phrases=phrases)))

    @api.post("/jobs/retrain")
    async def retrain() -> Any:
        return plain(await ask(jobs.Retrain, Empty()))

    @api.post("/jobs/rescore")
    async def rescore() -> Any:
        return plain(await ask(jobs.Rescore, RescoreRequest()))

    @api.get("/jobs")
    async def get_jobs(id: Annotated[list[str], Query()]) -> Any:
        return plain(await ask(jobs.GetJobs, JobNames(ids=id)))

    return api
