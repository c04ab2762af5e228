"""Execute the scheduled trades in order, to get their logs and what the bots earn by them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gtx.etl.datasets import schema
from gtx.simulation import kinds, pools, roles, shapes
from gtx.simulation.choice import Array
from gtx.simulation.exchanges import BASE, TOKEN, WETH, Exchanges
from gtx.simulation.population import Population
from gtx.simulation.schedule import Schedule, count_within_runs
from gtx.simulation.transactions import Details

_WITHOUT_LOGS = (kinds.PAYMENT, kinds.TOP_UP, kinds.APPROVAL, kinds.APP_CALL, kinds.CREATION)
_FRONT_TO_VICTIM = 1.5  # a front trades this many times as much as its victim
_JUST_IN_TIME_SHARE = 20.0  # a liquidity bot adds this many times what the pool holds


class _Order(NamedTuple):
    kind: kinds.Kind
    sender: bytes
    contract: bytes
    pool: int
    wei: int
    attack: int
    shape: shapes.Shape


class _Position:
    """What the fronts of an attack have done in one pool, for the back to undo."""

    tokens = 0  # bought, or sold if negative
    spent_wei = 0
    liquidity_share = 0.0


class Market:
    def __init__(self, population: Population, reserves: pools.Reserves) -> None:
        self._population, self._exchanges = population, Exchanges(population, reserves)
        self._opening = population.pools.opening_reserves()
        self._positions: dict[int, dict[int, _Position]] = {}  # by attack, then by pool
        self._liquidity_added = [0, 0]

    def run(self, schedule: Schedule, details: Details) -> tuple[pa.Table, Array]:
        """Return the logs, and each transaction's revenue in wei. An attack earns in its back."""
        rows = np.flatnonzero(details.success & ~schedule.is_a(*_WITHOUT_LOGS))
        addresses = self._population.addresses
        columns = (
            *(schedule.kind, addresses[schedule.sender], addresses[details.recipient], schedule.pool),
            *(details.size_wei, schedule.attack, schedule.shape),
        )
        orders = [
            _Order(kinds.ALL[kind], sender, contract, pool, int(wei), attack, shapes.ALL[shape])
            for kind, sender, contract, pool, wei, attack, shape in zip(
                *(column[rows].tolist() for column in columns), strict=True
            )
        ]
        revenue, logs, ends = np.zeros(len(schedule.kind)), self._exchanges.logs, [0]
        for number, order in enumerate(orders):
            following = (orders[later] for later in range(number + 1, len(orders)))
            revenue[rows[number]] = self._execute(order, following)
            ends.append(len(logs))

        of_log = np.repeat(rows, np.diff(ends))
        block = schedule.block[of_log]
        keys = [block, count_within_runs(schedule.block)[of_log], count_within_runs(block)]
        fields = [pa.array([log[field] for log in logs], pa.binary()) for field in range(6)]
        return pa.table(keys + fields, schema("logs").names), revenue

    def _execute(self, order: _Order, following: Iterator[_Order]) -> float:
        exchanges, (kind, sender, contract, pool, wei, *_) = self._exchanges, order
        revenue = 0.0
        if kind is kinds.TOKEN_TRANSFER:
            exchanges.transfer(contract, sender, self._somebody(wei), wei // 10**9)
        elif kind in (kinds.BUY, kinds.LARGE_BUY, kinds.SNIPE):
            exchanges.emit(WETH, "Deposit(address,uint256)", (contract,), wei)
            exchanges.buy(pool, wei, contract, sender)
        elif kind in (kinds.SELL, kinds.LARGE_SELL):
            proceeds = exchanges.sell(pool, int(wei / exchanges.price(pool)), sender, contract)
            exchanges.emit(WETH, "Withdrawal(address,uint256)", (contract,), proceeds)
        elif kind is kinds.ARBITRAGE:
            revenue = self._arbitrage(pool, contract)
        elif kind in (kinds.QUOTE, kinds.UNTIPPED_QUOTE):
            self._quote(pool, contract)
        elif kind is kinds.LIQUIDATION:
            debt = int(20 * wei / exchanges.price(pools.DOLLAR_POOL))
            cost = exchanges.cost_of(pools.DOLLAR_POOL, BASE, debt)
            bought = exchanges.buy(pools.DOLLAR_POOL, cost, contract, contract)
            revenue = exchanges.liquidate(self._somebody(wei), bought, contract) - cost
        elif kind is kinds.ADD_LIQUIDITY:
            self._liquidity_added = exchanges.add_liquidity(pool, _JUST_IN_TIME_SHARE, contract)
        elif kind is kinds.REMOVE_LIQUIDITY:
            removed = exchanges.remove_liquidity(pool, _JUST_IN_TIME_SHARE, contract)
            ether, tokens = (removed[side] - self._liquidity_added[side] for side in (BASE, TOKEN))
            revenue = ether + tokens * exchanges.price(pool)
        if kind in (kinds.BACK, kinds.BACK_AND_FRONT):
            positions = self._positions.pop(order.attack)
            revenue = sum(self._close(position, pool, order) for pool, position in positions.items())
        if kind in (kinds.FRONT, kinds.BACK_AND_FRONT):
            positions = self._positions.setdefault(order.attack, defaultdict(_Position))
            for victim in takewhile(
                lambda o: o.attack == order.attack and o.kind in kinds.VICTIMS, following
            ):
                self._open(positions[victim.pool], victim, order)
        return revenue

    def _open(self, position: _Position, victim: _Order, front: _Order) -> None:
        """Trade as the victim is about to, so that it gets a worse price."""
        exchanges, pool, bot = self._exchanges, victim.pool, front.contract
        wei = int(victim.wei * _FRONT_TO_VICTIM)
        if front.shape is shapes.SELL_FIRST:
            position.tokens = -int(wei / exchanges.price(pool))
            position.spent_wei = -exchanges.sell(pool, -position.tokens, bot, bot)
            return
        if front.shape is shapes.SEVERAL_VICTIMS and position.tokens:
            return  # one purchase serves for both
        position.tokens += exchanges.buy(pool, wei, bot, bot)
        position.spent_wei += wei
        if front.shape is shapes.TWO_SWAPS:
            position.spent_wei -= exchanges.sell(pool, sold := position.tokens // 3, bot, bot)
            position.tokens -= sold
        elif front.shape is shapes.WITH_LIQUIDITY:
            position.liquidity_share = position.tokens / 2 / exchanges.reserves[pool][TOKEN]
            ether, tokens = exchanges.add_liquidity(pool, position.liquidity_share, bot)
            position.spent_wei += ether
            position.tokens -= tokens

    def _close(self, position: _Position, pool: int, back: _Order) -> float:
        """Undo the fronts at the price that the victims have left, and return the gain."""
        exchanges, bot, tokens, gain = self._exchanges, back.contract, position.tokens, -position.spent_wei
        if tokens < 0:
            exchanges.buy(pool, cost := exchanges.cost_of(pool, BASE, -tokens), bot, bot)
            return gain - cost
        if position.liquidity_share:
            removed = exchanges.remove_liquidity(pool, position.liquidity_share, bot)
            gain, tokens = gain + removed[BASE], tokens + removed[TOKEN]
        sold = tokens
        if back.shape is shapes.PROFIT_IN_TOKEN:
            sold = min(tokens, exchanges.cost_of(pool, TOKEN, position.spent_wei))
        return gain + exchanges.sell(pool, sold, bot, bot) + (tokens - sold) * exchanges.price(pool)

    def _arbitrage(self, pool: int, bot: bytes) -> int:
        """Buy where the token is cheaper and sell in its other pool, if the gap is worth the fees."""
        exchanges, known = self._exchanges, self._population.pools
        cheap, dear = sorted((pool, (pool + pools.TOKENS) % pools.COUNT), key=exchanges.price)
        gap = exchanges.price(dear) / exchanges.price(cheap) - 1.012 - 2 * pools.TAX * known.is_taxed[pool]
        if gap <= 0:
            return 0
        wei = int(min(known.depth_ether[[cheap, dear]]) * 1e18 * min(gap, 0.2) / 4) + 1
        return exchanges.sell(dear, exchanges.buy(cheap, wei, bot, bot), bot, bot) - wei

    def _quote(self, pool: int, bot: bytes) -> None:
        """Trade a pool half way back to its opening price."""
        reserves, opening = self._exchanges.reserves[pool], self._opening[pool]
        rise = (reserves[BASE] * opening[TOKEN] / (reserves[TOKEN] * opening[BASE])) ** 0.25 - 1
        side = TOKEN if rise > 0 else BASE
        self._exchanges.swap(pool, side, int(reserves[side] * (abs(rise) + 1e-5)), bot, bot)

    def _somebody(self, number: int) -> bytes:
        """An ordinary user, picked by a number that is random already."""
        users = self._population.members[roles.USER]
        return bytes(self._population.addresses[users[number // 10**13 % len(users)]])
