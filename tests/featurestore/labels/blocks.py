"""Blocks written by hand. Accounts, tokens and pools go by name, and topics come from their signatures."""

from functools import cache
from typing import NamedTuple

import pyarrow as pa
from eth_hash.auto import keccak

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.store.manifest import BLOCKS

V2_SWAP = "Swap(address,uint256,uint256,uint256,uint256,address)"
V4_SWAP = "Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)"
GAS_USED, GAS_PRICE = 100_000, 10**10


def address(name):
    if name == "weth":
        return bytes.fromhex("c02aaa39b223fe8d0a0e5c4f27ead9083c756cc2")
    return name.encode().rjust(20, b"\0")


def text(name):
    return f"0x{address(name).hex()}"


def name_of(hex_text):
    return (
        "weth"
        if hex_text == text("weth")
        else hex_text and bytes.fromhex(hex_text[2:]).lstrip(b"\0").decode()
    )


@cache
def topic(signature):
    return keccak(signature.encode())


def event(emitter, signature, indexed, words):
    topics = [topic(signature), *(address(name).rjust(32, b"\0") for name in indexed)]
    data = b"".join((word % 2**256).to_bytes(32) for word in words)
    return {"address": address(emitter), "data": data} | {f"topic{n}": t for n, t in enumerate(topics)}


def transfer(token, payer, payee, amount):
    return event(token, "Transfer(address,address,uint256)", [payer, payee], [amount])


class Transaction(NamedTuple):
    sender: str
    contract: str
    logs: list

    def __add__(self, other):
        return self._replace(logs=self.logs + other.logs)


def buy(sender, paid, received, *, via="router", funds=None, pool="pool"):
    """Pay WETH into a V2 pool for its token. `funds` is whose tokens move: by default, the sender's."""
    funds = funds or sender
    logs = [transfer("weth", funds, pool, paid), transfer(f"{pool} token", pool, funds, received)]
    return Transaction(sender, via, [*logs, event(pool, V2_SWAP, [via, funds], [paid, 0, 0, received])])


def sell(sender, paid, received, *, via="router", funds=None, pool="pool"):
    funds = funds or sender
    logs = [transfer(f"{pool} token", funds, pool, paid), transfer("weth", pool, funds, received)]
    return Transaction(sender, via, [*logs, event(pool, V2_SWAP, [via, funds], [0, paid, received, 0])])


def attack(front, back=None, *, bot=None, pool="pool"):
    own = {"via": bot, "funds": bot} if bot else {}
    return [
        buy(front, 100, 1000, pool=pool, **own),
        buy("victim", 50, 400, pool=pool),
        sell(back or front, 1000, 110, pool=pool, **own),
    ]


def add_blocks(store, blocks, *, with_logs=True):
    """Store `{number: transactions}`, in place of any blocks under those numbers."""
    rows = {"blocks": [], "transactions": [], "logs": []}
    for number, transactions in blocks.items():
        rows["blocks"].append({"block_number": number})
        first_log = len(rows["logs"])
        for index, (sender, contract, logs) in enumerate(transactions):
            place = {"block_number": number, "transaction_index": index}
            parties = {"from_address": address(sender), "to_address": address(contract)}
            rows["transactions"].append(place | parties | {"gas_used": GAS_USED, "gas_price_wei": GAS_PRICE})
            for log in logs:
                rows["logs"].append(place | log | {"log_index": len(rows["logs"]) - first_log})
    tables = {
        name: pa.Table.from_pylist(rows[name], schema(name)) for name in rows if with_logs or name != "logs"
    }
    part = store.stage(BLOCKS, "node", BlockSet.of(blocks), tables)
    with store.edit() as edit:
        edit.claim_chain(1)
        edit.add_blocks(part)


def rows(store, query):
    return gtx.query(query, store=store).rows()
