"""The archive's files, as people download them."""

import shutil

import polars as pl
import pyarrow.parquet as pq
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from tests.etl.sources.files.exports.exported import rows_of

pytestmark = pytest.mark.slow

PRAGUE = BlockSet.between(22431083, 22431084)


@pytest.fixture
def download(shared, tmp_path):
    def download(chunk, *tables):
        folder = shared / "data/archive/mainnet/databases/default"
        return [
            shutil.copyfile(
                folder / f"canonical_execution_{table}/1000/{chunk}.parquet",
                tmp_path / f"{chunk} ({n}).parquet",
            )
            for n, table in enumerate(tables)
        ]

    return download


def test_the_folders_give_a_nodes_rows(shared, store, mainnet_store):
    imported = gtx.import_files(shared / "data/archive", store=store)

    assert (len(imported.blocks), bool(imported.blocks_without_logs)) == (28, False)
    assert imported.new_transactions == store.manifest().rows("transactions")
    for blocks in (PRAGUE, BlockSet.between(17686110, 17686115)):
        for view, columns in [("blocks", "* EXCLUDE (parent_hash)"), ("transactions", "*"), ("logs", "*")]:
            assert (
                rows_of(store, view, columns, blocks) == rows_of(mainnet_store, view, columns, blocks) != []
            )
    assert store.manifest().covered("traced_transactions") == BlockSet.of([12914944])
    assert store.manifest().rows("inner_transfers") > 0

    manifest = store.manifest()
    assert gtx.import_files(shared / "data/archive", store=store).blocks == imported.blocks
    assert store.manifest() == manifest


def test_logs_can_follow(download, store):
    files = download(22431000, "block", "transaction", "logs")
    assert gtx.import_files(files[:2], store=store).blocks_without_logs == PRAGUE
    assert gtx.import_files(files, blocks=22431084, store=store).new_transactions == 0
    assert store.manifest().covered("logs") == BlockSet.of([22431084])


def test_a_chunk_without_its_headers(download, store):
    with pytest.raises(gtx.GtxError, match=r"no `block` file.*gtx fetch --blocks 22431083:22431085"):
        gtx.import_files(download(22431000, "transaction", "logs"), store=store)
    assert not store.root.exists()


def test_a_block_that_lacks_a_transaction(download, store):
    files = download(22431000, "block", "transaction", "logs")
    rows = pq.read_table(files[1])
    keep = pl.DataFrame(rows.select(["block_number", "transaction_index"])).select(
        (pl.col("block_number") != 22431083) | (pl.col("transaction_index") != 5)
    )
    pq.write_table(rows.filter(keep.to_series().to_arrow()), files[1])

    with pytest.raises(gtx.GtxError, match=r"Blocks 22431083 are left out: .*gas used is not the sum"):
        gtx.import_files(files, store=store)
    assert store.manifest().covered("logs") == BlockSet.of([22431084])


def test_the_files_name_their_chain(download, store):
    with pytest.raises(gtx.GtxError, match="several chains: ethereum, base"):
        gtx.import_files(download(22431000, "block", "transaction"), chain="base", store=store)
