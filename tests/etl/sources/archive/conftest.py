import pytest

from gtx.etl.sources.archive import client
from tests.etl.sources.archive.stand_in import serving


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def archive(shared, tmp_path):
    with serving(tmp_path / "archive") as archive:
        yield archive
