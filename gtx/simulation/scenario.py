"""What a simulated chain holds: its settings, its kinds of transaction and who sends them how often.

Rates, gas and tips follow mainnet blocks of July 2023.
"""

from enum import IntEnum, auto
from typing import NamedTuple

from msgspec import Struct


class Scenario(Struct, frozen=True, kw_only=True):
    seed: int = 0
    accounts: int = 80_000  # ordinary users; each sends something sooner or later
    bots: int = 80  # sandwich bots on the exchanges that `gtx label` knows
    hidden_bots: int = 10  # sandwich bots that work only on the exchange that it does not know
    transactions_per_block: int = 190
    attacks_per_block: float = 0.8
    logs: bool = True  # without them, calldata is left out too


class Target(IntEnum):
    PERSON = auto()
    TOKEN = auto()
    APP = auto()
    ROUTER = auto()
    OWN_CONTRACT = auto()
    NOBODY = auto()


class Kind(NamedTuple):
    """One kind of transaction. Each account varies these figures by traits of its own."""

    name: str
    target: Target
    gas: int
    gas_spread: float  # standard deviation of its logarithm
    method: int = 0  # 0: the called contract's own
    pays: float = 0  # share that send ether
    tip: float = 0.02  # as a share of the base fee
    fails: float = 0


PAYMENT = Kind("payment", Target.PERSON, 21_000, 0, pays=1)
TOKEN_TRANSFER = Kind("token_transfer", Target.TOKEN, 50_000, 0.25, 0xA9059CBB, fails=0.02)
APPROVAL = Kind("approval", Target.TOKEN, 46_500, 0.05, 0x095EA7B3)
APP_CALL = Kind("app_call", Target.APP, 110_000, 0.7, pays=0.3, fails=0.1)
CREATION = Kind("creation", Target.NOBODY, 1_200_000, 0.6, 0x60806040)
BUY = Kind("buy", Target.ROUTER, 150_000, 0.25, 0x7FF36AB5, pays=1, fails=0.1)
SELL = Kind("sell", Target.ROUTER, 165_000, 0.25, 0x791AC947, fails=0.1)
BAIT = BUY._replace(name="bait", fails=0)  # a purchase large enough to be worth attacking
SNIPE = BUY._replace(name="snipe", tip=1.5, fails=0.6)
ARBITRAGE = Kind("arbitrage", Target.OWN_CONTRACT, 175_000, 0.25, tip=1.2, fails=0.12)
QUOTE = Kind("quote", Target.OWN_CONTRACT, 120_000, 0.15, tip=0.8, fails=0.06)
ADD_LIQUIDITY = Kind("add_liquidity", Target.OWN_CONTRACT, 260_000, 0.15, tip=0)
REMOVE_LIQUIDITY = Kind("remove_liquidity", Target.OWN_CONTRACT, 150_000, 0.15, tip=1.5)
FRONT = Kind("front", Target.OWN_CONTRACT, 118_000, 0.13, tip=0)
BACK = Kind("back", Target.OWN_CONTRACT, 102_000, 0.11, tip=2.5)

KINDS = (
    *(PAYMENT, TOKEN_TRANSFER, APPROVAL, APP_CALL, CREATION, BUY, SELL, BAIT, SNIPE),
    *(ARBITRAGE, QUOTE, ADD_LIQUIDITY, REMOVE_LIQUIDITY, FRONT, BACK),
)


class Habit(NamedTuple):
    """Transactions that an account sends in one block, and how often the whole role does so."""

    per_block: float
    steps: tuple[Kind, ...]  # a BAIT among them is some trader's, not the account's
    early: bool = False  # near the top of the block
    together: bool = True  # side by side in the block


class Role(NamedTuple):
    name: str
    habits: tuple[Habit, ...]


USER = Role(
    "user",
    (
        Habit(42, (PAYMENT,)),
        Habit(24, (TOKEN_TRANSFER,)),
        Habit(15, (APPROVAL,)),
        Habit(22, (APP_CALL,)),
        Habit(0.09, (CREATION,)),
        Habit(0.3, (PAYMENT, TOKEN_TRANSFER), together=False),
        Habit(0.3, (APPROVAL, APP_CALL)),
    ),
)
TRADER = Role(
    "router_user",
    (
        Habit(21, (BUY,)),
        Habit(17, (SELL,)),
        Habit(0.6, (BAIT,), early=True),
        Habit(5, (APPROVAL,)),
        Habit(3, (PAYMENT,)),
        Habit(0.5, (APPROVAL, SELL)),
        Habit(0.1, (BUY, SELL)),
    ),
)
EXCHANGE_WALLET = Role(
    "exchange_wallet",
    (
        Habit(4, (PAYMENT,)),
        Habit(4, (TOKEN_TRANSFER,)),
        Habit(2.5, (PAYMENT, TOKEN_TRANSFER, TOKEN_TRANSFER)),
        Habit(1.2, (PAYMENT, TOKEN_TRANSFER) * 4),
    ),
)
ARBITRAGEUR = Role(
    "arbitrage_bot",
    (
        Habit(1.3, (ARBITRAGE,), early=True),
        Habit(0.3, (ARBITRAGE,)),
        Habit(0.2, (ARBITRAGE, ARBITRAGE), early=True, together=False),
        Habit(0.1, (ARBITRAGE, BAIT, ARBITRAGE), early=True),
        Habit(0.02, (PAYMENT,)),
    ),
)
MARKET_MAKER = Role(
    "market_maker",
    (
        Habit(0.6, (QUOTE,), early=True),
        Habit(0.3, (QUOTE, QUOTE), early=True, together=False),
        Habit(0.01, (PAYMENT,)),
    ),
)
LIQUIDITY_BOT = Role("liquidity_bot", (Habit(0.08, (ADD_LIQUIDITY, BAIT, REMOVE_LIQUIDITY), early=True),))
SNIPER = Role(
    "sniper",
    (
        Habit(0.6, (SNIPE,), early=True),
        Habit(0.3, (SNIPE, SNIPE), early=True, together=False),
        Habit(0.3, (APPROVAL, SELL)),
    ),
)
# Attacks come on top of these, at the scenario's rate.
ATTACKER = Role("attacker", (Habit(0.03, (ARBITRAGE,), early=True), Habit(0.01, (PAYMENT,))))

CROWD = (USER, TRADER, EXCHANGE_WALLET)
ROLES = (*CROWD, ARBITRAGEUR, MARKET_MAKER, LIQUIDITY_BOT, SNIPER, ATTACKER)


class Style(NamedTuple):
    """How a sandwich bot works."""

    name: str
    senders: int = 1
    splits_legs: bool = False  # the front and the back come from different accounts
    many_pools: bool = False
    sells: float = 1  # share of what the front bought that the back sells


# Bots take these in turn. The first bot makes most attacks.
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

HIDDEN_EXCHANGE = "hidden"
EXCHANGES = ("uniswap_v2", "uniswap_v3", "aerodrome", HIDDEN_EXCHANGE)
