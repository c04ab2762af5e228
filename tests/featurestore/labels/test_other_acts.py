"""Arbitrages, liquidations and just-in-time liquidity."""

import pytest

from gtx.etl.store import Store
from gtx.featurestore.labels.labelling import label_blocks
from tests.featurestore.labels.blocks import (
    ETHER,
    V2_SWAP,
    Transaction,
    add_blocks,
    attack,
    buy,
    event,
    logging,
    name_of,
    rows,
    transfer,
)

BOT = {"via": "bot", "funds": "bot"}
AAVE = "LiquidationCall(address,address,address,uint256,uint256,address,bool)"
AAVE_V1 = "LiquidationCall(address,address,address,uint256,uint256,uint256,address,bool,uint256)"
LIQUIDATIONS = {
    "aave_v1": (AAVE_V1, ["collateral", "debt", "borrower"], [1, 1, 0, "bot", 0, 1]),
    "aave": (AAVE, ["collateral", "debt", "borrower"], [1, 1, "bot", 0]),
    "compound_v2": (
        "LiquidateBorrow(address,address,uint256,address,uint256)",
        [],
        ["bot", "borrower", 1, "c", 1],
    ),
    "compound_v3": (
        "AbsorbCollateral(address,address,address,uint256,uint256)",
        ["bot", "borrower", "asset"],
        [1, 1],
    ),
    "morpho": (f"Liquidate(bytes32,address,address{',uint256' * 5})", ["id", "bot", "borrower"], [1] * 5),
}


def sold_elsewhere(tokens, ether, *, to="second", logs=V2_SWAP):
    moved = [transfer("pool token", "bot", to, tokens), transfer("weth", to, "bot", ether)]
    return logging(*moved, *([event(to, logs, "ab", [0, tokens, ether, 0])] if logs else []))


def liquidation(signature, indexed, words, collateral="weth"):
    moved = [transfer("weth", "bot", "lender", ETHER), transfer(collateral, "lender", "bot", 3 * ETHER)]
    return Transaction("liquidator", "bot", [*moved, event("lender", signature, indexed, words)])


def provided(between, *, removed=77, remover="provider"):
    position = ["bot", "low", "high"]
    mint = event(
        "pool", "Mint(address,address,int24,int24,uint128,uint256,uint256)", position, ["bot", 77, 1, 1]
    )
    burn = event("pool", "Burn(address,int24,int24,uint128,uint256,uint256)", position, [removed, 1, 1])
    return [
        Transaction("provider", "bot", [transfer("weth", "bot", "pool", 10 * ETHER), mint]),
        between,
        Transaction(remover, "bot", [burn, transfer("weth", "pool", "bot", 11 * ETHER)]),
    ]


PURCHASE = buy("arbitrageur", ETHER, 1000, **BOT)
BLOCKS = {
    1: [PURCHASE + sold_elsewhere(1000, 3 * ETHER)],
    2: [PURCHASE + sold_elsewhere(1000, 3 * ETHER, logs="Unknown()")],
    3: [PURCHASE + sold_elsewhere(1000, ETHER - 1)],
    4: [PURCHASE + sold_elsewhere(1500, 3 * ETHER)],  # It also sells stock.
    5: [buy("solver", ETHER, 1000, **BOT) + sold_elsewhere(1000, 3 * ETHER, to="client", logs=None)],
    **{10 + number: [liquidation(*fields)] for number, fields in enumerate(LIQUIDATIONS.values())},
    15: [liquidation(*LIQUIDATIONS["aave"], collateral="unpriced")],
    20: provided(buy("user", 5, 5)),
    21: provided(buy("user", 5, 5), remover="second key"),
    22: provided(buy("user", 5, 5), removed=76),
    23: provided(buy("user", 5, 5, pool="other")),
    30: [leg + extra for leg, extra in zip(attack("both", bot="bot"), provided(logging()), strict=True)],
    31: [buy("both", ETHER, 1000, **BOT) + sold_elsewhere(1000, 3 * ETHER)] * 2,
}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    add_blocks(store := Store(tmp_path_factory.mktemp("acts")), BLOCKS)
    label_blocks(store)
    return store


def test_an_arbitrage_is_a_cycle_through_pools_that_gains(labelled):
    query = "SELECT block_number, revenue_ether, gas_cost_ether FROM arbitrages ORDER BY ALL"
    assert rows(labelled, query) == [(block, 2, 0.001) for block in (1, 2, 31, 31)]


def test_each_lenders_event_names_the_borrower_and_the_liquidator(labelled):
    found = rows(
        labelled, "SELECT protocol, borrowers, revenue_ether FROM liquidations ORDER BY block_number"
    )
    assert [(protocol, name_of(borrower), revenue) for protocol, [borrower], revenue in found] == [
        *((protocol, "borrower", 2) for protocol in LIQUIDATIONS),
        ("aave", "borrower", None),
    ]


def test_liquidity_is_just_in_time_when_all_of_it_leaves_after_anothers_swap(labelled):
    query = "SELECT block_number, leg_indexes, revenue_ether FROM jit_liquidity ORDER BY ALL"
    assert rows(labelled, query) == [(20, [0, 2], 1), (21, [0, 2], 1)]
    assert rows(labelled, "SELECT attack_id FROM attacks") == [("30-0-2",)]


def test_labels_say_what_each_account_does(labelled):
    found = rows(labelled, "SELECT address, label, strategy FROM labels")
    assert {name_of(address): rest for address, *rest in found} == {
        "both": [1, "sandwich"],
        "arbitrageur": [0, "arbitrage"],
        "liquidator": [0, "liquidation"],
        **{name: [0, "jit_liquidity"] for name in ("provider", "second key")},
        **{name: [0, None] for name in ("solver", "user", "victim")},
    }
