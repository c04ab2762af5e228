"""The shapes that a simulated attack can take, and which of them each style of bot uses."""

from typing import NamedTuple

from gtx.simulation.kinds import BACK, BACK_AND_FRONT, FRONT, LARGE_BUY, LARGE_SELL, Kind


class Shape(NamedTuple):
    name: str
    steps: tuple[Kind, ...] = (FRONT, LARGE_BUY, BACK)
    pools: str = "ordinary"  # a key of Pools.suited_to
    pool_per_victim: bool = False
    gas: float = 1  # of each leg, compared with a leg that makes one swap
    distance: float = 0  # the share of the block that lies between the victim and the back


PLAIN = Shape("plain")
SEVERAL_VICTIMS = Shape("several_victims", (FRONT, LARGE_BUY, LARGE_BUY, BACK))
SEVERAL_FRONTS = Shape("several_fronts", (FRONT, LARGE_BUY, FRONT, LARGE_BUY, BACK))
CHAINED = Shape("chained", (FRONT, LARGE_BUY, BACK_AND_FRONT, LARGE_BUY, BACK), pool_per_victim=True)
TWO_POOLS = Shape("two_pools", SEVERAL_VICTIMS.steps, pool_per_victim=True, gas=1.7)
TWO_HOPS = Shape("two_hops", pools="dollar", gas=1.7)
TWO_SWAPS = Shape("two_swaps", gas=1.3)
WITH_LIQUIDITY = Shape("with_liquidity", pools="uniswap_v3", gas=2.6)
FAR_APART = Shape("far_apart", distance=0.3)
PROFIT_IN_TOKEN = Shape("profit_in_token")
SELL_FIRST = Shape("sell_first", (FRONT, LARGE_SELL, BACK))
TAXED_TOKEN = Shape("taxed_token", pools="taxed", gas=1.5)
UNKNOWN_EXCHANGE = Shape("unknown_exchange", pools="hidden")

ALL = (
    *(PLAIN, SEVERAL_VICTIMS, SEVERAL_FRONTS, CHAINED, TWO_POOLS, TWO_HOPS, TWO_SWAPS),
    *(WITH_LIQUIDITY, FAR_APART, PROFIT_IN_TOKEN, SELL_FIRST, TAXED_TOKEN, UNKNOWN_EXCHANGE),
)


class Style(NamedTuple):
    """How a sandwich bot works."""

    name: str
    shapes: tuple[Shape, ...] = (PLAIN,)  # it picks one of these for each attack
    senders: int = 1  # how many accounts it uses at a time
    splits_legs: bool = False  # the back comes from another account than the front


# The first is the style of the leading bot, which makes most attacks. The others are given out in turn.
STYLES = (
    Style(
        "multi_pool",
        (
            *[PLAIN] * 8,
            *[TWO_POOLS] * 4,
            *(SEVERAL_VICTIMS, SEVERAL_FRONTS, CHAINED, TWO_HOPS, TWO_SWAPS, WITH_LIQUIDITY, SELL_FIRST),
        ),
    ),
    Style("one_sender", (PLAIN, PLAIN, PLAIN, TAXED_TOKEN)),
    Style("two_senders", senders=2, splits_legs=True),
    Style("one_sender", (PLAIN, PLAIN, SEVERAL_VICTIMS, FAR_APART)),
    Style("unequal_legs", (PROFIT_IN_TOKEN,)),
    Style("rotating_senders", (PLAIN, PLAIN, SELL_FIRST), senders=4),
    Style("one_sender"),
)
