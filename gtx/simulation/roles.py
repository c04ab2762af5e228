"""Who is on a simulated chain, and what each of them sends how often."""

from typing import NamedTuple

from gtx.simulation import kinds


class Habit(NamedTuple):
    """Transactions that one account sends within a block."""

    per_block: float  # how often this happens, among all accounts of the role
    steps: tuple[kinds.Kind, ...]
    early: bool = False  # near the top of the block
    together: bool = True  # side by side in the block
    pools: str | None = None  # a key of Pools.suited_to, if all steps trade in one pool


class Role(NamedTuple):
    name: str
    habits: tuple[Habit, ...]


USER = Role(
    "user",
    (
        Habit(42, (kinds.PAYMENT,)),
        Habit(24, (kinds.TOKEN_TRANSFER,)),
        Habit(15, (kinds.APPROVAL,)),
        Habit(22, (kinds.APP_CALL,)),
        Habit(0.09, (kinds.CREATION,)),
        Habit(0.3, (kinds.PAYMENT, kinds.TOKEN_TRANSFER), together=False),
        Habit(0.3, (kinds.APPROVAL, kinds.APP_CALL)),
    ),
)
TRADER = Role(
    "router_user",
    (
        Habit(21, (kinds.BUY,)),
        Habit(17, (kinds.SELL,)),
        Habit(0.6, (kinds.LARGE_BUY,), early=True),
        Habit(5, (kinds.APPROVAL,)),
        Habit(3, (kinds.PAYMENT,)),
        Habit(0.5, (kinds.APPROVAL, kinds.SELL)),
        Habit(0.1, (kinds.BUY, kinds.SELL)),
    ),
)
EXCHANGE_WALLET = Role(
    "exchange_wallet",
    (
        Habit(4, (kinds.PAYMENT,)),
        Habit(4, (kinds.TOKEN_TRANSFER,)),
        Habit(2.5, (kinds.PAYMENT, kinds.TOKEN_TRANSFER, kinds.TOKEN_TRANSFER)),
        Habit(1.2, (kinds.PAYMENT, kinds.TOKEN_TRANSFER) * 4),
    ),
)
ARBITRAGEUR = Role(
    "arbitrage_bot",
    (
        Habit(1.3, (kinds.ARBITRAGE,), early=True),
        Habit(0.3, (kinds.ARBITRAGE,)),
        Habit(0.2, (kinds.ARBITRAGE, kinds.ARBITRAGE), early=True, together=False),
        Habit(0.1, (kinds.ARBITRAGE, kinds.LARGE_BUY, kinds.ARBITRAGE), early=True),
        Habit(0.02, (kinds.PAYMENT,)),
    ),
)
MARKET_MAKER = Role(
    "market_maker",
    (
        Habit(0.6, (kinds.QUOTE,), early=True),
        Habit(0.3, (kinds.QUOTE, kinds.QUOTE), early=True, together=False),
        Habit(0.1, (kinds.UNTIPPED_QUOTE, kinds.LARGE_BUY, kinds.QUOTE), early=True),
        Habit(0.01, (kinds.PAYMENT,)),
    ),
)
LIQUIDATOR = Role(
    "liquidator",
    (Habit(0.03, (kinds.LIQUIDATION,), early=True), Habit(0.05, (kinds.ARBITRAGE,), early=True)),
)
_JUST_IN_TIME = (kinds.ADD_LIQUIDITY, kinds.LARGE_BUY, kinds.REMOVE_LIQUIDITY)
LIQUIDITY_BOT = Role("liquidity_bot", (Habit(0.08, _JUST_IN_TIME, early=True, pools="uniswap_v3"),))
SNIPER = Role(
    "sniper",
    (
        Habit(0.6, (kinds.SNIPE,), early=True),
        Habit(0.3, (kinds.SNIPE, kinds.SNIPE), early=True, together=False),
        Habit(0.3, (kinds.APPROVAL, kinds.SELL)),
    ),
)
FUNDER = Role("funder", (Habit(0.3, (kinds.TOP_UP,)),))
# The attacks themselves are not habits: the scenario sets their rate.
ATTACKER = Role("attacker", (Habit(0.08, (kinds.ARBITRAGE,), early=True), Habit(0.01, (kinds.PAYMENT,))))

CROWD = (USER, TRADER, EXCHANGE_WALLET)
BOTS_PER_ATTACKER = {ATTACKER: 1, ARBITRAGEUR: 4, MARKET_MAKER: 1, LIQUIDATOR: 0.5, LIQUIDITY_BOT: 0.25}
ALL = (*BOTS_PER_ATTACKER, *CROWD, SNIPER, FUNDER)
