"""The archive's rows are compared with the recorded replies of a node, read from their JSON."""

import json
import signal
import threading

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, SourceError, StoreError
from gtx.etl.sources.archive import download, pieces
from gtx.etl.sources.block_fetch import MissingBlocks
from tests.etl.sources.node.proxy import proxy
from tests.etl.sources.node.recorded import recorded_rows, stored_rows
from tests.support import replay, run_gtx
from tests.support.processes import running_gtx
from tests.support.servers import closed_port

PAIR, CHUNK = "22431083,22431084", 22431000
RUN = "17686110:17686133"
TRACED = 12914944


def fetch(archive, store, blocks=PAIR, **options):
    return gtx.fetch(blocks=blocks, archive_url=archive.url, store=store, **options)


def assert_holds(store, *numbers):
    """Just these blocks, as a node gives them. A parent's hash is known only if the archive has it."""
    found = stored_rows(store)
    expected = {
        table: [row for row in rows if row["block_number"] in numbers]
        for table, rows in recorded_rows().items()
    }
    unknown = {row["block_number"] for row in found["blocks"] if row["parent_hash"] is None}
    assert unknown <= {TRACED, 17686110, 17686164, 17686312, 22431083}
    expected["blocks"] = [
        row | {"parent_hash": None} if row["block_number"] in unknown else row for row in expected["blocks"]
    ]
    assert found == expected


def replace(rows, name, values):
    return rows.set_column(rows.column_names.index(name), name, values)


def in_second_block():
    return pc.field("block_number") == 22431084


@pytest.mark.slow
def test_its_rows_are_a_nodes_despite_faults(store, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 2_000_000)
    monkeypatch.setattr(download, "_REQUEST_BYTES", 200_000)
    numbers = [TRACED, *range(17686110, 17686133), 17686164, 17686312, 22431083, 22431084]
    with replay("replay_archive.py", "archive", "--fault-every", 4) as url:
        assert gtx.fetch(blocks=numbers, archive_url=url, store=store).new_blocks == 28
    assert_holds(store, *numbers)
    assert store.manifest().finalized == 22431084 and not gtx.verify(store=store).problems


def test_a_rerun_asks_for_nothing(archive, store):
    fetch(archive, store)
    archive.sent.clear()
    assert fetch(archive, store).already_stored == 2
    assert not archive.sent


def test_a_server_that_ignores_ranges_sends_each_file_once(archive, store, monkeypatch):
    monkeypatch.setattr(download, "_TAIL_BYTES", 1000)
    archive.ignores_ranges = True
    fetch(archive, store)
    assert len(archive.sent) == 3
    assert_holds(store, 22431083, 22431084)


def test_only_the_wanted_row_groups_and_columns_are_downloaded(archive, store, monkeypatch):
    monkeypatch.setattr(download, "_TAIL_BYTES", 1000)
    monkeypatch.setattr(download, "_GAP_BYTES", 100)

    def with_bulk(rows):
        return rows.append_column("bulk", pa.array([f"{row:01000}" for row in range(len(rows))]))

    archive.change("logs", 17686000, with_bulk, row_group_size=2000, compression="none")
    fetch(archive, store, 17686110)
    assert archive.bytes_sent("logs") < archive.path("logs", 17686000).stat().st_size / 20
    assert_holds(store, 17686110)


def test_duplicates_older_types_and_another_order_give_the_same_rows(archive, store):
    def older(rows):
        prices = [int.from_bytes(each, "little") for each in rows["gas_price"].to_pylist()]
        values = [str(int.from_bytes(each, "little")) for each in rows["value"].to_pylist()]
        rows = replace(replace(rows, "gas_price", pa.array(prices, pa.uint64())), "value", pa.array(values))
        rows = replace(rows, "success", rows["success"].cast(pa.uint8()))
        rows = replace(rows, "input", rows["input"].cast(pa.binary()))
        return replace(rows, "block_number", rows["block_number"].cast(pa.uint32()))

    def with_stale_copies(rows):
        stale = replace(rows, "updated_date_time", pa.array([0] * len(rows), rows["updated_date_time"].type))
        name = "gas_used" if "gas_used" in rows.column_names else "internal_index"
        stale = replace(stale, name, pa.array([7] * len(rows), rows[name].type))
        doubled = pa.concat_tables([each.cast(rows.schema) for each in (stale, rows, rows, stale)])
        return doubled.take(list(reversed(range(len(doubled)))))

    archive.change("transaction", CHUNK, older)
    for table in ("block", "transaction", "logs"):
        archive.change(table, CHUNK, with_stale_copies, row_group_size=100)
    fetch(archive, store)
    assert_holds(store, 22431083, 22431084)


def test_what_old_blocks_do_not_have_is_null(archive, store):
    for table in ("block", "transaction", "logs"):
        archive.path(table, 12914000).rename(archive.path(table, 4369000))
        archive.change(
            table, 4369000, lambda rows: replace(rows, "block_number", pa.array([4369999] * len(rows)))
        )
    archive.change("block", 4369000, lambda rows: rows.drop_columns("gas_limit"))
    fetch(archive, store, 4369999)
    assert gtx.query("SELECT gas_limit, base_fee_wei FROM blocks", store=store).rows() == [(None, None)]
    assert gtx.query("SELECT count(success) FROM transactions", store=store).item() == 0


@pytest.mark.parametrize(
    ("table", "lost", "reason"),
    [
        ("block", in_second_block(), "does not have it"),
        ("transaction", in_second_block(), "lists no transactions"),
        ("transaction", in_second_block() & (pc.field("transaction_index") == 3), "gas used is not the sum"),
        ("logs", in_second_block(), "no logs"),
        ("logs", in_second_block() & (pc.field("log_index") == 3), "lack logs"),
        ("logs", in_second_block() & (pc.field("transaction_index") > 1), "no logs"),
    ],
    ids=["header", "transactions", "a transaction", "logs", "a log", "the last logs"],
)
def test_a_block_that_lacks_rows_is_reported_and_a_node_supplies_it(
    archive, store, node_url, table, lost, reason
):
    archive.change(table, CHUNK, lambda rows: rows.filter(~lost))
    with pytest.raises(MissingBlocks, match=f"Block 22431084 from .*{reason}"):
        fetch(archive, store)
    assert_holds(store, 22431083)
    with proxy(node_url) as node:
        fetch(archive, store, f"{PAIR},12914944", rpc=node.url)
        assert node.blocks_asked_for() - {22431083} == {22431084}
    assert_holds(store, TRACED, 22431083, 22431084)


def scramble(path):
    content = path.read_bytes()
    path.write_bytes(content[:100] + bytes(20_000) + content[20_100:])


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda path: path.unlink(), "has no logs file"),
        (lambda path: path.write_text("<html>Not found</html>"), "not a whole Parquet file"),
        (scramble, "cannot be read"),
    ],
    ids=["absent", "a page", "scrambled"],
)
def test_a_bad_file_fails_its_chunk_alone(archive, store, harm, reason):
    harm(archive.path("logs", CHUNK))
    with pytest.raises(MissingBlocks, match=f"22431083–22431084 from .*{reason}"):
        fetch(archive, store, f"{TRACED},{PAIR}")
    assert_holds(store, TRACED)


def test_a_file_that_changes_during_its_download_is_not_pieced_together(archive, store, monkeypatch):
    monkeypatch.setattr(download, "_TAIL_BYTES", 10_000)

    def rewrite(path):
        if "logs" in path and archive.bytes_sent("logs") == 10_000:
            archive.change("logs", CHUNK, lambda rows: rows)

    archive.interfere = rewrite
    with pytest.raises(MissingBlocks, match="changed during its download"):
        fetch(archive, store)


def test_an_archive_that_is_down_is_named_and_a_node_does_without_it(store, node_url):
    with closed_port() as nobody:
        url = f"http://user:SECRET@{nobody}/xatu"
        with pytest.raises(SourceError, match=f"No full answer from http://{nobody} .*--rpc") as raised:
            gtx.fetch(blocks=PAIR, archive_url=url, store=store)
        assert "SECRET" not in str(raised.value) and not store.root.exists()
        assert gtx.fetch(blocks=PAIR, archive_url=url, rpc=node_url, store=store).new_blocks == 2


def test_other_chains_are_refused(archive, store):
    with pytest.raises(InputError, match=r"does not hold base.*--rpc"):
        fetch(archive, store, chain="base")
    fetch(archive, store)
    with pytest.raises(StoreError, match="holds ethereum"):
        fetch(archive, store, chain=11155111)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_it_settles_blocks_that_a_node_gave_before_they_were_final(archive, store, node_url, is_replaced):
    gtx.fetch(blocks=22431083, rpc=node_url, store=store)
    with store.edit() as edit:
        edit.manifest.finalized = 0
    if is_replaced:
        archive.change(
            "block", CHUNK, lambda rows: replace(rows, "block_hash", rows["block_hash"].take([1, 0]))
        )
    fetched = fetch(archive, store)
    assert (list(fetched.withdrawn), fetched.new_blocks) == (([22431083], 2) if is_replaced else ([], 1))
    assert store.manifest().finalized == 22431084


@pytest.mark.slow
def test_a_rerun_after_a_kill_fetches_only_the_rest(archive, store):
    released = threading.Event()
    archive.interfere = lambda path: "17686000" in path and not released.wait() and None
    arguments = ("fetch", "--blocks", f"{PAIR},17686110", "--archive-url", archive.url)
    with running_gtx(store.root, *arguments) as fetching:
        try:
            fetching.wait_until(lambda: store.manifest().covered())
            fetching.send_signal(signal.SIGKILL)
            fetching.wait()
        finally:
            released.set()
    archive.sent.clear()
    assert fetch(archive, store, f"{PAIR},17686110").new_blocks == 1
    assert all("17686000" in path for path, _ in archive.sent)
    assert_holds(store, 17686110, 22431083, 22431084)


@pytest.mark.slow
def test_it_is_the_default_without_a_node_and_is_credited(archive, store):
    done = run_gtx(store.root, "fetch", "--blocks", PAIR, "--json", env={"GTX_ARCHIVE_URL": archive.url})
    assert "No node is set" in done.stderr and "ethPandaOps" in done.stderr and "CC BY 4.0" in done.stderr
    assert json.loads(done.stdout)["new_blocks"] == 2


def test_a_dry_run_gives_the_size_and_stores_nothing(archive, store):
    plan = fetch(archive, store, RUN, dry_run=True)
    assert not store.root.exists() and plan.estimated_seconds > 0
    archive.sent.clear()
    fetched = fetch(archive, store, RUN)
    assert plan.estimated_download_bytes == pytest.approx(archive.bytes_sent(), rel=0.02)
    assert plan.estimated_transactions == pytest.approx(fetched.new_transactions, rel=0.1)
    assert plan.estimated_bytes == pytest.approx(fetched.new_bytes, rel=0.25)


class TestFromGenesis:
    """Empty blocks 0 to 40,499, 12 seconds apart. The logs of the last chunk are not published yet."""

    @pytest.fixture(autouse=True)
    def chain(self, archive):
        header = pq.read_table(archive.path("block", CHUNK)).take([0] * 1000)
        for table in ("transaction", "logs"):
            archive.change(table, CHUNK, lambda rows: rows[:0])
        for chunk in range(0, 41_000, 1000):
            numbers = range(chunk, chunk + 1000)
            rows = replace(header, "block_number", pa.array(numbers))
            rows = replace(rows, "block_hash", pa.array([f"0x{number:064x}" for number in numbers]))
            rows = replace(rows, "block_date_time", pa.array([1_700_006_400 + 12 * n for n in numbers]))
            pq.write_table(replace(rows, "gas_used", pa.array([0] * 1000)), archive.path("block", chunk))
            for table in ("transaction", "logs")[: 1 if chunk == 40_000 else 2]:
                archive.path(table, chunk).symlink_to(archive.path(table, CHUNK))
        archive.path("block", CHUNK).unlink()

    def test_last_ends_at_the_newest_block_that_all_tables_have(self, archive, store):
        assert fetch(archive, store, None, last="1h", dry_run=True).blocks == BlockSet.between(39_700, 39_999)
        assert len(archive.sent) < 30

    def test_times_become_blocks_and_parents_cross_chunks(self, archive, store):
        fetched = fetch(archive, store, None, from_="2023-11-15 03:20", to="2023-11-15 03:21")
        assert fetched.blocks == BlockSet.between(1000, 1004)
        parents = gtx.query("SELECT parent_hash FROM blocks ORDER BY block_number", store=store).to_series()
        assert parents.to_list() == [f"0x{number:064x}" for number in range(999, 1004)]

    def test_a_range_far_past_the_end_is_not_asked_for(self, archive, store):
        with pytest.raises(MissingBlocks, match=r"newest block that .* has is 39999"):
            fetch(archive, store, "39990:9000000")
        assert len(store.manifest().covered()) == 10 and len(archive.sent) < 40
