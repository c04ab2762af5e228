"""Who sends what in a batch of blocks, and in which order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gtx.simulation import kinds, roles
from gtx.simulation.population import Array, Population
from gtx.simulation.scenario import Scenario

_OCCASIONAL_SHARE = 0.35
_BLOCKS_PER_SENDER = 170  # how long a rotating bot keeps one account
_SEASON_BLOCKS = 500  # a seasonal bot works for this many blocks, and then rests as long
_CROWD_PER_BLOCK = sum(habit.per_block * len(habit.steps) for role in roles.CROWD for habit in role.habits)
_OTHERS_PER_BLOCK = 10  # transactions that bots send, whatever the size of the block


class Schedule(NamedTuple):
    """Arrays with an entry for each transaction."""

    block: Array
    place: Array  # from 0, the top of the block, to 1
    kind: Array  # index into kinds.ALL
    sender: Array
    pool: Array  # where it trades, if it does
    pools: Array  # how many pools it trades in

    def is_a(self, *wanted: kinds.Kind) -> Array:
        return np.array([kind in wanted for kind in kinds.ALL])[self.kind]


def count_within_runs(values: Array) -> Array:
    """Number the entries of each run of equal values from 0: [7, 7, 9] gives [0, 1, 0]."""
    rows = np.arange(len(values))
    return np.subtract(rows, np.maximum.accumulate(np.where(np.diff(values, prepend=-1) != 0, rows, 0)))


def draw_schedule(
    scenario: Scenario, population: Population, rng: np.random.Generator, blocks: range
) -> Schedule:
    """The transactions of these blocks, in chain order."""
    planner = _Planner(scenario, population, rng, blocks)
    batches = [batch for role in roles.ALL for habit in role.habits for batch in planner.habit(role, habit)]
    batches += planner.attacks()
    joined = Schedule(*map(np.concatenate, zip(*batches, strict=True)))
    # The steps of one habit share a place, and the stable sort keeps them in order.
    order = np.argsort(joined.block - blocks.start + joined.place, kind="stable")
    return Schedule(*(column[order] for column in joined))


class _Planner:
    def __init__(
        self, scenario: Scenario, population: Population, rng: np.random.Generator, blocks: range
    ) -> None:
        self.scenario, self.population, self.rng, self.blocks = scenario, population, rng, blocks
        self.crowd_scale = max(scenario.transactions_per_block - _OTHERS_PER_BLOCK, 0) / _CROWD_PER_BLOCK

    def habit(self, role: roles.Role, habit: roles.Habit) -> Iterator[Schedule]:
        block = self._blocks(habit.per_block * (self.crowd_scale if role in roles.CROWD else 1))
        count = len(block)
        sender, place = self._senders(role, block), self._places(count, early=habit.early)
        pool = self.population.pools.draw(self.rng, count)
        for kind in habit.steps:
            yield _batch(
                block,
                place,
                kind,
                self._senders(roles.TRADER, block) if kind is kinds.LARGE_BUY else sender,
                pool,
            )
            if not habit.together:
                place = self._places(count, early=habit.early)
            if not habit.together or kind is kinds.ARBITRAGE:
                pool = self.population.pools.draw(self.rng, count)

    def attacks(self) -> Iterator[Schedule]:
        population, rng = self.population, self.rng
        block = self._blocks(self.scenario.attacks_per_block)
        bot = population.bots.draw(rng, len(block))
        start = population.season_start[bot]
        in_season = (start < 0) | ((block + start) // _SEASON_BLOCKS % 2 == 0)
        block, bot, count = block[in_season], bot[in_season], int(in_season.sum())

        senders, splits_legs, many_pools = np.array(
            [(style.senders, style.splits_legs, style.many_pools) for style in population.styles]
        )[bot].T
        turn = np.where(splits_legs, 0, (block // _BLOCKS_PER_SENDER + bot) % senders)
        front_sender = population.first_sender[bot] + turn
        victims = rng.geometric(np.where(many_pools, 0.6, 0.9))
        pools = np.where(many_pools, victims, 1)
        place, pool = self._places(count, early=True), self._pools_of(bot)

        yield _batch(block, place, kinds.FRONT, front_sender, pool, pools)
        attack = np.repeat(np.arange(count), victims)
        victim_pool = np.where(many_pools[attack], self._pools_of(bot[attack]), pool[attack])
        yield _batch(
            block[attack],
            place[attack],
            kinds.LARGE_BUY,
            self._senders(roles.TRADER, block[attack]),
            victim_pool,
        )
        yield _batch(block, place, kinds.BACK, front_sender + splits_legs, pool, pools)

    def _blocks(self, per_block: float) -> Array:
        return np.repeat(
            np.arange(self.blocks.start, self.blocks.stop), self.rng.poisson(per_block, len(self.blocks))
        )

    def _places(self, count: int, *, early: bool) -> Array:
        return self.rng.beta(1, 14, count) if early else self.rng.random(count) ** 0.85

    def _senders(self, role: roles.Role, block: Array) -> Array:
        """Draw senders by how active they are. Some ordinary users are drawn evenly, to add rare ones."""
        senders = self.population.senders[role].draw(self.rng, len(block))
        if role in (roles.USER, roles.TRADER):
            is_occasional = self.rng.random(len(block)) < _OCCASIONAL_SHARE
            senders[is_occasional] = self.rng.choice(self.population.members[role], is_occasional.sum())
        return senders

    def _pools_of(self, bot: Array) -> Array:
        population = self.population
        hidden, known = (
            pools.draw(self.rng, len(bot)) for pools in (population.hidden_pools, population.known_pools)
        )
        return np.where(population.bot_is_hidden[bot], hidden, known)


def _batch(
    block: Array, place: Array, kind: kinds.Kind, sender: Array, pool: Array, pools: Array | int = 1
) -> Schedule:
    codes = np.full(len(block), kinds.ALL.index(kind), np.int8)
    return Schedule(block, place, codes, sender, pool, np.broadcast_to(pools, len(block)))
