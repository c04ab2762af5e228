"""Constant-product pools that execute the scheduled trades, in exact integers, and emit their logs."""

from collections.abc import Iterator
from itertools import takewhile
from math import isqrt
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gtx.etl.chains import CHAINS, MAINNET
from gtx.etl.datasets import schema
from gtx.simulation import kinds
from gtx.simulation.population import EXCHANGES, POOLS, TOKENS, Population
from gtx.simulation.schedule import Schedule, count_within_runs
from gtx.simulation.transactions import Details

_WETH = bytes.fromhex(CHAINS[MAINNET].wrapped_native[2:])
_TRANSFER = bytes.fromhex("ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef")
_DEPOSIT = bytes.fromhex("e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c")
_WITHDRAWAL = bytes.fromhex("7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65")
_SWAP_TOPICS = {
    "uniswap_v2": bytes.fromhex("d78ad95fa46c994b6551d0da85fc275fe613ce37657fb8d5e3d130840159d822"),
    "uniswap_v3": bytes.fromhex("c42079f94a6350d7e6235f29174924f928cc2ac818eb64fed8004e115fbcca67"),
    "aerodrome": bytes.fromhex("b3e2773606abfd36b5bd91394b3a54d1398336c65005baf7bf7a05efeffaf75b"),
    "hidden": b"a swap that gtx does not know".ljust(32),
}
_SILENT = (
    kinds.PAYMENT,
    kinds.APPROVAL,
    kinds.APP_CALL,
    kinds.CREATION,
    kinds.ADD_LIQUIDITY,
    kinds.REMOVE_LIQUIDITY,
)
_ETHER, _TOKEN = 0, 1  # the two sides of a pool
_FRONT_TO_VICTIM = 1.5  # a front buys this many times as much as its victim

Reserves = list[list[int]]  # of each pool: its ether and its tokens


class _Order(NamedTuple):
    kind: kinds.Kind
    sender: int
    contract: int
    pool: int
    size: int


def opening_reserves(population: Population) -> Reserves:
    ether = [int(depth * 1e18) for depth in population.pool_depth_ether]
    return [[wei, wei * 10 ** (pool % TOKENS % 10)] for pool, wei in enumerate(ether)]


class Market:
    def __init__(self, population: Population, reserves: Reserves) -> None:
        self.population, self.reserves = population, reserves
        self._addresses: list[bytes] = population.addresses.tolist()
        self._emitted: list[tuple[bytes, bytes, bytes, bytes | None, bytes]] = []
        self._bought: dict[int, int] = {}  # the tokens that the latest front bought, by pool

    def logs(self, schedule: Schedule, details: Details) -> pa.Table:
        """Execute the transactions in order, and return the logs that they emit."""
        rows = np.flatnonzero(details.success & ~schedule.is_a(*_SILENT))
        columns = (schedule.kind, schedule.sender, details.recipient, schedule.pool, details.size_wei)
        orders = [
            _Order(kinds.ALL[kind], sender, contract, pool, int(size))
            for kind, sender, contract, pool, size in zip(
                *(column[rows].tolist() for column in columns), strict=True
            )
        ]
        self._emitted, ends = [], [0]
        for row, order in enumerate(orders):
            self._execute(order, (orders[later] for later in range(row + 1, len(orders))))
            ends.append(len(self._emitted))

        of_log = np.repeat(rows, np.diff(ends))
        block = schedule.block[of_log]
        position, log_index = count_within_runs(schedule.block), count_within_runs(block)
        address, *topics, data = ([log[field] for log in self._emitted] for field in range(5))
        fields = [block, position[of_log], log_index, address, *topics, pa.nulls(len(block)), data]
        return pa.table(fields, schema("logs").names)

    def _execute(self, order: _Order, following: Iterator[_Order]) -> None:
        sender, contract = self._addresses[order.sender], self._addresses[order.contract]
        kind, pool, size = order.kind, order.pool, order.size
        ether, tokens = self.reserves[pool]
        if kind is kinds.TOKEN_TRANSFER:
            self._transfer(contract, sender, self._addresses[size % self.population.accounts], size)
        elif kind is kinds.SELL:
            proceeds = self._swap(pool, _TOKEN, size * tokens // ether, sender, contract)
            self._emitted.append((_WETH, _WITHDRAWAL, _topic(contract), None, _words(proceeds)))
        elif kind is kinds.ARBITRAGE:
            self._arbitrage(pool, contract)
        elif kind is kinds.QUOTE:  # trade the pool half way back to its opening price
            excess = (ether - int(self.population.pool_depth_ether[pool] * 1e18)) // 2
            side, amount = (_TOKEN, excess * tokens // ether) if excess > 0 else (_ETHER, 10**15 - excess)
            self._swap(pool, side, amount, contract, contract)
        elif kind is kinds.FRONT:
            targets = {
                victim.pool: victim.size
                for victim in takewhile(lambda o: o.kind is kinds.LARGE_BUY, following)
            }
            self._bought = {
                target: self._swap(target, _ETHER, int(victim * _FRONT_TO_VICTIM), contract, contract)
                for target, victim in targets.items()
            }
        elif kind is kinds.BACK:
            sells = self.population.styles[self.population.bot_of[order.sender]].sells
            for target, bought in self._bought.items():
                self._swap(target, _TOKEN, bought * round(100 * sells) // 100, contract, contract)
        else:
            self._emitted.append((_WETH, _DEPOSIT, _topic(contract), None, _words(size)))
            self._swap(pool, _ETHER, size, contract, sender)

    def _arbitrage(self, pool: int, trader: bytes) -> None:
        """Buy where the token is cheaper, and sell in its other pool."""
        cheap, dear = sorted((pool, (pool + TOKENS) % POOLS), key=self._price)
        gap = self._price(dear) / self._price(cheap) - 1
        shallower = min(self.reserves[cheap][_ETHER], self.reserves[dear][_ETHER])
        bought = self._swap(cheap, _ETHER, int(shallower * min(gap, 0.2) / 4) + 10**15, trader, trader)
        self._swap(dear, _TOKEN, bought, trader, trader)

    def _price(self, pool: int) -> float:
        return self.reserves[pool][_ETHER] / self.reserves[pool][_TOKEN]

    def _swap(self, pool: int, side: int, paid: int, payer: bytes, recipient: bytes) -> int:
        """Pay one side into a pool, at a fee of 0.3%, and return how much of the other comes out."""
        reserves, population = self.reserves[pool], self.population
        received = 997 * paid * reserves[1 - side] // (1000 * reserves[side] + 997 * paid)
        reserves[side] += paid
        reserves[1 - side] -= received

        address = self._addresses[population.pool_contracts[pool]]
        tokens = (_WETH, self._addresses[population.tokens.numbers[pool % TOKENS]])
        self._transfer(tokens[side], payer, address, paid)
        self._transfer(tokens[1 - side], address, recipient, received)
        exchange = EXCHANGES[population.pool_exchange[pool]]
        pays_token0 = tokens[side] < tokens[1 - side]
        if exchange == "uniswap_v3":  # with liquidity over the whole range, it is constant-product too
            reserve0, reserve1 = reserves if tokens[0] < tokens[1] else reserves[::-1]
            amounts = (paid, -received) if pays_token0 else (-received, paid)
            data = _words(*amounts, isqrt((reserve1 << 192) // reserve0), isqrt(reserve0 * reserve1), 0)
        else:
            data = _words(paid, 0, 0, received) if pays_token0 else _words(0, paid, received, 0)
        self._emitted.append((address, _SWAP_TOPICS[exchange], _topic(payer), _topic(recipient), data))
        return received

    def _transfer(self, token: bytes, source: bytes, recipient: bytes, amount: int) -> None:
        self._emitted.append((token, _TRANSFER, _topic(source), _topic(recipient), amount.to_bytes(32)))


def _topic(address: bytes) -> bytes:
    return address.rjust(32, b"\0")


def _words(*numbers: int) -> bytes:
    return b"".join([number.to_bytes(32, signed=True) for number in numbers])
