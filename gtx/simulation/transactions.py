"""Give scheduled transactions their recipients, gas, prices, values and outcomes."""

from typing import NamedTuple

import numpy as np

from gtx.simulation import kinds, pools, roles, shapes
from gtx.simulation.choice import Array
from gtx.simulation.population import Population
from gtx.simulation.schedule import Schedule


class Details(NamedTuple):
    """Arrays with an entry for each scheduled transaction."""

    recipient: Array  # -1 where a contract is created
    method: Array  # 0 where there is no calldata
    size_wei: Array  # what it pays or trades
    value_wei: Array
    gas_used: Array
    gas_limit: Array
    tip_share: Array  # of the base fee
    success: Array


def draw_details(population: Population, schedule: Schedule, rng: np.random.Generator) -> Details:
    sender, count = schedule.sender, len(schedule.sender)
    of_kind = {
        field: np.array([getattr(kind, field) for kind in kinds.ALL])[schedule.kind]
        for field in kinds.Kind._fields[1:]
    }
    is_payment = schedule.is_a(kinds.PAYMENT, kinds.TOP_UP)
    is_own_call = of_kind["target"] == kinds.Target.OWN_CONTRACT
    recipient = _recipients(population, schedule, of_kind["target"], rng)
    success = rng.random(count) >= of_kind["fails"] * population.failure_factor[sender]

    gas = of_kind["gas"] * np.exp(of_kind["gas_sigma"] * rng.standard_normal(count))
    gas *= np.where(is_payment, 1, population.gas_factor[sender])
    gas *= np.where(is_own_call, np.array([shape.gas for shape in shapes.ALL])[schedule.shape], 1)
    headroom = np.where(is_payment & (sender % 3 > 0), 1, population.gas_headroom[sender])
    gas_limit = np.maximum(gas * headroom, population.fixed_gas_limit[sender])
    gas_used = np.maximum(np.where(success, gas, gas * 0.3), kinds.PAYMENT.gas)

    # Builders put ordinary transactions with higher tips first, so an early place implies a higher tip.
    place_effect = np.where(of_kind["tip"] < 0.1, 3 * (0.5 - schedule.place), 0)
    tip_share = of_kind["tip"] * population.tip_factor[sender]
    tip_share *= np.exp(place_effect + 0.8 * rng.standard_normal(count))

    size_wei = _sizes_wei(population, schedule, rng)
    value_wei = np.where(rng.random(count) < of_kind["pays"], size_wei, 0)
    packs = is_own_call & population.packs_value[sender]
    value_wei[packs] = np.floor(rng.lognormal(19, 1.5, packs.sum()))

    method = np.where(of_kind["method"] > 0, of_kind["method"], population.methods[recipient])
    method = method.astype(np.uint32)
    method[is_own_call] ^= schedule.kind[is_own_call].astype(np.uint32)
    packs = is_own_call & population.packs_method[sender]
    method[packs] = rng.integers(1, 2**32, packs.sum())
    method[is_payment] = 0
    gas_used, gas_limit = gas_used.astype(np.int64), np.maximum(gas_limit, gas_used).astype(np.int64)
    return Details(recipient, method, size_wei, value_wei, gas_used, gas_limit, tip_share, success)


def place_bids(
    population: Population, schedule: Schedule, details: Details, revenue_wei: Array, base_fee: Array
) -> Array:
    """Have each bot offer the builder nearly all that it earns, as competing bots must.

    Most bid by the tip of their last transaction, which is set in `details`. The others send the builder
    ether: the result says how much, for each transaction.
    """
    surplus = revenue_wei - details.gas_used * base_fee
    legs = schedule.is_a(*kinds.LEGS)
    surplus[legs] = np.bincount(schedule.attack[legs], surplus[legs])[schedule.attack[legs]]
    bids = schedule.is_a(kinds.BACK) | (~legs & (revenue_wei != 0))
    bid = np.floor(np.maximum(surplus, 0) * population.bid_share[schedule.sender]) * bids
    is_direct = population.pays_builder_directly[schedule.sender]
    details.tip_share[bids] = (bid * ~is_direct / details.gas_used / base_fee)[bids]
    return np.asarray(np.where(is_direct, bid, 0))


def _recipients(population: Population, schedule: Schedule, target: Array, rng: np.random.Generator) -> Array:
    contract = population.bot_contracts[population.bot_of[schedule.sender]]
    recipient = np.where(target == kinds.Target.OWN_CONTRACT, contract, -1)
    funded = np.flatnonzero(target == kinds.Target.BOT_SENDER)
    bot = schedule.sender[funded] - population.members[roles.FUNDER][0]
    recipient[funded] = population.sender_of(bot, schedule.block[funded], rng.integers(0, 4, len(funded)))
    for where, choice in (
        (kinds.Target.PERSON, population.senders[roles.USER]),
        (kinds.Target.TOKEN, population.tokens),
        (kinds.Target.APP, population.apps),
        (kinds.Target.ROUTER, population.routers),
    ):
        rows = np.flatnonzero(target == where)
        recipient[rows] = choice.draw(rng, len(rows))
    # Some payments are deposits at an exchange or top-ups of any account, a bot's included.
    payments = np.flatnonzero(target == kinds.Target.PERSON)
    luck = rng.random(len(payments))
    deposits, top_ups = payments[luck < 0.15], payments[luck > 0.7]
    recipient[deposits] = population.senders[roles.EXCHANGE_WALLET].draw(rng, len(deposits))
    recipient[top_ups] = rng.integers(0, population.accounts, len(top_ups))
    return recipient


def _sizes_wei(population: Population, schedule: Schedule, rng: np.random.Generator) -> Array:
    ether = 0.055 * population.wealth[schedule.sender] * rng.lognormal(0, 1.4, len(schedule.sender))
    depth = population.pools.depth_ether[schedule.pool]
    ether = np.where(schedule.is_a(kinds.BUY, kinds.SELL, kinds.SNIPE), np.minimum(ether, depth / 100), ether)
    # A victim must move the price by more than the attacker loses in fees and tax, and then pay for its gas.
    rows = np.flatnonzero(schedule.is_a(*kinds.VICTIMS))
    depth, is_taxed = np.minimum(depth[rows], 1000), population.pools.is_taxed[schedule.pool[rows]]
    break_even = depth * (0.007 + 1.3 * pools.TAX * is_taxed)
    ether[rows] = break_even + np.sqrt(depth) * (0.06 + rng.lognormal(-4, 1, len(rows)).clip(max=0.5))
    return np.ceil(ether * 1e5) * 1e13
