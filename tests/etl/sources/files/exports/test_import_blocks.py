import json
import random
import shutil

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from web3.utils import get_create_address

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets.transactions import created_address
from gtx.etl.sources.files.exports import spool
from gtx.etl.sources.files.tables import text
from tests.etl.sources.files.exports.exported import BLOCKS, FIRST, LAST, rows_of, write_csv
from tests.support import run_gtx
from tests.support.chain import add_blocks

pytestmark = pytest.mark.slow

BLOCK = pl.col("block_number").cast(pl.Int64)


@pytest.fixture
def copy_of(exports, tmp_path):
    return lambda name: shutil.copytree(exports / name, tmp_path / name)


def change(folder, table, how):
    for path in folder.glob(f"*{table}*"):
        if path.suffix == ".csv":
            how(pl.read_csv(path, infer_schema=False)).write_csv(path)
        else:
            how(pl.read_parquet(path)).write_parquet(path)


def without_last(block, position):
    place = pl.col(position).cast(pl.Int64)
    return lambda rows: rows.remove((block == BLOCK) & (place == place.max().over(BLOCK)))


def test_importing_twice_doubles_nothing(exports, store):
    first = json.loads(run_gtx(store.root, "import", exports / "cryo", "--json").stdout)
    manifest = store.manifest()
    again = run_gtx(store.root, "import", exports / "cryo", exports / "etl-csv")

    assert first["new_transactions"] == manifest.rows("transactions") > 0
    assert "6 blocks" in again.stdout and "0 new transactions" in again.stdout
    assert store.manifest() == manifest
    assert (manifest.finalized, manifest.chain_id) == (LAST, 1)


def test_overlapping_shuffled_exports_in_small_pieces(copy_of, exports, store, mainnet_store, monkeypatch):
    folder = copy_of("etl-csv")
    for table in ("transactions", "receipts", "logs"):
        change(folder, table, lambda rows: rows[random.Random(0).sample(range(rows.height), rows.height)])
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 200_000)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 1_000_000)

    gtx.import_files([exports / "cryo", folder], store=store)

    assert len(store.manifest().parts) > 1
    for view in ("blocks", "transactions", "logs"):
        assert rows_of(store, view) == rows_of(mainnet_store, view)


def test_a_nodes_rows_win(copy_of, store, node_url):
    folder = copy_of("cryo")
    change(folder, "transactions", lambda rows: rows.with_columns(nonce=999))
    gtx.fetch(blocks=FIRST, rpc=node_url, store=store)
    before = rows_of(store, "transactions")

    assert gtx.import_files(folder, store=store).new_blocks == 5
    assert rows_of(store, "transactions", blocks=BlockSet.of([FIRST])) == before
    assert set(rows_of(store, "transactions", "nonce", BlockSet.of([LAST]))) == {(999,)}


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("cryo", "transactions", "gas used is not the sum"),
        ("etl-csv", "transactions", "counts other transactions"),
        ("etl-csv", "receipts", "export_receipts_and_logs"),
    ],
)
def test_a_block_that_lacks_a_row_is_left_out(name, table, cause, copy_of, store):
    folder = copy_of(name)
    change(folder, table, without_last(FIRST + 1, "transaction_index"))

    with pytest.raises(gtx.GtxError, match=f"{cause}.*gtx fetch --blocks {FIRST + 1}`"):
        gtx.import_files(folder, store=store)

    assert store.manifest().covered() == BLOCKS - BlockSet.of([FIRST + 1])


def test_transactions_alone_are_not_taken_for_complete_blocks(exports, store):
    with pytest.raises(gtx.GtxError, match="Export `blocks` too"):
        gtx.import_files((exports / "cryo").glob("*transactions*"), store=store)
    assert not store.root.exists()


@pytest.mark.parametrize("later", ["import", "fetch"])
def test_logs_can_follow(later, exports, store, node_url, mainnet_store, caplog):
    imported = gtx.import_files((exports / "cryo").glob("*__[bt]*"), store=store)
    assert imported.blocks_without_logs == store.manifest().covered() == BLOCKS
    assert f"gtx fetch --blocks {FIRST}:{LAST + 1}" in caplog.text

    if later == "import":
        assert gtx.import_files(exports / "cryo", store=store).new_transactions == 0
    else:
        gtx.fetch(blocks=BLOCKS, rpc=node_url, store=store)
    for view in ("transactions", "logs"):
        assert rows_of(store, view) == rows_of(mainnet_store, view)


@pytest.mark.parametrize("name", ["cryo", "etl-csv"])
def test_filtered_logs_do_not_count_even_where_they_have_no_gap(name, copy_of, store):
    folder = copy_of(name)
    index = pl.col("log_index").cast(pl.Int64)
    change(folder, "logs", lambda rows: rows.filter(index < 20, (index != 5) | (BLOCK % 3 == 0)))

    assert gtx.import_files(folder, store=store).blocks_without_logs == BLOCKS
    assert store.manifest().rows("logs") == 0


@pytest.mark.parametrize("name", ["cryo-csv", "etl-csv"])
def test_a_logs_file_that_stops_inside_a_block(name, copy_of, store):
    folder = copy_of(name)
    is_early = (BLOCK < LAST - 1) | ((BLOCK == LAST - 1) & (pl.col("log_index").cast(pl.Int64) < 30))
    change(folder, "logs", lambda rows: rows.filter(is_early).sort(BLOCK))

    assert gtx.import_files(folder, store=store).blocks_without_logs == BlockSet.between(LAST - 1, LAST)


def test_unfinalized_blocks_are_not_vouched_for(exports, store):
    add_blocks(store, [FIRST - 10])
    gtx.import_files(exports / "cryo", store=store)
    assert store.manifest().finalized == FIRST - 11


def test_only_the_blocks_asked_for(exports, store):
    run_gtx(store.root, "import", exports / "cryo", "-b", f"{FIRST}:+2", "-b", f"{LAST}:+9")
    assert store.manifest().covered("logs") == BlockSet.of([FIRST, FIRST + 1, LAST])


@pytest.mark.parametrize(
    "renumber",
    [
        lambda index: index - index.min().over(BLOCK, "transaction_index"),
        lambda index: index + 4_294_000_000,
    ],
    ids=["restarting", "huge"],
)
def test_log_indexes_that_position_settles(renumber, copy_of, store, mainnet_store):
    index = renumber(pl.col("log_index").cast(pl.Int64))
    change(folder := copy_of("etl-csv"), "logs", lambda rows: rows.with_columns(index).reverse())
    gtx.import_files(folder, store=store)
    assert rows_of(store, "logs") == rows_of(mainnet_store, "logs")


def in_second_block(column, value):
    is_hit = (BLOCK == FIRST + 1) & (pl.col("transaction_index").cast(pl.Int64) == 1)
    return lambda rows: rows.with_columns(pl.when(is_hit).then(pl.lit(value)).otherwise(column).alias(column))


@pytest.mark.parametrize(
    ("table", "how", "contradiction"),
    [
        ("receipts", in_second_block("gas_used", "0"), "gas used is not the sum"),
        ("receipts", in_second_block("cumulative_gas_used", "1"), "not the step in its cumulative gas"),
        ("receipts", in_second_block("effective_gas_price", "0"), "below the base fee"),
        ("receipts", in_second_block("status", "0"), "a failed transaction has logs"),
        ("logs", lambda rows: pl.concat([rows, in_second_block("data", "0x00")(rows)]), "the same index"),
        ("transactions", lambda rows: pl.concat([rows, in_second_block("value", "7")(rows)]), "counts other"),
    ],
)
def test_a_block_that_contradicts_itself_is_left_out(table, how, contradiction, copy_of, store):
    change(folder := copy_of("etl-csv"), table, how)
    with pytest.raises(gtx.GtxError, match=f"Blocks {FIRST + 1} are left out: .*{contradiction}"):
        gtx.import_files(folder, store=store)
    assert store.manifest().covered("logs") == store.manifest().covered() == BLOCKS - BlockSet.of([FIRST + 1])


def test_a_busy_block_with_no_logs_at_all_lacks_them(copy_of, store):
    change(
        folder := copy_of("cryo"), "logs", lambda rows: rows.filter((BLOCK > FIRST + 2) & (BLOCK != LAST - 1))
    )
    lacking = BlockSet.of([FIRST, FIRST + 1, FIRST + 2, LAST - 1])
    assert gtx.import_files(folder, store=store).blocks_without_logs == lacking


def test_a_headers_bloom_shows_a_dropped_last_log(copy_of, store):
    is_lost = (BLOCK == FIRST + 1) & (pl.col("transaction_index").cast(pl.Int64) > 100)
    change(folder := copy_of("etl-csv"), "logs", lambda rows: rows.remove(is_lost))
    assert gtx.import_files(folder, store=store).blocks_without_logs == BlockSet.of([FIRST + 1])


@pytest.mark.parametrize(
    ("case", "rows"), [("cryo-log-index-restarts", [3, 11, 25]), ("cryo-after-glamsterdam", [2, 4, 16])]
)
def test_the_cases(case, rows, shared, store):
    gtx.import_files(shared / "cases" / case, store=store)
    assert [store.manifest().rows(table) for table in ("blocks", "transactions", "logs")] == rows
    if "restarts" in case:
        gtx.label(store=store)
        assert gtx.query("SELECT block_number FROM sandwiches", store=store).rows() == [(21000001,)]


def test_after_glamsterdam_the_logs_show_a_missing_transaction(shared, tmp_path, store):
    folder = shutil.copytree(
        shared / "cases/cryo-after-glamsterdam", tmp_path / "cryo", copy_function=shutil.copyfile
    )
    change(folder, "transactions", without_last(27000000, "transaction_index"))
    with pytest.raises(gtx.GtxError, match=r"27000000 are left out: .* belongs to none of its transactions"):
        gtx.import_files(folder, store=store)


def test_zksyncs_empty_block_with_a_bloom_and_a_system_log(tmp_path, store):
    block = {"number": 7, "hash": "0x" + "07" * 32, "timestamp": 1_700_000_000, "gas_used": 0}
    write_csv(tmp_path / "blocks.csv", [block | {"transaction_count": 0, "logs_bloom": "0x" + "01" * 256}])
    log = {"block_number": 7, "transaction_index": 0, "log_index": 0, "address": "0x" + "00" * 18 + "800a"}
    write_csv(tmp_path / "logs.csv", [log | {"topics": "0x" + "dd" * 32, "data": "0x"}])

    gtx.import_files(tmp_path, chain=324, store=store)

    assert store.manifest().covered("logs") == BlockSet.of([7])


@pytest.mark.parametrize(
    ("name", "table", "how", "message"),
    [
        ("etl-csv", "transactions", pl.lit("1.2E+18").alias("value"), r"line 2: '1.2E\+18' .* been rounded"),
        ("etl-csv", "transactions", pl.col("input").str.head(-1), "line 2: .* not hexadecimal"),
        ("etl-csv", "receipts", pl.lit("0x" + "ab" * 32).alias("block_hash"), "two hashes for blocks"),
        ("etl-csv", "blocks", pl.col("timestamp") + "000", "no time in seconds"),
        ("cryo", "logs", pl.lit(10).alias("chain_id"), "several chains: ethereum, optimism"),
        ("cryo", "transactions", pl.col("to_address").bin.head(19), "row 1: .* not 20 bytes"),
    ],
)
def test_a_bad_cell_stops_the_import_before_anything_is_stored(name, table, how, message, copy_of, store):
    change(folder := copy_of(name), table, lambda rows: rows.with_columns(how))
    with pytest.raises(gtx.GtxError, match=message):
        gtx.import_files(folder, store=store)
    assert not store.root.exists()


def test_cryos_other_forms_of_an_amount(copy_of, store, mainnet_store):
    change(folder := copy_of("cryo"), "transactions", lambda rows: rows.drop("value_string"))
    gtx.import_files(folder, store=store)
    assert rows_of(store, "transactions") == rows_of(mainnet_store, "transactions")

    change(folder, "transactions", lambda rows: rows.drop("value_binary"))
    with pytest.raises(gtx.GtxError, match="--u256-types string"):
        gtx.import_files(folder, store=store)


@given(st.binary(min_size=20, max_size=20), st.integers(0, 2**63 - 1))
@example(bytes(20), 0)
@example(bytes(20), 127)
@example(bytes(20), 128)
def test_created_addresses_agree_with_web3(sender, nonce):
    assert (
        f"0x{created_address(sender, nonce).hex()}" == get_create_address(f"0x{sender.hex()}", nonce).lower()
    )


def test_ethereum_etls_own_samples(shared, store, mainnet_store):
    samples = shared / "data/exports/ethereum-etl"
    gtx.import_files(
        [samples / "export_blocks_job/block_with_logs", samples / "export_receipts_job"], store=store
    )
    old = BlockSet.of([483920])
    for view, columns in [("transactions", "* EXCLUDE (transaction_type)"), ("logs", "*")]:
        assert rows_of(store, view, columns, old) == rows_of(mainnet_store, view, columns, old) != []


def test_a_stream_in_one_file(shared, store, tmp_path):
    files = sorted((shared / "data/exports/ethereum-etl/stream").rglob("*.json"))
    lines = [line for file in files for line in file.read_text().splitlines()]
    kinds = [json.loads(line)["type"] for line in lines]
    other = json.dumps({"type": "token_transfer", "item_id": "x", "block_number": 1, "value": 2**200})
    (tmp_path / "stream.log").write_text("\n".join([other, *lines]))

    gtx.import_files(tmp_path / "stream.log", store=store)

    for kind in ("block", "transaction", "log"):
        assert store.manifest().rows(f"{kind}s") == kinds.count(kind)


def test_empty_blocks_need_only_their_headers(shared, store):
    gtx.import_files(shared / "data/exports/cryo", store=store)
    assert store.manifest().covered("logs") == BlockSet.between(1000, 1004)


def test_other_files(copy_of, store):
    folder = copy_of("cryo")
    (folder / "notes.csv").write_text("name,size\nrun,3\n")
    assert "notes.csv" in run_gtx(store.root, "import", folder).stderr
    assert "none of the layouts" in run_gtx(store.root, "import", folder / "notes.csv", ok=False).stderr
    assert "no file or folder" in run_gtx(store.root, "import", folder / "absent", ok=False).stderr

    cut = next(folder.glob("*logs*"))
    cut.write_bytes(cut.read_bytes()[:1000])
    assert "cut-off Parquet file" in run_gtx(store.root, "import", folder, ok=False).stderr
