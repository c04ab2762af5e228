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
GAS_USED, GAS_PRICE, BASE_FEE = 100_000, 10**10, 4 * 10**9
ETHER = 10**18
KNOWN = {
    "weth": bytes.fromhex("c02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"),
    "usdc": bytes.fromhex("a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"),
    "ether": bytes.fromhex("ff" * 19 + "fe"),  # logs transfers of ether, from Glamsterdam on
}


def address(name):
    return KNOWN.get(name) or name.encode().rjust(20, b"\0")


def text(name):
    return f"0x{address(name).hex()}"


def name_of(hex_text):
    known = {text(name): name for name in KNOWN}
    return known.get(hex_text) or (hex_text and bytes.fromhex(hex_text[2:]).lstrip(b"\0").decode())


@cache
def topic(signature):
    return keccak(signature.encode())


def event(emitter, signature, indexed, words):
    topics = [topic(signature), *(address(name).rjust(32, b"\0") for name in indexed)]
    numbers = [int.from_bytes(address(word)) if isinstance(word, str) else word for word in words]
    data = b"".join((number % 2**256).to_bytes(32) for number in numbers)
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


def logging(*logs):
    """More logs, to add to a transaction."""
    return Transaction("", "", list(logs))


class Pool:
    """A Uniswap V2 pool that keeps its reserves, and logs them."""

    def __init__(self, name, **reserves):
        self.name, self.reserves = name, reserves

    def quote(self, token, paid):
        other = sum(self.reserves.values()) - self.reserves[token]
        return 997 * paid * other // (1000 * self.reserves[token] + 997 * paid)

    def swap(self, sender, token, paid, *, via="router", funds=None):
        [other], funds, out = self.reserves.keys() - {token}, funds or sender, self.quote(token, paid)
        self.reserves[token] += paid
        self.reserves[other] -= out
        amounts = [paid, 0, 0, out] if token == next(iter(self.reserves)) else [0, paid, out, 0]
        logs = [transfer(token, funds, self.name, paid), transfer(other, self.name, funds, out)]
        logs.append(event(self.name, "Sync(uint112,uint112)", [], self.reserves.values()))
        return Transaction(sender, via, [*logs, event(self.name, V2_SWAP, [via, funds], amounts)])

    def attack(self, token, front, victim, *, keeps=0):
        """A front that pays `token`, a victim, and a back that sells all but what the bot `keeps`."""
        [other], bought = self.reserves.keys() - {token}, self.quote(token, front)
        return [
            self.swap("a", token, front, via="bot", funds="bot"),
            self.swap("victim", token, victim),
            self.swap("a", other, bought - keeps, via="bot", funds="bot"),
        ]


def attack(front, back=None, *, bot=None, pool="pool"):
    own = {"via": bot, "funds": bot} if bot else {}
    return [
        buy(front, 100, 1000, pool=pool, **own),
        buy("victim", 50, 400, pool=pool),
        sell(back or front, 1000, 110, pool=pool, **own),
    ]


def add_blocks(store, blocks, *, with_logs=True, extra_data=None):
    """Store `{number: transactions}`, in place of any blocks under those numbers."""
    rows = {"blocks": [], "transactions": [], "logs": []}
    for number, transactions in blocks.items():
        header = {"block_number": number, "fee_recipient": address("builder"), "base_fee_wei": BASE_FEE}
        rows["blocks"].append(header | {"extra_data": extra_data})
        first_log = len(rows["logs"])
        for index, (sender, contract, logs) in enumerate(transactions):
            place = {"block_number": number, "transaction_index": index}
            parties = {"from_address": address(sender), "to_address": address(contract)}
            parties["transaction_hash"] = number.to_bytes(16) + index.to_bytes(16)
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
