"""The rows that recorded blocks should give, read from their JSON in the plainest way."""

import gzip
import json
from datetime import UTC, datetime
from functools import cache

import pyarrow.parquet as pq

from tests.support import SHARED

TABLES = ("blocks", "transactions", "logs")


def number(text):
    return None if text is None else int(text, 16)


def data(text):
    return None if text is None else bytes.fromhex(text[2:])


def stored_rows(store):
    """Read with a plain Parquet reader, in the manifest's order."""
    manifest = store.manifest()
    return {
        table: sorted(
            (
                row
                for part in manifest.parts_with(table)
                for row in pq.read_table(store.root / part.path(table)).to_pylist()
            ),
            key=lambda row: row["block_number"],
        )
        for table in TABLES
    }


@cache
def recorded_rows(chain="ethereum"):
    paths = sorted((SHARED / "data/blocks" / chain).iterdir(), key=lambda path: int(path.name.split(".")[0]))
    return rows_of(json.loads(gzip.decompress(path.read_bytes())) for path in paths)


def node_rows(node, numbers):
    return rows_of(
        {
            "block": node.call("eth_getBlockByNumber", hex(each), True),
            "receipts": node.call("eth_getBlockReceipts", hex(each)),
        }
        for each in numbers
    )


def rows_of(recordings):
    rows = {table: [] for table in TABLES}
    for recording in recordings:
        block = recording["block"]
        place = {
            "block_number": number(block["number"]),
            "block_time": datetime.fromtimestamp(number(block["timestamp"]), UTC).replace(tzinfo=None),
        }
        rows["blocks"].append(place | _block(block))
        for transaction, receipt in zip(block["transactions"], recording["receipts"], strict=True):
            rows["transactions"].append(place | _transaction(transaction, receipt))
            rows["logs"] += map(_log, receipt["logs"])
    return rows


def _block(block):
    return {
        "block_hash": data(block["hash"]),
        "parent_hash": data(block["parentHash"]),
        "fee_recipient": data(block["miner"]),
        "gas_used": number(block["gasUsed"]),
        "gas_limit": number(block["gasLimit"]),
        "base_fee_wei": number(block.get("baseFeePerGas")),
        "extra_data": data(block["extraData"]),
        "transaction_count": len(block["transactions"]),
    }


def _transaction(transaction, receipt):
    calldata = data(transaction["input"])
    return {
        "transaction_index": number(transaction["transactionIndex"]),
        "transaction_hash": data(transaction["hash"]),
        "nonce": number(transaction["nonce"]),
        "from_address": data(transaction["from"]),
        "to_address": data(transaction.get("to")),
        "contract_address": data(receipt.get("contractAddress")),
        "value_wei": number(transaction["value"]),
        "gas_limit": number(transaction["gas"]),
        "gas_used": number(receipt["gasUsed"]),
        "gas_price_wei": number(receipt.get("effectiveGasPrice") or transaction["gasPrice"]),
        "success": {"0x1": True, "0x0": False, None: None}[receipt.get("status")],
        "method_id": calldata[:4] if len(calldata) >= 4 else None,
        "input": calldata,
        "transaction_type": number(transaction.get("type")),
        "max_fee_per_gas_wei": number(transaction.get("maxFeePerGas")),
        "max_priority_fee_per_gas_wei": number(transaction.get("maxPriorityFeePerGas")),
        "l1_fee_wei": number(receipt.get("l1Fee")),
    }


def _log(log):
    topics = [*map(data, log["topics"]), None, None, None, None]
    return {
        "block_number": number(log["blockNumber"]),
        "transaction_index": number(log["transactionIndex"]),
        "log_index": number(log["logIndex"]),
        "address": data(log["address"]),
        **{f"topic{position}": topics[position] for position in range(4)},
        "data": data(log["data"]),
    }
