"""The pools of a simulated chain: what each trades, on which exchange, and how deep it is."""

import numpy as np

from gtx.simulation.choice import Array, Choice

TOKENS = 240  # the first is the dollar
COUNT = 2 * TOKENS  # pools p and p + TOKENS both trade token p
DOLLAR = bytes.fromhex("a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48")  # USDC, so that gtx knows its worth
DOLLAR_POOL = 0  # the deep pool of WETH and the dollar
TAX = 0.02  # the share of each transfer that a taxed token keeps

_EXCHANGES = np.array(["uniswap_v2", "uniswap_v3", "aerodrome", "hidden"])
_DOLLAR_UNITS_PER_WEI = 2000e6 / 1e18  # an ether costs 2,000 dollars, of 6 decimals each

type Reserves = list[list[int]]  # of each pool: how much it holds of its base, and of its token


class Pools:
    """Each pool trades one token against a base, which is WETH or, in a few, the dollar."""

    def __init__(self, rng: np.random.Generator) -> None:
        pools = np.arange(COUNT)
        token = pools % TOKENS
        self.is_taxed = token % 20 == 7
        self.has_dollar_base = (token % 12 == 5) & (pools >= TOKENS)
        # Only Uniswap V2 copes with a token that delivers less than was sent.
        self.exchange = _EXCHANGES[np.where(self.is_taxed, 0, (pools + pools // TOKENS) % len(_EXCHANGES))]
        self.depth_ether: Array = np.where(token == 0, 5000, 5 + rng.lognormal(np.log(50), 0.9, COUNT))

        is_hidden = self.exchange == "hidden"
        self.by_popularity = Choice(pools, (token + 3.0) ** -0.9 * np.where(is_hidden, 0.4, 1))
        is_special = self.is_taxed | self.has_dollar_base | (token == 0)
        groups = {
            "ordinary": ~is_special & ~is_hidden,
            "uniswap_v3": ~is_special & (self.exchange == "uniswap_v3"),
            "hidden": ~is_special & is_hidden,
            "dollar": self.has_dollar_base & ~is_hidden,
            "taxed": self.is_taxed,
        }
        self.suited_to = {name: Choice.by_rank(pools[chosen], 0.5) for name, chosen in groups.items()}

    def opening_reserves(self) -> Reserves:
        token, wei = np.arange(COUNT) % TOKENS, self.depth_ether * 1e18
        bases = wei * np.where(self.has_dollar_base, _DOLLAR_UNITS_PER_WEI, 1)
        tokens = wei * np.where(token == 0, _DOLLAR_UNITS_PER_WEI, 10.0 ** (token % 10))
        return [[int(base), int(held)] for base, held in zip(bases, tokens, strict=True)]
