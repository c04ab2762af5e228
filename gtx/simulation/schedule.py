"""Who sends what in a batch of blocks, and in which order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gtx.simulation import kinds, roles, shapes
from gtx.simulation.choice import Array
from gtx.simulation.pools import COUNT, TOKENS
from gtx.simulation.population import Population
from gtx.simulation.scenario import Scenario

_OCCASIONAL_SHARE = 0.35
_CROWD_PER_BLOCK = sum(habit.per_block * len(habit.steps) for role in roles.CROWD for habit in role.habits)
_OTHERS_PER_BLOCK = 11  # transactions that bots send, whatever the size of the block


class Schedule(NamedTuple):
    """Arrays with an entry for each transaction."""

    block: Array
    place: Array  # from 0, the top of the block, to 1
    kind: Array  # index into kinds.ALL
    sender: Array
    pool: Array  # where it trades, if it does
    attack: Array  # the number of the attack that it is a leg or a victim of, or -1
    shape: Array  # that attack's, as an index into shapes.ALL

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
        population, rng = self.population, self.rng
        block = self._blocks(habit.per_block * (self.crowd_scale if role in roles.CROWD else 1))
        if role in population.bots:
            block, bot = self._bots(role, block)
            sender = population.sender_of(bot, block, rng.integers(0, 4, len(block)))
        else:
            sender = self._senders(role, block)
        pools = population.pools.suited_to[habit.pools] if habit.pools else population.pools.by_popularity
        place, pool = self._places(len(block), early=habit.early), pools.draw(rng, len(block))
        for kind in habit.steps:
            yield self._step(kind, block, place, sender, pool)
            if not habit.together:
                place = self._places(len(block), early=habit.early)
            if role in population.bots and not habit.pools:  # or its two trades could make a sandwich
                pool = (pool + rng.integers(1, TOKENS // 2, len(block))) % COUNT

    def attacks(self) -> Iterator[Schedule]:
        population = self.population
        block, bot = self._bots(roles.ATTACKER, self._blocks(self.scenario.attacks_per_block))
        choices = [
            (shapes.UNKNOWN_EXCHANGE,) if is_hidden else style.shapes
            for style, is_hidden in zip(population.styles, population.bot_is_hidden, strict=True)
        ]
        picks = self.rng.integers(0, 2**30, len(bot)).tolist()
        chosen = [
            choices[each][pick % len(choices[each])].name for each, pick in zip(bot, picks, strict=True)
        ]
        for shape in shapes.ALL:
            attack = np.flatnonzero([name == shape.name for name in chosen])
            yield from self._attacks_of_shape(shape, attack, block[attack], bot[attack])

    def _attacks_of_shape(
        self, shape: shapes.Shape, attack: Array, block: Array, bot: Array
    ) -> Iterator[Schedule]:
        population, rng, count = self.population, self.rng, len(attack)
        pools = population.pools.suited_to[shape.pools]
        splits_legs = np.array([style.splits_legs for style in population.styles])[bot]
        turn = np.where(splits_legs, 0, rng.integers(0, 4, count))
        place, pool = self._places(count, early=True), pools.draw(rng, count)
        for kind in shape.steps:
            if kind is kinds.BACK:
                place, turn = place + shape.distance * (1 - place), turn + splits_legs
            step = self._step(kind, block, place, population.sender_of(bot, block, turn), pool)
            yield step._replace(attack=attack, shape=np.full(count, shapes.ALL.index(shape), np.int8))
            if shape.pool_per_victim and kind in kinds.VICTIMS:
                pool = np.take(pools.numbers, np.searchsorted(pools.numbers, pool) + 1, mode="wrap")

    def _step(self, kind: kinds.Kind, block: Array, place: Array, sender: Array, pool: Array) -> Schedule:
        sender = self._senders(roles.TRADER, block) if kind in kinds.VICTIMS else sender
        codes = np.full(len(block), kinds.ALL.index(kind), np.int8)
        return Schedule(block, place, codes, sender, pool, np.full(len(block), -1), np.zeros_like(codes))

    def _bots(self, role: roles.Role, block: Array) -> tuple[Array, Array]:
        """Draw a bot for each entry of `block`, and drop the entries whose bot is resting."""
        bot = self.population.bots[role].draw(self.rng, len(block))
        is_working = self.population.is_working(bot, block)
        return block[is_working], bot[is_working]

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
