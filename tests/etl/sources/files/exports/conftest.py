import pytest

from tests.etl.sources.files import peers
from tests.etl.sources.files.exports.exported import FIRST, LAST


@pytest.fixture(scope="session")
def exports(tmp_path_factory, node_url):
    """A folder for each way in which the real tools export the same recorded blocks."""
    root = tmp_path_factory.mktemp("exports")
    runs = {
        "cryo": {},
        "cryo-hex": {"hex": True},
        "cryo-csv": {"csv": True},
        "cryo-json": {"json": True},
        "cryo-all-columns": {"columns": ["all"]},
    }
    blocks = {"blocks": [f"{FIRST}:{LAST + 1}"], "chunk_size": 3}
    peers.cryo(node_url, [blocks | options | {"output_dir": root / name} for name, options in runs.items()])
    for ending in ("csv", "json"):
        peers.ethereum_etl(node_url, FIRST, LAST, root / f"etl-{ending}", ending)
    return root
