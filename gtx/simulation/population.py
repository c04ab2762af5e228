"""The accounts, contracts and pools of a simulated chain. All follow from the scenario alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gtx.simulation import roles
from gtx.simulation.scenario import Scenario

Array = NDArray[Any]

TOKENS = 240
POOLS = 2 * TOKENS  # pools p and p + TOKENS trade token p against WETH, on different exchanges
EXCHANGES = ("uniswap_v2", "uniswap_v3", "aerodrome", "hidden")
_APPS, _ROUTERS, _BUILDERS, _WALLETS = 600, 6, 5, 30
_LEADING_BOT_SHARE = 0.55


class Choice:
    """A weighted random choice among numbers."""

    def __init__(self, numbers: Array, weights: Array) -> None:
        self.numbers, self.bounds = numbers, np.cumsum(weights) / weights.sum()

    @classmethod
    def by_rank(cls, numbers: Array, skew: float = 1) -> "Choice":
        """Zipf's law: the first number is the most likely, the second half as likely, and so on."""
        return cls(numbers, np.arange(1, len(numbers) + 1) ** -float(skew))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.numbers[np.searchsorted(self.bounds[:-1], rng.random(count))]


class Population:
    """Everything with an address has a number: senders first, by role, and then contracts."""

    def __init__(self, scenario: Scenario) -> None:
        rng = np.random.default_rng([scenario.seed, 0])
        self.scenario, self._count = scenario, 0
        bots = scenario.bots + scenario.hidden_bots
        self.styles = [roles.STYLES[bot % len(roles.STYLES)] for bot in range(bots)]
        self.bot_is_hidden = np.arange(bots) >= scenario.bots
        senders_of_bot = np.array([style.senders for style in self.styles])
        sizes = {
            roles.USER: scenario.accounts - scenario.accounts // 4,
            roles.TRADER: scenario.accounts // 4,
            roles.EXCHANGE_WALLET: _WALLETS,
            roles.ARBITRAGEUR: 2 * bots,
            roles.MARKET_MAKER: bots,
            roles.LIQUIDITY_BOT: bots // 8 + 1,
            roles.SNIPER: 3 * bots,
            roles.ATTACKER: senders_of_bot.sum(),
        }
        self.members = {role: self._number(sizes[role]) for role in roles.ALL}
        self.accounts = self._count
        self.first_sender = self.members[roles.ATTACKER][0] + np.cumsum(senders_of_bot) - senders_of_bot
        self.bot_of = np.full(self.accounts, -1)
        self.bot_of[self.members[roles.ATTACKER]] = np.repeat(np.arange(bots), senders_of_bot)

        self._add_contracts(bots)
        self._add_pools(rng)
        self._add_activity(rng, bots)
        self._add_traits(rng)
        self.addresses = np.frombuffer(rng.bytes(20 * self._count), "V20")
        self.methods = rng.integers(1, 2**32, self._count, dtype=np.uint32)

    def _number(self, count: int) -> Array:
        self._count += int(count)
        return np.arange(self._count - count, self._count)

    def _add_contracts(self, bots: int) -> None:
        self.tokens = Choice.by_rank(self._number(TOKENS), 1.3)
        self.apps = Choice.by_rank(self._number(_APPS))
        self.routers = Choice.by_rank(self._number(_ROUTERS), 1.3)
        self.builders = Choice.by_rank(self._number(_BUILDERS))
        self.bot_contracts = self._number(bots)
        self.contract_of = np.full(self.accounts, -1)
        for role in (roles.ARBITRAGEUR, roles.MARKET_MAKER, roles.LIQUIDITY_BOT):
            self.contract_of[self.members[role]] = self._number(len(self.members[role]))
        attackers = self.members[roles.ATTACKER]
        self.contract_of[attackers] = self.bot_contracts[self.bot_of[attackers]]

    def _add_pools(self, rng: np.random.Generator) -> None:
        pools = np.arange(POOLS)
        self.pool_contracts = self._number(POOLS)
        self.pool_exchange = (pools + pools // TOKENS) % len(EXCHANGES)
        self.pool_depth_ether = 5 + rng.lognormal(np.log(50), 0.9, POOLS)
        is_hidden = self.pool_exchange == len(EXCHANGES) - 1
        self.pools = Choice(pools, (pools % TOKENS + 3.0) ** -0.9 * np.where(is_hidden, 0.4, 1))
        self.known_pools = Choice.by_rank(pools[~is_hidden], 0.5)
        self.hidden_pools = Choice.by_rank(pools[is_hidden], 0.5)

    def _add_activity(self, rng: np.random.Generator, bots: int) -> None:
        weights = rng.lognormal(0, 0.6, bots)
        weights[0] = weights[1:].sum() * _LEADING_BOT_SHARE / (1 - _LEADING_BOT_SHARE) or 1
        self.bots = Choice(np.arange(bots), weights)
        # Some bots work in seasons, so that later blocks hold bots that earlier ones do not.
        self.season_start = np.where(rng.random(bots) < 0.3, rng.integers(0, 1000, bots), -1)
        self.season_start[0] = -1
        self.senders: dict[roles.Role, Choice] = {}
        for role, members in self.members.items():
            if role is roles.EXCHANGE_WALLET:
                self.senders[role] = Choice.by_rank(members, 0.7)
            elif role is roles.ATTACKER:
                self.senders[role] = Choice(members, weights[self.bot_of[members]])
            else:
                sigma = 1.7 if role in (roles.USER, roles.TRADER) else 1.2
                self.senders[role] = Choice(members, rng.lognormal(0, sigma, len(members)))

    def _add_traits(self, rng: np.random.Generator) -> None:
        """Give each account its habits of gas and tips. Attackers get the same ones as other bots."""
        count, is_bot = self.accounts, self.contract_of >= 0
        owner = np.arange(count)  # the senders of one bot share its traits
        owner[self.bot_of >= 0] = self.first_sender[self.bot_of[self.bot_of >= 0]]
        self.gas_factor = rng.lognormal(0, np.where(is_bot, 0.12, 0.05))[owner]
        self.gas_headroom = (1 + rng.lognormal(np.log(0.5), 0.8, count))[owner]
        fixed_limits = rng.choice([400_000, 500_000, 1_000_000], count)
        has_fixed_limit = rng.random(count) < np.where(is_bot, 0.35, 0.1)
        self.fixed_gas_limit = np.where(has_fixed_limit, fixed_limits, 0)[owner]
        pays_builder_directly = is_bot & (rng.random(count) < 0.2)
        self.tip_factor = np.where(pays_builder_directly, 0, rng.lognormal(0, 0.7, count))[owner]
        self.failure_factor = np.where(is_bot & (rng.random(count) < 0.4), 0, 1)[owner]
        self.wealth = rng.lognormal(0, 1.2, count)
        self.wealth[self.members[roles.EXCHANGE_WALLET]] *= 5
        # Bots save calldata by packing arguments into the value and the method id.
        self.packs_value = (is_bot & (rng.random(count) < 0.5))[owner]
        self.packs_method = (is_bot & (rng.random(count) < 0.4))[owner]
