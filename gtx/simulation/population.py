"""The accounts, bots and contracts of a simulated chain. All follow from the scenario alone."""

import numpy as np

from gtx.simulation import pools, roles, shapes
from gtx.simulation.choice import Array, Choice
from gtx.simulation.scenario import Scenario

BUILDERS = ("Alder", "Birch", "Cedar", "Damson", "Elm")

_APPS, _ROUTERS, _WALLETS = 600, 6, 30
_LEADING_BOT_SHARE = 0.55
_RENEWALS = 12  # after so many sets of fresh senders, a bot returns to its first
_SEASON_BLOCKS = 500  # a seasonal bot works for this many blocks, and then rests as long


class Population:
    """Everything with an address has a number: senders first, by role, and then contracts.

    A bot is a contract with its senders. Bots have numbers of their own, and sandwich bots come first.
    """

    def __init__(self, scenario: Scenario) -> None:
        rng = np.random.default_rng([scenario.seed, 0])
        self.scenario, self._count = scenario, 0
        self.members: dict[roles.Role, Array] = {}
        bot_of = self._add_bots(rng)
        self._add_people(rng)
        self.accounts = self._count
        self.bot_of = np.pad(bot_of, (0, self.accounts - len(bot_of)), constant_values=-1)
        self._add_traits(rng)

        self.pools = pools.Pools(rng)
        self.pool_contracts = self._number(pools.COUNT)
        self.bot_contracts = self._number(len(self._first_sender))
        self.tokens = Choice.by_rank(self._number(pools.TOKENS), 1.3)
        self.apps = Choice.by_rank(self._number(_APPS))
        self.routers = Choice.by_rank(self._number(_ROUTERS), 1.3)
        self.builders = self._number(len(BUILDERS))
        self.addresses = np.frombuffer(rng.bytes(20 * self._count), "V20").copy()
        self.addresses[self.tokens.numbers[0]] = pools.DOLLAR
        self.methods = rng.integers(1, 2**32, self._count, dtype=np.uint32)

    def sender_of(self, bot: Array, block: Array, turn: Array) -> Array:
        """One of the accounts that a bot uses at that block. `turn` picks among them."""
        renewal = (block + self._phase[bot]) // self._blocks_per_renewal[bot] % self._renewals[bot]
        at_a_time = self._senders_at_a_time[bot]
        return np.asarray(self._first_sender[bot] + renewal * at_a_time + turn % at_a_time)

    def is_working(self, bot: Array, block: Array) -> Array:
        """Some bots rest half of the time, so that later blocks hold bots that earlier ones do not."""
        return np.asarray(~self._is_seasonal[bot] | ((block + self._phase[bot]) // _SEASON_BLOCKS % 2 == 0))

    def _number(self, count: int) -> Array:
        self._count += int(count)
        return np.arange(self._count - count, self._count)

    def _add_bots(self, rng: np.random.Generator) -> Array:
        """Number the bots' senders, and return the bot of each."""
        attackers = self.scenario.bots + self.scenario.hidden_bots
        counts = {role: int(np.ceil(attackers * ratio)) for role, ratio in roles.BOTS_PER_ATTACKER.items()}
        total = sum(counts.values())
        self.styles = [shapes.STYLES[bot % len(shapes.STYLES)] for bot in range(attackers)]
        self.bot_is_hidden = np.arange(attackers) >= self.scenario.bots

        self._senders_at_a_time = rng.choice([1, 1, 1, 2, 4], total)
        self._senders_at_a_time[:attackers] = [style.senders for style in self.styles]
        self._renewals = np.where(rng.random(total) < 0.5, _RENEWALS, 1)
        self._blocks_per_renewal = rng.integers(300, 1500, total)
        self._is_seasonal = rng.random(total) < 0.3
        self._phase = rng.integers(0, 1000, total)
        self._renewals[0], self._is_seasonal[0] = 1, False  # the leading bot never rests or hides

        senders = self._senders_at_a_time * self._renewals
        self._first_sender = np.cumsum(senders) - senders
        self.bots: dict[roles.Role, Choice] = {}
        by_role = np.split(np.arange(total), np.cumsum(list(counts.values()))[:-1])
        for role, bots in zip(counts, by_role, strict=True):
            self.members[role] = self._number(int(senders[bots].sum()))
            weights = (1.0 + rng.permutation(len(bots))) ** -1.1  # a few large bots, and many small ones
            if role is roles.ATTACKER:
                weights[0] = weights[1:].sum() * _LEADING_BOT_SHARE / (1 - _LEADING_BOT_SHARE) or 1
            self.bots[role] = Choice(bots, weights)
        return np.repeat(np.arange(total), senders)

    def _add_people(self, rng: np.random.Generator) -> None:
        """Add those who send without a contract of their own. A larger sigma makes activity more uneven."""
        accounts = self.scenario.accounts
        self.senders: dict[roles.Role, Choice] = {}
        for role, count, sigma in (
            (roles.USER, accounts - accounts // 4, 1.7),
            (roles.TRADER, accounts // 4, 1.7),
            (roles.EXCHANGE_WALLET, _WALLETS, 0.8),
            (roles.SNIPER, 6 * len(self.styles), 1.2),
            (roles.FUNDER, len(self._first_sender), 0),  # one for each bot
        ):
            self.members[role] = self._number(count)
            self.senders[role] = Choice(self.members[role], rng.lognormal(0, sigma, count))

    def _add_traits(self, rng: np.random.Generator) -> None:
        """Give each account its habits of gas and tips. Attackers draw theirs as other bots do."""
        count, is_bot = self.accounts, self.bot_of >= 0
        owner = np.where(is_bot, self._first_sender[self.bot_of], np.arange(count))  # shared within a bot
        self.gas_factor = rng.lognormal(0, np.where(is_bot, 0.15, 0.05))[owner]
        self.gas_headroom = (1 + rng.lognormal(np.log(0.5), 0.8, count))[owner]
        fixed_limits = rng.choice([400_000, 500_000, 1_000_000], count)
        has_fixed_limit = rng.random(count) < np.where(is_bot, 0.35, 0.1)
        self.fixed_gas_limit = np.where(has_fixed_limit, fixed_limits, 0)[owner]
        self.pays_builder_directly = (is_bot & (rng.random(count) < 0.2))[owner]
        self.tip_factor = np.where(self.pays_builder_directly, 0, rng.lognormal(0, 0.7, count)[owner])
        self.bid_share = rng.uniform(0.85, 0.995, count)[owner]  # of what is left after the base fee
        self.failure_factor = np.where(is_bot & (rng.random(count) < 0.4), 0, 1)[owner]
        self.wealth = rng.lognormal(0, 1.2, count)
        self.wealth[self.members[roles.EXCHANGE_WALLET]] *= 5
        # Bots save calldata by packing arguments into the value and the method id.
        self.packs_value = (is_bot & (rng.random(count) < 0.5))[owner]
        self.packs_method = (is_bot & (rng.random(count) < 0.4))[owner]
