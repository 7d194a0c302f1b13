import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.stack import Stack

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A runner may ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """The public data folder, which is never committed."""
    folder = Path(os.environ.get("SYLBUS_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data folder is absent; point SYLBUS_TEST_DATA at it")
    return folder


@pytest.fixture
def redis_stack(tmp_path):
    """A private Redis, and no services until the test starts them."""
    with Stack(tmp_path) as stack:
        yield stack


def pytest_make_parametrize_id(val, argname):
    """Keeps content out of test names: gzip's holds the time, and workers must agree on names."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60):
        return argname
    return None
