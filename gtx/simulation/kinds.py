"""The kinds of transaction on a simulated chain, with their usual gas, tips and failure rates."""

from enum import IntEnum, auto
from typing import NamedTuple


class Target(IntEnum):
    PERSON = auto()
    TOKEN = auto()
    APP = auto()
    ROUTER = auto()
    OWN_CONTRACT = auto()
    BOT_SENDER = auto()
    NOBODY = auto()


class Kind(NamedTuple):
    """One kind of transaction. Each account varies these figures by traits of its own."""

    name: str
    target: Target
    gas: int
    gas_sigma: float  # standard deviation of the logarithm of the gas
    method: int = 0  # 0 if each contract has a method id of its own
    pays: float = 0  # the share of such transactions that send ether
    tip: float = 0.02  # as a share of the base fee
    fails: float = 0  # the share that fail


PAYMENT = Kind("payment", Target.PERSON, 21_000, 0, pays=1)
TOP_UP = PAYMENT._replace(name="top_up", target=Target.BOT_SENDER)
TOKEN_TRANSFER = Kind("token_transfer", Target.TOKEN, 50_000, 0.25, 0xA9059CBB, fails=0.02)
APPROVAL = Kind("approval", Target.TOKEN, 46_500, 0.05, 0x095EA7B3)
APP_CALL = Kind("app_call", Target.APP, 110_000, 0.7, pays=0.3, fails=0.1)
CREATION = Kind("creation", Target.NOBODY, 1_200_000, 0.6, 0x60806040)
BUY = Kind("buy", Target.ROUTER, 150_000, 0.25, 0x7FF36AB5, pays=1, fails=0.1)
SELL = Kind("sell", Target.ROUTER, 165_000, 0.25, 0x791AC947, fails=0.1)
LARGE_BUY = BUY._replace(name="large_buy", fails=0)  # a purchase large enough to be worth attacking
LARGE_SELL = SELL._replace(name="large_sell", fails=0)
SNIPE = BUY._replace(name="snipe", tip=1.5, fails=0.6)
# A bot's own contract swaps more cheaply than a router. A bid replaces its tip if its revenue is known.
ARBITRAGE = Kind("arbitrage", Target.OWN_CONTRACT, 190_000, 0.3, tip=1.2, fails=0.12)
QUOTE = Kind("quote", Target.OWN_CONTRACT, 120_000, 0.2, tip=0.8, fails=0.06)
UNTIPPED_QUOTE = QUOTE._replace(name="untipped_quote", tip=0)  # in a bundle whose last transaction pays
LIQUIDATION = Kind("liquidation", Target.OWN_CONTRACT, 480_000, 0.25, tip=2, fails=0.3)
ADD_LIQUIDITY = Kind("add_liquidity", Target.OWN_CONTRACT, 260_000, 0.15, tip=0)
REMOVE_LIQUIDITY = Kind("remove_liquidity", Target.OWN_CONTRACT, 150_000, 0.15, tip=1.5)
FRONT = Kind("front", Target.OWN_CONTRACT, 120_000, 0.2, tip=0)
BACK = Kind("back", Target.OWN_CONTRACT, 110_000, 0.2, tip=2.5)
BACK_AND_FRONT = Kind("back_and_front", Target.OWN_CONTRACT, 190_000, 0.2, tip=0)

VICTIMS = (LARGE_BUY, LARGE_SELL)  # sent by some trader, whoever's habit or attack they are part of
LEGS = (FRONT, BACK, BACK_AND_FRONT)
ALL = (
    *(PAYMENT, TOP_UP, TOKEN_TRANSFER, APPROVAL, APP_CALL, CREATION, BUY, SELL, *VICTIMS, SNIPE),
    *(ARBITRAGE, QUOTE, UNTIPPED_QUOTE, LIQUIDATION, ADD_LIQUIDITY, REMOVE_LIQUIDITY, *LEGS),
)
