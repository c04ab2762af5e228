"""Exports of BigQuery, Dune and AWS, written here from recorded blocks in their published schemas."""

import gzip
import json
import random
from datetime import UTC, datetime

import polars as pl
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.store.coverage import address_coverage
from tests.etl.sources.files.exports.exported import rows_of

BLOCKS = BlockSet.between(17686110, 17686112)
BOT = "0xae2fc483527b8ef99eb5d9b44875f005ba1fae13"
DUNE_ACCOUNT = "0xba5f066c1aff3bcca4182686151ff059f3c02531"


@pytest.fixture(scope="module")
def bigquery(shared):
    """The tables of `crypto_ethereum`, with their rows in no order."""
    tables = {"blocks": [], "transactions": [], "logs": []}

    def numbers(source, **fields):
        return {name: int(source[key], 16) if source.get(key) else None for name, key in fields.items()}

    for number in BLOCKS:
        recorded = json.loads(
            gzip.decompress((shared / f"data/blocks/ethereum/{number}.json.gz").read_bytes())
        )
        block = recorded["block"]
        time = datetime.fromtimestamp(int(block["timestamp"], 16), UTC)
        place = {"block_timestamp": time, "block_number": number, "block_hash": block["hash"]}
        tables["blocks"].append(
            {"timestamp": time, "number": number, "hash": block["hash"], "parent_hash": block["parentHash"]}
            | {"nonce": block["nonce"], "logs_bloom": block["logsBloom"], "miner": block["miner"]}
            | numbers(block, gas_limit="gasLimit", gas_used="gasUsed", base_fee_per_gas="baseFeePerGas")
            | {"extra_data": block["extraData"], "transaction_count": len(block["transactions"])}
        )
        for sent, receipt in zip(block["transactions"], recorded["receipts"], strict=True):
            index = numbers(sent, transaction_index="transactionIndex")
            tables["transactions"].append(
                {"hash": sent["hash"], "from_address": sent["from"], "to_address": sent.get("to"), **index}
                | {"value": str(int(sent["value"], 16)), "input": sent["input"], **place}
                | numbers(sent, nonce="nonce", gas="gas", gas_price="gasPrice", transaction_type="type")
                | numbers(
                    sent, max_fee_per_gas="maxFeePerGas", max_priority_fee_per_gas="maxPriorityFeePerGas"
                )
                | numbers(
                    receipt, receipt_cumulative_gas_used="cumulativeGasUsed", receipt_gas_used="gasUsed"
                )
                | numbers(receipt, receipt_effective_gas_price="effectiveGasPrice", receipt_status="status")
                | {"receipt_contract_address": receipt.get("contractAddress")}
            )
            tables["logs"] += [
                {**numbers(log, log_index="logIndex"), "transaction_hash": sent["hash"], **index, **place}
                | {key: log[key] for key in ("address", "data", "topics")}
                for log in receipt["logs"]
            ]
    frames = {
        name: pl.DataFrame(random.Random(0).sample(rows, len(rows)), infer_schema_length=None)
        for name, rows in tables.items()
    }
    return frames | {"transactions": frames["transactions"].cast({"value": pl.Decimal(38, 9)})}


def as_text(rows):
    return rows.with_columns(
        pl.col(pl.Datetime).dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
        pl.col(pl.Int64, pl.Decimal).cast(pl.Int128).cast(pl.String),
    )


def write_json(rows, path):
    lines = ({key: cell for key, cell in row.items() if cell is not None} for row in as_text(rows).to_dicts())
    path.write_bytes(gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode()))


def write_csv(rows, path):
    as_text(rows).with_columns(pl.col(pl.List(pl.String)).list.join(",")).write_csv(path)


@pytest.mark.slow
@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, write_json, write_csv])
def test_bigquerys_shards_equal_fetched_blocks(write, bigquery, tmp_path, store, mainnet_store):
    for name, rows in bigquery.items():
        for shard in range(2):
            write(rows.gather_every(2, shard), tmp_path / f"{name}-{shard:012}")

    imported = gtx.import_files(tmp_path, store=store)

    assert (imported.blocks, bool(imported.blocks_without_logs)) == (BLOCKS, False)
    for view in bigquery:
        assert rows_of(store, view) == rows_of(mainnet_store, view, blocks=BLOCKS)


@pytest.mark.slow
def test_bigquerys_transactions_of_one_account(bigquery, tmp_path, store, mainnet_store):
    write_csv(bigquery["transactions"].filter(from_address=BOT), path := tmp_path / "results.csv")
    with pytest.raises(gtx.GtxError, match=r"Export `blocks` too.*--addresses"):
        gtx.import_files(path, store=store)
    with pytest.raises(gtx.GtxError, match="lack earlier nonces"):
        gtx.import_files(path, addresses=BOT, store=store)

    assert gtx.import_files(path, addresses=BOT, blocks=BLOCKS, store=store).histories == 1
    sent = f"(FROM transactions WHERE from_address = '{BOT}')"
    assert rows_of(store, "transactions") == rows_of(mainnet_store, sent, blocks=BLOCKS) != []


def test_a_query_of_a_period_does_not_cover_the_time_before_it(bigquery, tmp_path, store):
    rows = bigquery["transactions"].sort("block_number", "transaction_index")
    write_csv(rows, tmp_path / "results.csv")
    assert gtx.import_files(tmp_path, addresses=BOT, store=store).history_blocks == BLOCKS


def test_awss_floats_are_named(bigquery, tmp_path, store):
    bigquery["transactions"].cast({"value": pl.Float64}).write_parquet(tmp_path / "part-0.snappy.parquet")
    with pytest.raises(gtx.GtxError, match=r"column `value` is a float, as in AWS's.*gtx fetch"):
        gtx.import_files(tmp_path, store=store)


@pytest.fixture
def dune(shared):
    return pl.read_csv(shared / "cases/dune-csv/transactions.csv", infer_schema=False)


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: rows,
        lambda rows: rows[[3, 0, 6, 1, 5, 2, 4]].fill_null("<nil>"),
        lambda rows: rows.with_columns(
            pl.col("block_time").str.replace(" ", "T").str.replace(".000 UTC", "Z")
        ),
    ],
    ids=["download", "unordered, from the API", "ISO times"],
)
def test_dunes_transactions(saved, dune, tmp_path, store):
    saved(dune).write_csv(tmp_path / "dune.csv")

    assert gtx.import_files(tmp_path, addresses=DUNE_ACCOUNT, store=store).histories == 1

    totals = "count(*), sum(value_wei), min(block_time), bool_and(success), "
    totals += "max(transaction_index), max(transaction_type)"
    expected = (7, 4 * 10**18, datetime(2024, 10, 19, 13, 45, 47), True, 2, 0)
    assert rows_of(store, "transactions", totals, BlockSet.between(0, 10**9)) == [expected]


def test_a_limit_on_unordered_rows_covers_no_block(dune, tmp_path, store):
    more = dune.head(3).with_columns(pl.col("hash").str.head(-2) + "00", index=pl.lit("9"), nonce=pl.lit("0"))
    pl.concat([dune, more]).write_csv(tmp_path / "dune.csv")
    with pytest.raises(gtx.GtxError, match="row cap or page size"):
        gtx.import_files(tmp_path, store=store)
    with store.read() as reader:
        assert not address_coverage(reader)[DUNE_ACCOUNT].stored


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda rows: rows.drop("gas_used", "index"), "lacks `index`, `gas_used`"),
        (lambda rows: rows.with_columns(pl.col("block_time").str.head(16)), "no time to the second"),
        (lambda rows: rows.with_columns(value=pl.lit("0.25")), "column `value` is not a plain integer"),
    ],
)
def test_a_query_that_lost_something(saved, message, dune, tmp_path, store):
    saved(dune).write_csv(tmp_path / "dune.csv")
    with pytest.raises(gtx.GtxError, match=message):
        gtx.import_files(tmp_path, store=store)
