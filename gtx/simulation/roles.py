"""Who is on a simulated chain, and what each of them sends how often."""

from typing import NamedTuple

from gtx.simulation import kinds


class Habit(NamedTuple):
    """Transactions that one account sends within a block."""

    per_block: float  # how often this happens, among all accounts of the role
    steps: tuple[kinds.Kind, ...]  # a LARGE_BUY among them is sent by some trader instead
    early: bool = False  # near the top of the block
    together: bool = True  # side by side in the block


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
        Habit(0.01, (kinds.PAYMENT,)),
    ),
)
LIQUIDITY_BOT = Role(
    "liquidity_bot",
    (Habit(0.08, (kinds.ADD_LIQUIDITY, kinds.LARGE_BUY, kinds.REMOVE_LIQUIDITY), early=True),),
)
SNIPER = Role(
    "sniper",
    (
        Habit(0.6, (kinds.SNIPE,), early=True),
        Habit(0.3, (kinds.SNIPE, kinds.SNIPE), early=True, together=False),
        Habit(0.3, (kinds.APPROVAL, kinds.SELL)),
    ),
)
# The attacks themselves are not habits: the scenario sets their rate.
ATTACKER = Role("attacker", (Habit(0.03, (kinds.ARBITRAGE,), early=True), Habit(0.01, (kinds.PAYMENT,))))

CROWD = (USER, TRADER, EXCHANGE_WALLET)
ALL = (*CROWD, ARBITRAGEUR, MARKET_MAKER, LIQUIDITY_BOT, SNIPER, ATTACKER)


class Style(NamedTuple):
    """How a sandwich bot works."""

    name: str
    senders: int = 1
    splits_legs: bool = False  # the front and the back come from different accounts
    many_pools: bool = False
    sells: float = 1  # share of what the front bought that the back sells


# Bots are given these styles in turn. The first bot makes most of the attacks.
STYLES = (
    Style("multi_pool", many_pools=True),
    Style("one_sender"),
    Style("two_senders", senders=2, splits_legs=True),
    Style("one_sender"),
    Style("unequal_legs", sells=0.93),
    Style("rotating_senders", senders=4),
    Style("one_sender"),
    Style("multi_pool", many_pools=True),
)
