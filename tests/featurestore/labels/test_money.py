"""What an attack's balances and its victims' losses are worth, and what the attack cost."""

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import connect
from tests.featurestore.labels.blocks import ETHER, Pool, add_blocks, buy, logging, rows, sell, text, transfer

DOLLAR = 10**6


def near(row):
    return tuple(
        pytest.approx(cell, rel=1e-4, abs=0) if isinstance(cell, int | float) else cell for cell in row
    )


def ether_at(dollars, name="dollar pool"):
    """A small trade in a deep pool that leaves ether at about this price."""
    return Pool(name, usdc=10_000 * dollars * DOLLAR, weth=10_000 * ETHER).swap("user", "weth", ETHER // 100)


def on_weth(**options):
    return Pool("pool", weth=100 * ETHER, token=100 * ETHER).attack("weth", 10 * ETHER, 10 * ETHER, **options)


def on(currency):
    return Pool("pool", **{currency: 10**11}, token=100 * ETHER).attack(currency, 10**10, 10**10)


# In these pools the front pays a tenth of the reserve. This is the gain, as a share of the reserve.
GAIN = 0.0173683
# The front pays 10 for 9.0661 tokens, and the back gets 10.55613 for all but one of them.
KEEPING_ONE = 0.55613 + 10 / 9.0661

# name: blocks by their distance from the last, which has the attack, and its revenue in ether and in dollars
CASES = {
    "no dollar price": ({0: on_weth()}, 100 * GAIN, None),
    "a dollar price in the block": ({0: [*on_weth(), ether_at(2000)]}, 100 * GAIN, 200_000 * GAIN),
    "the latest price counts": (
        {9: [ether_at(1900)], 3: [ether_at(2000)], 0: on("usdc")},
        50 * GAIN,
        100_000 * GAIN,
    ),
    "an old price does not": ({101: [ether_at(2000)], 0: on("usdc")}, None, 100_000 * GAIN),
    "a pushed price does not": (
        {3: [ether_at(2000)], 2: [ether_at(2000)], 0: [*on_weth(), ether_at(2_000_000, "pushed")]},
        100 * GAIN,
        200_000 * GAIN,
    ),
    "a token with no price": ({0: on("other")}, None, None),
    "a token priced by a deep pool": (
        {
            1: [Pool("deep", weth=500 * ETHER, other=10**12).swap("user", "weth", ETHER // 100)],
            0: on("other"),
        },
        50 * GAIN,
        None,
    ),
    "a token priced only by a thin pool": (
        {0: [Pool("thin", weth=ETHER, other=10**6).swap("user", "weth", ETHER // 100), *on("other")]},
        None,
        None,
    ),
    "a kept token in a pool that claims a fortune": (
        {
            0: [
                *on_weth(keeps=ETHER),
                Pool("fake", weth=10**6 * ETHER, token=ETHER).swap("x", "weth", 99 * ETHER),
            ]
        },
        KEEPING_ONE,
        None,
    ),
    "a burnt gas token": (
        {0: [*on_weth()[:2], on_weth()[2] + logging(transfer("gas token", "a", "", 6))]},
        100 * GAIN,
        None,
    ),
    "a tax that no log shows": (
        {
            0: [
                buy("a", 100, 1000),
                buy("victim", 50, 400),
                sell("a", 950, 110)._replace(
                    logs=[transfer("pool token", "a", "pool", 950), *sell("a", 902, 110).logs[1:]]
                ),
            ]
        },
        10 / ETHER,
        None,
    ),
}


@pytest.fixture(scope="module")
def valued(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("money"))
    cases = enumerate(CASES.values(), start=1)
    add_blocks(
        store, dict(sorted((1000 * n - ago, block) for n, case in cases for ago, block in case[0].items()))
    )
    label_blocks(store)
    return store


@pytest.fixture(scope="module")
def revenues(valued):
    return {
        block: rest
        for block, *rest in rows(valued, "SELECT block_number, revenue_ether, revenue_usd FROM attacks")
    }


@pytest.mark.parametrize(("number", "name"), [*enumerate(CASES, start=1)])
def test_revenue(revenues, number, name):
    assert tuple(revenues[1000 * number]) == near(CASES[name][1:])


def test_one_block_alone_is_valued_with_the_prices_before_it(valued, revenues):
    with valued.read() as reader, connect(reader, ["attacks"], blocks=BlockSet.of([3000])) as database:
        assert database.sql("SELECT revenue_ether, revenue_usd FROM attacks").fetchall() == [
            (*revenues[3000],)
        ]


def test_a_loss_is_worth_that_share_of_what_the_victim_paid(valued):
    # Alone, the victim's 10 ether would have bought 9.0661 tokens. After the front they buy 7.5570.
    query = "SELECT loss_share, loss_ether, loss_usd FROM victims WHERE block_number = 2000"
    assert rows(valued, query) == [near((0.16646, 1.6646, 3329.2))]


def test_a_bots_totals_leave_out_the_costs_of_attacks_with_no_known_revenue(valued, revenues):
    known = [ether for ether, _ in revenues.values() if ether is not None]
    query = """
        SELECT sum(profit_ether), sum(gas_cost_ether), sum(unvalued_attacks), sum(net_profit_ether)
        FROM leading_bots
    """
    assert rows(valued, query) == [pytest.approx((sum(known), 0.002 * len(known), 3, None))]


def test_prices_are_of_whole_tokens_where_decimals_are_known(valued):
    query = """
        SELECT token, price_ether, price_usd, price_wei
        FROM prices WHERE block_number IN (2997, 6999) ORDER BY 1
    """
    assert rows(valued, query) == [
        near((text("other"), None, None, 5e8)),
        near((text("usdc"), 1 / 2000, 1, 5e8)),
        near((text("weth"), 1, 2000, 1)),
    ]


def test_logs_of_ether_or_weth_show_the_builder_payment_apart_from_the_revenue(store):
    front, victim, back = on_weth()
    unwrapped = logging(transfer("ether", "weth", "bot", ETHER), transfer("ether", "bot", "builder", ETHER))
    add_blocks(store, {1: [front, victim, back], 2: [front, victim, back + unwrapped]})
    add_blocks(store, {3: [front, victim, back + logging(transfer("weth", "bot", "builder", ETHER))]})
    gtx.label(store=store)
    columns = "revenue_ether, gas_cost_ether, tip_ether, builder_payment_ether, net_profit_ether"
    assert rows(store, f"SELECT {columns} FROM attacks ORDER BY block_number") == [
        near((1.73683, 0.002, 0.0012, None, None)),
        *[near((1.73683, 0.002, 0.0012, 1, 0.73483))] * 2,
    ]


def test_a_builder_goes_by_its_text_unless_that_is_none_or_a_clients(store):
    texts = [
        b"by Titan (titanbuilder.xyz) ",
        b"",
        b"Nethermind v1.2",
        b"\xd8\x83\x01\x0b\x06\x84geth",
        b"\x1b[2J",
        None,
    ]
    for number, extra_data in enumerate(texts):
        add_blocks(store, {number: []}, extra_data=extra_data)
    builders = [name for (name,) in rows(store, "SELECT builder FROM blocks ORDER BY block_number")]
    assert builders == ["Titan (titanbuilder.xyz)"] + [text("builder")] * 5
