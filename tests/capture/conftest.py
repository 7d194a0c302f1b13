import pytest

from tests.capture.rig import running


@pytest.fixture(scope="package")
def rig(tmp_path_factory):
    with running(tmp_path_factory.mktemp("capture")) as rig:
        yield rig
