"""Write a simulated store's blocks as a node's replies, for the replay node to serve."""

import gzip
import json
from collections import defaultdict
from datetime import UTC

import gtx


def write_replies(store, folder):
    logs, transactions = defaultdict(list), defaultdict(list)
    for row in _rows(store, "logs"):
        logs[row["block_number"], row["transaction_index"]].append(row)
    for row in _rows(store, "transactions"):
        transactions[row["block_number"]].append(row)
    blocks = list(_rows(store, "blocks"))
    genesis = blocks[0] | {"block_number": 0, "block_hash": blocks[0]["parent_hash"], "gas_used": 0}
    for block in (genesis, *blocks):
        number = block["block_number"]
        reply = {
            "block": _block(block, transactions[number]),
            "receipts": [
                _receipt(block, each, logs[number, each["transaction_index"]])
                for each in transactions[number]
            ],
        }
        text = json.dumps(reply).encode()
        (folder / f"{number}.json.gz").write_bytes(gzip.compress(text, compresslevel=1))


def _rows(store, view):
    order = {"blocks": "", "transactions": ", transaction_index", "logs": ", log_index"}[view]
    return gtx.query(f"FROM {view} ORDER BY block_number{order}", store=store).iter_rows(named=True)


def _fields(row, **columns):
    """JSON-RPC fields from a row's columns, with numbers in hexadecimal."""
    values = {field: row[column] for field, column in columns.items()}
    return {field: v if v is None or isinstance(v, str) else hex(int(v)) for field, v in values.items()}


def _block(block, transactions):
    header = _fields(
        block,
        number="block_number",
        hash="block_hash",
        parentHash="parent_hash",
        miner="fee_recipient",
        extraData="extra_data",
        gasUsed="gas_used",
        gasLimit="gas_limit",
        baseFeePerGas="base_fee_wei",
    )
    timestamp = hex(int(block["block_time"].replace(tzinfo=UTC).timestamp()))
    return header | {"timestamp": timestamp, "transactions": list(map(_transaction, transactions))}


def _transaction(row):
    return {"from": row["from_address"]} | _fields(
        row,
        hash="transaction_hash",
        transactionIndex="transaction_index",
        to="to_address",
        nonce="nonce",
        value="value_wei",
        gas="gas_limit",
        input="input",
    )


def _receipt(block, transaction, logs):
    receipt = _fields(
        block | transaction,
        transactionHash="transaction_hash",
        blockHash="block_hash",
        gasUsed="gas_used",
        status="success",
        effectiveGasPrice="gas_price_wei",
        contractAddress="contract_address",
    )
    return receipt | {
        "logs": [
            _fields(log, logIndex="log_index", address="address", data="data")
            | {"topics": [topic for index in range(4) if (topic := log[f"topic{index}"])]}
            for log in logs
        ]
    }
