"""A table needs only its declaration."""

import gzip
import json
import subprocess
import sys

import pytest

import gtx

WITH_WITHDRAWALS = """
import sys
import gtx
from gtx.etl.datasets import COLUMNS, DATASETS, Column, Dataset, Type

DATASETS["withdrawals"] = Dataset(
    name="withdrawals",
    kind="blocks",
    key=("block_number", "address"),
    columns={
        "block_number": Column(Type.BIGINT, node="block.number", required=True),
        "validator_index": Column(Type.BIGINT, node="block.withdrawals.validatorIndex"),
        "address": Column(Type.ADDRESS, node="block.withdrawals.address"),
    },
)
COLUMNS["withdrawals"] = DATASETS["withdrawals"].sql_types
store, url, blocks = sys.argv[1:]
assert gtx.fetch(blocks=blocks, rpc=url, store=store).new_blocks == 2
assert gtx.fetch(blocks=blocks, rpc=url, store=store).new_blocks == 0
assert gtx.verify(store=store).sound
"""


@pytest.mark.slow
def test_a_new_table_is_fetched_for_blocks_that_were_stored_without_it(store, shared, node_url):
    blocks = "47219,22431084"  # the first is older than withdrawals
    gtx.fetch(blocks=blocks, rpc=node_url, store=store)
    subprocess.run([sys.executable, "-c", WITH_WITHDRAWALS, store.root, node_url, blocks], check=True)
    recorded = json.loads(gzip.decompress((shared / "data/blocks/ethereum/22431084.json.gz").read_bytes()))
    [part] = store.manifest().parts
    stored = store.load(part, "withdrawals").to_pylist()
    assert len(stored) == 16
    assert [(row["validator_index"], f"0x{row['address'].hex()}") for row in stored] == [
        (int(each["validatorIndex"], 16), each["address"]) for each in recorded["block"]["withdrawals"]
    ]


def test_opening_a_store_imports_neither_arrow_nor_numpy():
    script = "import sys, gtx.etl.store; assert not {'pyarrow', 'numpy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
