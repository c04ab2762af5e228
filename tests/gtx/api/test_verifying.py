import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest
from msgspec.structs import replace

import gtx
from gtx.etl import checksums
from gtx.etl.errors import StoreError
from gtx.etl.store import Store
from gtx.etl.store.coverage import address_coverage
from gtx.etl.store.manifest import BLOCKS
from tests.etl.sources.node.conftest import chain as chain
from tests.etl.sources.node.proxy import proxy
from tests.etl.sources.node.recorded import node_rows, stored_rows
from tests.support import run_gtx


@pytest.fixture
def three_parts(store, chain):
    for blocks in ("1:11", "11:21", "21:31"):
        gtx.fetch(blocks=blocks, rpc=chain.url, store=store)
    return store.manifest().parts


def cut_short(path):
    path.write_bytes(path.read_bytes()[:100])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        (lambda path: path.unlink(), "missing"),
        (cut_short, "has 100 bytes"),
        (flip_a_bit, "content has changed"),
    ],
    ids=["missing", "cut short", "changed"],
)
def test_a_damaged_file_is_named_dropped_and_refilled(store, chain, three_parts, harm, problem):
    path = three_parts[1].path("transactions")
    harm(store.root / path)
    done = run_gtx(store.root, "verify", ok=False)
    assert path in done.stdout
    assert problem in done.stdout
    assert "gtx verify --mend" in done.stderr
    assert "gtx fetch --blocks 11:21" in done.stderr
    assert gtx.verify(mend=True, store=store).mended
    with proxy(chain.url) as node:
        gtx.fetch(blocks="1:31", rpc=node.url, store=store)
    assert node.blocks_asked_for() == set(range(11, 21))
    assert stored_rows(store) == node_rows(chain, range(1, 31))
    assert not gtx.verify(store=store).problems


def test_a_sound_store(store, three_parts):
    before = store.manifest()
    found = json.loads(run_gtx(store.root, "verify", "--json", "--mend").stdout)
    assert (found["sound"], found["files"], found["mended"]) == (True, 9, False)
    assert store.manifest() == before


def problems(store):
    return {each.problem for each in gtx.verify(store=store).problems}


def test_a_manifest_that_disagrees_with_its_files(store, three_parts):
    with store.edit() as edit:
        first, _, third = edit.manifest.parts
        first.files["transactions"] = replace(first.files["transactions"], rows=11)
        third.runs[0] = replace(third.runs[0], parent_hash="ab" * 32)
    assert problems(store) == {"it has 10 rows, not 11", "block 21 does not link to block 20"}


def test_parts_that_are_wrong_in_themselves(store, three_parts):
    def rewrite(part, table, change):
        tables = {name: store.load(part, name) for name in part.files}
        return store.stage(BLOCKS, "node", part.blocks, tables | {table: change(tables[table])})

    first, second, third = three_parts
    with store.edit() as edit:
        edit.add(rewrite(first, "blocks", lambda rows: rows.set_column(2, "parent_hash", rows["block_hash"])))
        edit.add(rewrite(second, "transactions", lambda rows: rows.slice(1)))
        edit.add(rewrite(third, "logs", lambda rows: rows))
        edit.remove([first, second])
    assert problems(store) == {
        "block 2 does not link to block 1",
        "block 11: the block used gas but lists no transactions, as on a pruned node",
        "block 21 is stored twice",
    }


def test_a_stored_block_that_contradicts_itself_is_dropped_alone(store, chain, three_parts):
    part = three_parts[1]
    tables = {name: store.load(part, name) for name in part.files}
    tables["transactions"] = pa.concat_tables([tables["transactions"], tables["transactions"][4:5]])
    with store.edit() as edit:
        edit.add_blocks(store.stage(BLOCKS, "node", part.blocks, tables))
    found = gtx.verify(mend=True, store=store)
    assert [each.problem.partition(":")[0] for each in found.problems] == ["block 15"]
    assert "gtx fetch --blocks 15`" in found.refill[0]
    assert gtx.fetch(blocks="1:31", rpc=chain.url, store=store).new_blocks == 1
    assert stored_rows(store) == node_rows(chain, range(1, 31))


def test_decay_that_leaves_a_files_times_alone_is_found_and_stops_readers(store, three_parts, monkeypatch):
    monkeypatch.setattr(checksums, "_stamp", lambda path, checksum: checksum.encode())
    store.load(three_parts[0], "blocks")
    flip_a_bit(store.root / three_parts[0].path("blocks"))
    assert store.intact_paths(three_parts[:1], "blocks")
    assert problems(store) == {"its content has changed"}
    with pytest.raises(StoreError, match="is damaged"):
        store.load(three_parts[0], "blocks")


def test_real_blocks_are_sound(mainnet_store):
    assert not problems(mainnet_store)


def test_stray_files_are_harmless_and_never_deleted(store, three_parts):
    shutil.copy(store.root / three_parts[0].path("logs"), store.root / "data/logs/mine.parquet")
    found = gtx.verify(store=store)
    assert (found.sound, found.stray_files) == (True, ["data/logs/mine.parquet"])
    gtx.verify(mend=True, store=store)
    assert (store.root / "stray/logs/mine.parquet").exists()
    assert not gtx.verify(store=store).stray_files


@pytest.mark.parametrize("table", ["histories", "coverage"])
def test_damaged_histories_cost_their_coverage(store, chain, table):
    def whole():
        with store.read() as reader:
            return {address for address, each in address_coverage(reader).items() if each.complete}

    account = chain.accounts[0]
    gtx.fetch(addresses=[account], blocks="1:21", rpc=chain.url, store=store)
    gtx.fetch(addresses=[account], blocks="1:41", rpc=chain.url, store=store)
    assert whole() == {account}
    parts = store.manifest().parts_with(table)
    for part in parts[:1] if table == "histories" else parts:
        flip_a_bit(store.root / part.path(table))
    assert "--addresses" in gtx.verify(mend=True, store=store).refill[0]
    assert not whole()
    gtx.fetch(addresses=[account], blocks="1:41", rpc=chain.url, store=store)
    assert whole() == {account}
    assert gtx.connect(store=store).sql("SELECT count(*), sum(value_wei) FROM transactions").fetchall() == [
        (40, 820)
    ]


def test_without_a_manifest_nothing_is_touched(store, three_parts, tmp_path):
    store.manifest_path.unlink()
    with pytest.raises(StoreError, match=r"manifest\.json is missing"):
        gtx.verify(mend=True, store=store)
    assert len(list(store.root.glob("data/*/*"))) == 9
    with pytest.raises(StoreError, match="no store"):
        gtx.verify(store=tmp_path / "elsewhere")


@pytest.fixture
def trained(trained_store, tmp_path):
    return Store(shutil.copytree(trained_store.root, tmp_path / "copy"))


@pytest.mark.parametrize(
    ("pattern", "harm", "remedy"),
    [
        ("features/*.parquet", flip_a_bit, "gtx features build"),
        ("features/*.parquet", lambda path: path.unlink(), "gtx features build"),
        ("features/*.json", cut_short, "gtx features build"),
        ("models/*.safetensors", flip_a_bit, "gtx cascade train"),
        ("scores/*.parquet", flip_a_bit, "gtx cascade score"),
    ],
    ids=["snapshot", "no snapshot", "record", "model", "scores"],
)
def test_a_damaged_result_is_named_and_set_aside(trained, pattern, harm, remedy):
    (path,) = trained.root.glob(pattern)
    harm(path)
    found = gtx.verify(store=trained)
    assert not found.sound and remedy in found.refill[0]
    assert [trained.root / each.path for each in found.problems] == [path]

    assert gtx.verify(mend=True, store=trained).mended
    assert list(trained.root.glob("stray/*/*")) and not gtx.verify(store=trained).problems
    assert gtx.build_features(store=trained).snapshot.read().height
    assert gtx.status(store=trained).next_steps


def test_a_damaged_evaluation_leaves_the_snapshot_and_model(trained):
    snapshot = gtx.build_features(set="paper", store=trained).snapshot
    (trained.root / "models/evaluation.json").write_text("{")
    found = gtx.verify(mend=True, store=trained)
    assert found.refill == ["run `gtx cascade evaluate`"]
    assert snapshot.path.exists() and gtx.status(store=trained).model


def test_checking_a_model_loads_no_training_library(trained_store):
    code = "import gtx, sys; assert gtx.verify(store=sys.argv[1]).sound; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code, trained_store.root], text=True).split())
    assert "gtx.cascade.model" in loaded and not {"torch", "sklearn"} & loaded


def test_a_fetch_does_not_call_a_deleted_file_stored(store, chain, three_parts):
    (store.root / three_parts[1].path("logs")).unlink()
    said = run_gtx(store.root, "fetch", "--blocks", "1:31", "--rpc", chain.url, ok=False).stderr
    assert three_parts[1].path("logs") in said
    assert said.endswith(
        f"`gtx verify --mend` and fetch again.\nTo each gtx command, add: --store {store.root}\n"
    )


def test_a_damaged_record_of_a_watch_is_set_aside(store, three_parts):
    (store.root / "watch.json").write_text("{")
    assert [each.path for each in gtx.verify(mend=True, store=store).problems] == ["watch.json"]
    assert not gtx.verify(store=store).problems
