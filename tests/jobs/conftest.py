import pytest

from sylbus.client.requests import Requests
from tests.stack import Stack


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    services = ("scorer", "aggregator", "archive", "jobs")
    options = {"token": "secret", "job_nice": 0, "call_timeout": 600, "max_wait": 60}
    with Stack(tmp_path_factory.mktemp("jobs"), services, **options) as stack:
        yield stack


@pytest.fixture
def client(stack):
    return Requests(stack.settings)
