"""The sandwich rule, on blocks small enough to check on paper."""

import random
from collections import defaultdict

import pytest

import gtx
from benchmarks.label_loop import find_sandwiches
from gtx.etl.store import Store
from tests.featurestore.labels.blocks import (
    V4_SWAP,
    Transaction,
    add_blocks,
    attack,
    buy,
    event,
    rows,
    sell,
    transfer,
)

BOT = {"via": "bot", "funds": "bot"}
VICTIM = buy("victim", 50, 400)
BYSTANDER = Transaction("bystander", "app", [])


def wrapping(sender, paid, received):
    """A purchase with ether, for which the router pays the pool."""
    logs = buy(sender, paid, received).logs
    wrap = event("weth", "Deposit(address,uint256)", ["router"], [paid])
    return Transaction(sender, "router", [wrap, transfer("weth", "router", "pool", paid), *logs[1:]])


def unwrapping(sender, paid, received):
    paid_in, _, swap = sell(sender, paid, received).logs
    unwrap = event("weth", "Withdrawal(address,uint256)", ["router"], [received])
    return Transaction(
        sender, "router", [paid_in, transfer("weth", "pool", "router", received), swap, unwrap]
    )


def on_v4(sender, amount0, amount1, pool="pool"):
    return Transaction(
        sender, sender[:3], [event("manager", V4_SWAP, [pool, "x"], [amount0, amount1, 1, 1, 1, 1])]
    )


def curve(sender, sold_id, sold, bought_id, bought):
    signature = "TokenExchange(address,int128,uint256,int128,uint256)"
    return Transaction(
        sender, "pool", [event("pool", signature, [sender], [sold_id, sold, bought_id, bought])]
    )


def with_dust(transaction, payer, payee):
    return transaction + Transaction("", "", [transfer("pool token", payer, payee, 2)])


# name: the block, its sandwiches as (front, victims, back, profit), and the reasons of its near misses
CASES = {
    "one sender": (attack("a"), [(0, [1], 2, 10)], []),
    "two senders of one contract": (attack("a", "b", bot="bot"), [(0, [1], 2, 10)], []),
    "the front buys for the back's sender": (
        [buy("a", 100, 1000, funds="b"), VICTIM, sell("b", 1000, 110)],
        [(0, [1], 2, 10)],
        [],
    ),
    "a sale is attacked": (
        [sell("a", 1000, 100), sell("victim", 500, 40), buy("a", 100, 1200)],
        [(0, [1], 2, 200)],
        [],
    ),
    "several victims among other trades": (
        [buy("a", 100, 1000), VICTIM, sell("x", 9, 1), BYSTANDER, buy("y", 5, 30), sell("a", 1000, 110)],
        [(0, [1, 4], 5, 10)],
        [],
    ),
    "half is kept": ([buy("a", 100, 1000), VICTIM, sell("a", 500, 60)], [(0, [1], 2, 10)], []),
    "old stock is sold too": ([buy("a", 100, 1000), VICTIM, sell("a", 2000, 240)], [(0, [1], 2, 20)], []),
    "equal legs of 256 bits": (
        [buy("a", 2**255 + 1, 2**250), VICTIM, sell("a", 2**250, 2**255 + 8)],
        [(0, [1], 2, 7)],
        [],
    ),
    "a leg of two swaps": (
        [buy("a", 50, 600) + buy("a", 50, 400), VICTIM, sell("a", 1000, 110)],
        [(0, [1], 2, 10)],
        [],
    ),
    "two attacks in one pool": (attack("a") * 2, [(0, [1], 2, 10), (3, [4], 5, 10)], ["no victim"]),
    "a sale between two attacks is not a victim": (
        [*attack("a"), sell("x", 900, 80), buy("a", 100, 1100), VICTIM, sell("a", 1100, 110)],
        [(0, [1], 2, 10), (4, [5], 6, 10)],
        [],
    ),
    "one leg closes an attack and opens the next": (
        [buy("a", 100, 1000), VICTIM, sell("a", 2000, 220), sell("x", 900, 80), buy("a", 110, 1100)],
        [(0, [1], 2, 10), (2, [3], 4, 100)],
        [],
    ),
    "nested attacks": (
        [buy("outer", 100, 1000), *attack("inner"), sell("outer", 1000, 105)],
        [(0, [1, 2], 4, 5), (1, [2], 3, 10)],
        [],
    ),
    "a losing pool of a winning attack": (
        [
            buy("a", 100, 1000) + buy("a", 10, 10, pool="other"),
            VICTIM + buy("victim", 1, 1, pool="other"),
            sell("a", 1000, 110) + sell("a", 10, 9, pool="other"),
        ],
        [(0, [1], 2, -1), (0, [1], 2, 10)],
        [],
    ),
    "one sender on V4 with no transfers": (
        [on_v4("a", -100, 1000), on_v4("victim", -50, 400), on_v4("a", 110, -1000)],
        [(0, [1], 2, 10)],
        [],
    ),
    "two senders on V4 with no transfers": (
        [on_v4("bot1", -100, 1000), on_v4("victim", -50, 400), on_v4("bot2", 110, -1000)],
        [],
        ["no keeper"],
    ),
    "another pool of the same contract": (
        [on_v4("a", -100, 1000), on_v4("victim", -50, 400, "other"), on_v4("a", 110, -1000)],
        [],
        ["no victim"],
    ),
    "other coins of a Curve pool": (
        [
            curve("a", 0, 100, 1, 99),
            curve("x", 0, 5, 2, 5),
            curve("y", 0, 5, 1, 4),
            curve("a", 1, 99, 0, 101),
        ],
        [(0, [2], 3, 1)],
        [],
    ),
    "strangers on one router": (attack("a", "b"), [], []),
    "strangers for whom the router wraps ether": (
        [wrapping("a", 100, 1000), buy("victim", 50, 400, via="other"), unwrapping("b", 1000, 110)],
        [],
        [],
    ),
    "strangers who leave and sweep up dust": (
        [
            with_dust(buy("a", 100, 1000), "a", "router"),
            buy("victim", 50, 400, via="other"),
            with_dust(sell("b", 1000, 110), "router", "b"),
        ],
        [],
        [],
    ),
    "three clients of a custodian": (
        [buy("c", 7, 70, **BOT), *attack("a", "b", bot="bot")],
        [],
        [],
    ),
    "two clients of a custodian": (
        [buy("a", 100, 1000, **BOT), VICTIM, BYSTANDER, sell("b", 950, 105, **BOT)],
        [],
        ["unlike legs"],
    ),
    "a relayer for two users": (
        [buy("relayer", 100, 1000, funds="a"), VICTIM, sell("relayer", 1000, 110, funds="b")],
        [],
        ["no keeper"],
    ),
    "nobody between": ([buy("a", 100, 1000), sell("a", 1000, 99)], [], ["no victim"]),
    "only the trader between": (
        [buy("a", 100, 1000), buy("a", 50, 400), sell("a", 1400, 151)],
        [],
        ["no victim"],
    ),
    "a loss": ([buy("a", 100, 1000), VICTIM, sell("a", 1000, 99)], [], ["no profit"]),
    "a tenth is sold": ([buy("a", 100, 1000), VICTIM, sell("a", 100, 11)], [], ["unlike legs"]),
}
COLUMNS = "block_number, front_index, victim_indexes, back_index, profit"


@pytest.fixture(scope="module")
def cases_store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("cases"))
    add_blocks(store, {number: block for number, (block, _, _) in enumerate(CASES.values())})
    gtx.label(store=store)
    return store


@pytest.fixture(scope="module")
def verdicts(cases_store):
    found = defaultdict(lambda: ([], []))
    for block, *sandwich, profit in rows(cases_store, f"SELECT {COLUMNS} FROM sandwiches ORDER BY ALL"):
        found[block][0].append((*sandwich, int(profit)))
    for block, reason in rows(cases_store, "SELECT block_number, reason FROM near_misses"):
        found[block][1].append(reason)
    return found


@pytest.mark.parametrize(("number", "name"), [*enumerate(CASES)])
def test_case(verdicts, number, name):
    assert verdicts[number] == CASES[name][1:]


def test_the_pools_of_one_attack_share_its_id_and_its_gas(cases_store):
    block = list(CASES).index("a losing pool of a winning attack")
    query = f"SELECT attack_id, gas_cost_ether FROM sandwiches WHERE block_number = {block}"
    assert rows(cases_store, query) == [(f"{block}-0-2", pytest.approx(0.001))] * 2


def test_profit_is_in_ether_only_where_weth_is_paid_in(cases_store):
    blocks = [list(CASES).index(name) for name in ("one sender", "a sale is attacked")]
    query = f"SELECT profit_ether FROM sandwiches WHERE block_number IN {blocks} ORDER BY block_number"
    assert rows(cases_store, query) == [(10e-18,), (None,)]


def test_legs_in_two_blocks_are_no_attack(store):
    add_blocks(store, {1: attack("a")[:2], 2: [BYSTANDER, *attack("a")[1:]]})
    assert gtx.label(store=store).attacks == 0


@pytest.mark.parametrize("traders", [1, 1000])
def test_two_thousand_swaps_in_one_pool(store, traders):
    """With one trader every other trade is a victim; with a thousand, each round trip encloses the next."""
    if traders == 1:
        block, attacks, victims = attack("a") * 667, 667, 667
    else:
        names = [f"trader{n}" for n in range(traders)]
        block = [buy(name, 100, 1000) for name in names] + [sell(name, 1000, 110) for name in reversed(names)]
        attacks, victims = 999, 999
    add_blocks(store, {1: block})
    summary = gtx.label(store=store)
    assert (summary.attacks, summary.victims) == (attacks, victims)


def test_the_rule_agrees_with_a_plain_loop_on_random_blocks(store):
    rng = random.Random(0)

    def transaction():
        sender, via = rng.choice("abcde"), rng.choice(["router", "bot", "other"])
        options = {"via": via, "funds": rng.choice([sender, sender, via, "a"])}
        trades = []
        for pool in rng.sample(["pool", "pool", "second"], rng.choice([1, 1, 1, 2])):
            ether, tokens = rng.choice([95, 100, 105, 1000]) * 10**6, rng.choice([100, 100, 120]) * 10**9
            trade, amounts = rng.choice([(buy, (ether, tokens)), (sell, (tokens, ether))])
            trades.append(trade(sender, *amounts, pool=pool, **options))
        return sum(trades[1:], trades[0])

    add_blocks(store, {number: [transaction() for _ in range(rng.randint(3, 9))] for number in range(4000)})
    found = rows(
        store, "SELECT block_number, pool, front_index, back_index, victim_indexes, profit FROM sandwiches"
    )
    assert len(found) > 200
    assert sorted((*row[:-1], int(row[-1])) for row in found) == sorted(find_sandwiches(store.root))
