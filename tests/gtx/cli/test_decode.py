"""`gtx decode`: what it reads, how it names views, and what the store keeps."""

import json

import duckdb
import pytest

import gtx
from gtx.api.querying import describe_views, views_script
from gtx.featurestore.events.signature import parse_event
from tests.support import run_gtx

SYNC = "Sync(uint112 reserve0, uint112 reserve1)"
TRANSFER = "Transfer(address indexed from, address indexed to, uint256 value)"
WETH = "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"
ABI = [
    {"type": "function", "name": "swap", "inputs": []},
    {"type": "event", "name": "Ping", "anonymous": True, "inputs": []},
    {"type": "event", "name": "PairCreated", "inputs": [{"name": "", "type": "address", "indexed": True}]},
    {
        "type": "event",
        "name": "PairCreated",
        "inputs": [{"name": "legs", "type": "tuple[2][]", "components": [{"name": "a", "type": "uint8"}]}],
    },
]


@pytest.fixture
def clean(shared, store):
    """Three blocks with 25 logs, among them a sandwich's."""
    gtx.import_files(shared / "cases/cryo-log-index-restarts", store=store)
    return store


def count_logs(store, where):
    return gtx.query(f"SELECT count(*) FROM logs WHERE {where}", store=store).item()


@pytest.mark.slow
def test_the_command(clean):
    (decoded,) = json.loads(
        run_gtx(clean.root, "decode", TRANSFER, "--address", WETH.upper(), "--json").stdout
    )
    moved = count_logs(clean, f"address = '{WETH}' AND topic0 LIKE '0xddf252ad%'")
    assert (decoded["view"], decoded["rows"], decoded["skipped"]) == ("transfer", moved, 0) and moved

    query = "SELECT count(value) AS n FROM transfer"
    assert run_gtx(clean.root, "sql", query, "--format", "csv").stdout.split() == ["n", str(moved)]
    run_gtx(clean.root, "decode", "--remove", "transfer")
    assert "transfer does not exist" in run_gtx(clean.root, "sql", query, ok=False).stderr


@pytest.mark.slow
def test_a_view_shows_blocks_that_arrive_later_in_every_client(shared, store):
    assert gtx.decode(SYNC, store=store)[0].rows == 0
    gtx.import_files(shared / "cases/cryo-log-index-restarts", store=store)
    expected = [(count_logs(store, "topic0 LIKE '0x1c411e9a%'"),)]

    query = "SELECT count(reserve0) FROM sync"
    assert gtx.connect(store).sql(query).fetchall() == expected != [(0,)]
    assert duckdb.connect().execute(views_script(store=store)).sql(query).fetchall() == expected
    assert dict(describe_views(store=store).rows())["sync"] == f"One row per log of {SYNC}."


@pytest.mark.parametrize(
    "typed",
    [
        TRANSFER,
        "event Transfer(\n  address indexed from, // payer\n  address payable indexed to,\n  uint value\n);",
        "Transfer (index_topic_1 address from, index_topic_2 address to, uint256 value)",
    ],
    ids=["plain", "source", "etherscan"],
)
def test_ways_to_write_a_signature(typed):
    event = parse_event(typed)
    assert str(event) == TRANSFER
    assert event.topic.hex() == "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"


@pytest.mark.parametrize(
    "wrapped",
    [ABI, {"abi": ABI, "bytecode": "0x"}, {"status": "1", "result": json.dumps(ABI)}],
    ids=["list", "artifact", "getabi"],
)
def test_abi_files(wrapped, tmp_path, store, caplog):
    (path := tmp_path / "pair (1).json").write_text(json.dumps(wrapped))

    decoded = gtx.decode(str(path), name="V2", store=store)

    assert [(each.view, each.signature) for each in decoded] == [
        ("v2_pair_created", "PairCreated(address indexed)"),
        ("v2_pair_created_2", "PairCreated((uint8 a)[2][] legs)"),
    ]
    assert "Anonymous events" in caplog.text
    assert gtx.query("FROM v2_pair_created", store=store).columns[-1] == "arg0"


def test_an_abi_as_ethers_takes_it(store):
    (decoded,) = gtx.decode(["function sync()", f"event {SYNC}"], store=store)
    assert decoded.signature == SYNC


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("Transfer", {}, "neither a file nor a signature"),
        ("Transfer(address from", {}, "ends too soon"),
        ("Swap(IERC20 token)", {}, "'IERC20' is no type of the ABI"),
        ("Ping(uint7 a)", {}, "'uint7' is no type"),
        ("Ping(uint a) anonymous", {}, "no topic"),
        (f"Ping({', '.join(['uint indexed'] * 4)})", {}, "at most three"),
        ("Ping(uint a); DROP VIEW logs", {}, "';' follows"),
        (f"Ping({'(' * 4000})", {}, "nest up to 8"),
        (f"Ping(uint{'[]' * 9})", {}, "nest up to 8"),
        (f"Ping({'uint, ' * 2000}uint)", {}, "up to 10,000 characters"),
        ('{"status": "0", "result": "Contract source code not verified"}', {}, "holds no ABI"),
        ([{"type": "function"}], {}, "has 0 events"),
        ([{"type": "event", "name": "A", "inputs": [{"name": 'a" b', "type": "uint8"}]}], {}, "no name in"),
        (SYNC, {"name": 'x" AS SELECT 1; --'}, "cannot name a view"),
        (SYNC, {"name": "../sync"}, "cannot name a view"),
        (SYNC, {"name": "Logs"}, "view `logs` of its own"),
        ("Swaps(uint a)", {}, "view `swaps` of its own"),
        (SYNC, {"address": "0x12"}, "is not an address"),
    ],
)
def test_bad_input_stores_nothing(given, options, message, store):
    with pytest.raises(gtx.GtxError, match=message):
        gtx.decode(given, **options, store=store)
    assert not store.root.exists()


def test_a_signature_that_forgets_its_indexed_fields(clean):
    with pytest.raises(gtx.GtxError, match="Mark the indexed fields"):
        gtx.decode("Transfer(address,address,uint256)", store=clean)


def test_only_a_name_that_is_given_replaces_a_view(store):
    gtx.decode(SYNC, store=store)
    gtx.decode(SYNC, store=store)
    with pytest.raises(gtx.GtxError, match=r"already decodes Sync\(uint112"):
        gtx.decode("Sync(uint256 a)", store=store)
    gtx.decode("Sync(uint256 a)", name="sync", store=store)
    assert gtx.query("FROM sync", store=store).columns[-1] == "a"


@pytest.mark.parametrize("name", ["stored_logs", "to_hex_text", "order"])
def test_names_of_internal_views_and_of_sql_are_only_names(name, clean):
    (decoded,) = gtx.decode("Sync(uint112 block_number, uint112 BLOCK_NUMBER)", name=name, store=clean)

    rows = gtx.query(f'SELECT (SELECT count(address) FROM logs) AS logs, * FROM "{name}"', store=clean)

    assert (rows.height, rows["logs"][0]) == (decoded.rows, 25)
    assert rows.columns[-2:] == ["block_number_", "BLOCK_NUMBER__"]


def test_the_store_keeps_a_signature_and_runs_nothing_else(clean):
    gtx.decode(SYNC, store=clean)
    folder = clean.root / "events"
    assert json.loads((folder / "sync.json").read_text()) == {"signature": SYNC, "addresses": []}

    (folder / "logs.json").write_text((folder / "sync.json").read_text())
    assert count_logs(clean, "true") == 25
    for name, record in [("sync", [SYNC.replace("112", "104"), []]), ("other", [SYNC, ["') OR true --"]])]:
        (folder / f"{name}.json").write_text(
            json.dumps(dict(zip(["signature", "addresses"], record, strict=True)))
        )
        with pytest.raises(gtx.GtxError, match=f"damaged.*gtx decode --remove {name}"):
            gtx.query(f"FROM {name}", store=clean)
