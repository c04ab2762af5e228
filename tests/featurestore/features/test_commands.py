"""`gtx features` as users run it."""

import io
import json
import subprocess
import sys
from functools import partial

import polars as pl
import pytest

import gtx
from gtx.etl.checksums import checksum_list
from gtx.etl.errors import InputError, StoreError
from gtx.etl.store import Store
from tests.featurestore.features.chains import (
    ALICE,
    BOB,
    CAROL,
    DAVE,
    add_blocks,
)
from tests.support import run_gtx


@pytest.mark.slow
def test_build_list_show_export_correlate_and_remove(tmp_path, small_chain):
    store = Store(tmp_path / "it's a [store]")
    add_blocks(store, small_chain, 1, 100)

    def features(*arguments, **options):
        return run_gtx(store.root, "features", *arguments, **options)

    assert "Run `gtx features build`" in features("export", ok=False).stderr
    assert "of 3 senders over blocks 1–100" in features("build", "--memory-limit", "1GB").stdout
    name = json.loads(features("build", "--set", "paper", "--json").stdout)["snapshot"]["name"]
    assert name.startswith("paper_1_to_100_")

    listed = features("list").stdout
    assert listed.index(name) < listed.index("full_1_to_100_") < listed.index("gas per ether")
    shown = pl.read_csv(io.StringIO(features("show", ALICE.upper(), "--format", "csv").stdout))
    assert shown.filter(feature="max_value").select("value", "unit").row(0) == (1, "ether")
    features("export", "--output", tmp_path / "table.parquet")
    assert pl.read_parquet(tmp_path / "table.parquet")["address"].to_list() == [ALICE, BOB, CAROL]
    assert "constant" in features("correlate").stdout

    assert features("remove", "paper").stdout == f"Removed {name}.\n"
    assert not list(store.root.rglob(f"{name}*"))
    found = gtx.query(f"SELECT sent_share FROM features WHERE address = '0x{'A' * 40}'", store=store)
    assert found.item() == 3 / 4


def test_an_account_without_a_row_is_explained(small_store):
    gtx.build_features(store=small_store)
    lookup = gtx.open_features(store=small_store)
    assert (ALICE in lookup, DAVE in lookup, len(lookup)) == (True, False, 3)
    with pytest.raises(InputError, match="sent nothing in its blocks"):
        lookup.row(DAVE)
    with pytest.raises(InputError, match="not an address"):
        gtx.show_features("0x123", store=small_store)


def test_a_wrong_name_removes_nothing(small_store):
    for as_of in (50, 60):
        gtx.build_features(set="paper", as_of=as_of, store=small_store)
    for names, message in ((["paper"], "Several"), (["paper_1_to_50", "../manifest"], "no snapshot")):
        with pytest.raises(InputError, match=message):
            gtx.remove_features(*names, store=small_store)
    assert gtx.list_features(store=small_store).snapshots["as_of_block"].to_list() == [60, 50]


@pytest.mark.parametrize("ending", [".json", ".parquet"])
def test_a_snapshot_with_a_flipped_bit_is_never_read_and_can_be_built_again(small_store, ending):
    snapshot = gtx.build_features(store=small_store).snapshot
    rows, path = snapshot.read(), snapshot.path.with_suffix(ending)
    content = bytearray(path.read_bytes())
    content[content.index(b"600" if ending == ".json" else b"0xa")] ^= 1
    path.write_bytes(content)
    for read in (gtx.export_features, gtx.open_features, partial(gtx.query, "FROM features")):
        with pytest.raises(StoreError, match=f"is damaged.*gtx features remove {snapshot.name}"):
            read(store=small_store)
    if ending == ".json":
        gtx.remove_features(snapshot.name, store=small_store)
    assert gtx.build_features(store=small_store).snapshot.read().equals(rows)


def test_a_description_from_a_foreign_store_stays_text(small_store):
    record = gtx.build_features(store=small_store).snapshot.record_path
    checksum_list(record).unlink()
    record.write_text(record.read_text().replace("Mean gas used", r"x\nSELECT 1 AS taken_over; --"))
    assert gtx.connect(small_store).sql("SELECT count(avg_gas) FROM features").fetchall() == [(3,)]


def test_finding_a_snapshot_imports_no_heavy_library():
    heavy = {"duckdb", "polars", "pyarrow"}
    code = f"import sys, gtx.featurestore.snapshots.records; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
