"""The sandwich rule, on blocks small enough to check on paper."""

import random
from collections import Counter, defaultdict

import polars.selectors as cs
import pytest

import gtx
from gtx.etl.store import Store
from gtx.featurestore.labels.labelling import label_blocks
from tests.featurestore.labels.blocks import (
    V4_SWAP,
    Pool,
    Transaction,
    add_blocks,
    address,
    attack,
    buy,
    event,
    logging,
    name_of,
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


def on_v4(sender, ether, tokens, *, pool="pool", via=None, claims=False):
    """A swap in a pool of ether itself, before Glamsterdam. What the trader pays is negative."""
    holder = via or sender
    moved = transfer("token", *(("manager", holder) if tokens > 0 else (holder, "manager")), abs(tokens))
    if claims:
        parties = ["", holder] if tokens > 0 else [holder, ""]
        signature = "Transfer(address,address,address,uint256,uint256)"
        moved = event("manager", signature, [*parties, "token"], [holder, abs(tokens)])
    swap = event("manager", V4_SWAP, [pool, "x"], [ether, tokens, 0, 0, 0, 0])
    return Transaction(sender, via or "router", [swap, moved])


def curve(sender, sold_id, sold, bought_id, bought):
    coins, signature = ("weth", "one", "two"), "TokenExchange(address,int128,uint256,int128,uint256)"
    logs = [
        transfer(coins[sold_id], sender, "pool", sold),
        transfer(coins[bought_id], "pool", sender, bought),
    ]
    logs.append(event("pool", signature, [sender], [sold_id, sold, bought_id, bought]))
    return Transaction(sender, "pool", logs)


def with_dust(transaction, payer, payee):
    return transaction + logging(transfer("pool token", payer, payee, 2))


def changed(block, change):
    """The same transactions, each with its logs passed through a function."""
    return [transaction._replace(logs=change(transaction.logs)) for transaction in block]


def as_nfts(logs):
    return [log | {"topic3": log["data"], "data": b""} for log in logs[:2]]


def paying(back, payee):
    """A sale whose proceeds go to somebody else."""
    return back._replace(
        logs=[back.logs[0], back.logs[1] | {"topic2": address(payee).rjust(32, b"\0")}, back.logs[2]]
    )


# name: the block, its attacks as (legs, victims, the attacker's gain in WETH), and the reasons of near misses
ONE = [([0, 2], [1], 10)]
CASES = {
    "one sender": (attack("a"), ONE, []),
    "two senders of one contract": (attack("a", "b", bot="bot"), ONE, []),
    "the front buys for the back's sender": (
        [buy("a", 100, 1000, funds="b"), VICTIM, sell("b", 1000, 110)],
        ONE,
        [],
    ),
    "the tokens lie in a vault": (
        [buy("a", 100, 1000, funds="vault"), VICTIM, sell("a", 1000, 110, funds="vault")],
        ONE,
        [],
    ),
    "the proceeds go to another wallet": (
        [*attack("a", bot="bot")[:2], paying(sell("a", 1000, 110, **BOT), "cold")],
        ONE,
        [],
    ),
    "two senders, an executor and a vault": (
        [
            buy("a", 100, 1000, via="bot", funds="vault"),
            VICTIM,
            sell("b", 1000, 110, via="bot", funds="vault"),
        ],
        ONE,
        [],
    ),
    **{
        name: ([*attack("a", bot="bot")[:2], sell("a", 1000, 110, **BOT) + logging(*moved)], gain, [])
        for name, moved, gain in (
            ("the profit is swept to a treasury", [transfer("weth", "bot", "treasury", 10)], ONE),
            ("a treasury tops the bot up", [transfer("weth", "treasury", "bot", 5000)], ONE),
            (
                "a flash loan's fee is a cost",
                [transfer("weth", "lender", "bot", 5000), transfer("weth", "bot", "lender", 5003)],
                [([0, 2], [1], 7)],
            ),
        )
    },
    "ether through a router": ([wrapping("a", 100, 1000), VICTIM, unwrapping("a", 1000, 110)], ONE, []),
    "an unknown exchange": (changed(attack("a", "b", bot="bot"), lambda logs: logs[:2]), ONE, []),
    "a sale is attacked": ([sell("a", 1000, 100), sell("victim", 500, 40), buy("a", 90, 1000)], ONE, []),
    "the profit is kept in the token": (
        [buy("a", 100, 1000), VICTIM, sell("a", 800, 100)],
        [([0, 2], [1], None)],
        [],
    ),
    "legs far apart, among other trades": (
        [
            buy("a", 100, 1000),
            VICTIM,
            sell("x", 9, 1),
            *[BYSTANDER] * 50,
            buy("y", 5, 30),
            sell("a", 1000, 110),
        ],
        [([0, 54], [1, 53], 10)],
        [],
    ),
    "half is kept": ([buy("a", 100, 1000), VICTIM, sell("a", 500, 60)], [([0, 2], [1], -40)], []),
    "old stock is sold too": ([buy("a", 100, 1000), VICTIM, sell("a", 2000, 240)], [([0, 2], [1], 140)], []),
    "amounts of 255 bits": (
        [buy("a", 2**254 + 1, 2**250), VICTIM, sell("a", 2**250, 2**254 + 2**230)],
        [([0, 2], [1], 2**230 - 1)],
        [],
    ),
    "a leg of two swaps": ([buy("a", 50, 600) + buy("a", 50, 400), VICTIM, sell("a", 1000, 110)], ONE, []),
    "three senders, two fronts and one back": (
        [buy("a", 100, 1000, **BOT), VICTIM, buy("b", 20, 150, **BOT), VICTIM, sell("c", 1150, 140, **BOT)],
        [([0, 2, 4], [1, 3], 20)],
        [],
    ),
    "one front and two backs": (
        [buy("a", 100, 1000), VICTIM, sell("a", 920, 101), VICTIM, sell("a", 80, 10)],
        [([0, 2, 4], [1, 3], 11)],
        [],
    ),
    "an earlier trade of the bot's is no leg": (
        [buy("a", 60, 700), BYSTANDER, *attack("a")],
        [([2, 4], [3], 10)],
        [],
    ),
    "two attacks in one pool": (attack("a") * 2, [*ONE, ([3, 5], [4], 10)], []),
    "two attacks by four senders": (
        attack("a", "b", bot="bot") + attack("c", "d", bot="bot"),
        [*ONE, ([3, 5], [4], 10)],
        [],
    ),
    "a sale between two attacks is not a victim": (
        [*attack("a"), sell("x", 900, 80), *attack("a")],
        [*ONE, ([4, 6], [5], 10)],
        [],
    ),
    "a purchase is attacked, and then a sale": (
        [*attack("a"), sell("a", 700, 70), sell("x", 900, 80), buy("a", 65, 700)],
        [*ONE, ([3, 5], [4], 5)],
        [],
    ),
    "one leg closes a position and opens the opposite": (
        [buy("a", 100, 1000), VICTIM, sell("a", 2000, 220), sell("x", 900, 80), buy("a", 100, 1000)],
        [([0, 2, 4], [1, 3], 20)],
        [],
    ),
    "two bots around one victim": (
        [buy("outer", 100, 1000), *attack("inner"), sell("outer", 1000, 105)],
        [([0, 4], [1, 2], 5), ([1, 3], [2], 10)],
        [],
    ),
    "a losing pool of a winning attack": (
        [
            buy("a", 100, 1000) + buy("a", 10, 10, pool="other"),
            VICTIM,
            buy("second victim", 1, 1, pool="other"),
            sell("a", 1000, 110) + sell("a", 10, 9, pool="other"),
        ],
        [([0, 3], [1, 2], 9)],
        [],
    ),
    "ether itself on V4": (
        [on_v4("a", -100, 1000), on_v4("victim", -50, 400), on_v4("a", 110, -1000)],
        ONE,
        [],
    ),
    "claims that never leave V4": (
        [
            on_v4("a", -100, 1000, via="bot", claims=True),
            on_v4("victim", -50, 400),
            on_v4("b", 110, -1000, via="bot", claims=True),
        ],
        ONE,
        [],
    ),
    "another pool of the same contract": (
        [on_v4("a", -100, 1000), on_v4("victim", -50, 400, pool="other"), on_v4("a", 110, -1000)],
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
        [([0, 3], [2], 1)],
        [],
    ),
    "swap events that move nothing": (changed(attack("a"), lambda logs: logs[2:]), [], ["no keeper"]),
    "NFTs that change hands": (changed(attack("a"), as_nfts), [], []),
    "strangers on one router": (attack("a", "b"), [], []),
    "strangers on an unknown exchange": (changed(attack("a", "b"), lambda logs: logs[:2]), [], []),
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
    "three clients of a custodian": ([buy("c", 7, 70, **BOT), *attack("a", "b", bot="bot")], [], []),
    "two clients of a custodian": (
        [buy("a", 100, 1000, **BOT), VICTIM, BYSTANDER, sell("b", 950, 105, **BOT)],
        [],
        ["unlike legs"],
    ),
    "a market maker": (
        [buy("a", 100, 1000, **BOT), VICTIM, sell("a", 2600, 290, **BOT)],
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
    "a better price, but a loss after tax": (
        [
            buy("a", 100, 1000),
            VICTIM,
            sell("a", 900, 99) + logging(transfer("pool token", "a", "taxman", 100)),
        ],
        [],
        ["no profit"],
    ),
    "a tenth is sold": ([buy("a", 100, 1000), VICTIM, sell("a", 100, 11)], [], ["unlike legs"]),
}
ATTACKS = """
SELECT attacks.block_number, leg_indexes, victim_indexes, amount::VARCHAR
FROM attacks
LEFT JOIN attack_balances ON attack_balances.attack_id = attacks.attack_id AND token LIKE '0xc02aaa%'
ORDER BY ALL
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    store, found = Store(tmp_path_factory.mktemp("cases")), defaultdict(lambda: ([], []))
    add_blocks(store, {number: block for number, (block, _, _) in enumerate(CASES.values())})
    label_blocks(store)
    for block, legs, victims, gain in rows(store, ATTACKS):
        found[block][0].append((legs, victims, gain and int(gain)))
    for block, reason in rows(store, "SELECT block_number, reason FROM near_misses"):
        found[block][1].append(reason)
    return found


@pytest.mark.parametrize(("number", "name"), [*enumerate(CASES)])
def test_case(found, number, name):
    assert found[number] == CASES[name][1:]


def test_legs_in_two_blocks_are_no_attack(store):
    add_blocks(store, {1: attack("a")[:2], 2: [BYSTANDER, *attack("a")[1:]]})
    assert gtx.label(store=store).attacks == 0


@pytest.mark.slow
def test_thousands_of_trades_in_one_pool_give_no_more_rows_than_trades(store):
    names = [f"trader{n}" for n in range(1000)]
    crowd = [buy(name, 100, 1000) for name in names] + [sell(name, 1000, 110) for name in reversed(names)]
    one_front = [buy("a", 100, 1000), *[VICTIM] * 2000, sell("a", 1000, 110)]
    add_blocks(store, {1: attack("a") * 667, 2: one_front, 3: crowd})
    label_blocks(store)
    query = "SELECT block_number, count(DISTINCT attack_id), count(*) FROM victims GROUP BY ALL ORDER BY ALL"
    assert rows(store, query) == [(1, 667, 667), (2, 1, 2000)]
    assert rows(store, "SELECT count(*) FROM near_misses WHERE reason = 'crowd'") == [(999,)]


@pytest.mark.slow
def test_logs_that_lie_in_any_word_break_nothing(store):
    rng = random.Random(0)
    extremes = [0, 1, 2, 2**112, 2**127, 2**128 - 1, 2**200, 2**255 - 1, 2**255, 2**256 - 1]
    position = ["bot", "low", "high"]
    mint = event("pool", "Mint(address,address,int24,int24,uint128,uint256,uint256)", position, [1] * 4)
    others = [mint, event("pool", "Mint(address,uint256,uint256)", ["bot"], [1, 1])]

    def lying(logs):
        logs = [*rng.sample(others, rng.choice([0, 0, 0, 1])), *logs]
        words = [[log["data"][at : at + 32] for at in range(0, len(log["data"]), 32)] for log in logs]
        return [
            log
            | {"data": b"".join(rng.choice(extremes).to_bytes(32) if rng.random() < 0.12 else w for w in own)}
            for log, own in zip(logs, words, strict=True)
        ]

    v2 = Pool("pool", weth=10**20, token=10**20).attack("weth", 10**19, 10**19)
    v4 = [on_v4("a", -100, 1000), on_v4("victim", -50, 400), on_v4("a", 110, -1000)]
    add_blocks(store, {number: changed(rng.choice([v2, v4]), lying) for number in range(3000)})
    assert gtx.label(store=store).attacks > 100
    for view in ("attacks", "victims", "sandwiches", "prices"):
        doubles = gtx.query(f"FROM {view}", store=store).select(cs.float())
        assert all(column.drop_nulls().is_finite().all() for column in doubles), view


@pytest.mark.slow
def test_attacks_among_random_trades_are_found_with_what_a_second_pool_pays_without_them(store):
    rng, blocks, expected = random.Random(0), {}, {}
    for number in range(300):
        depth = {"weth": rng.randrange(10**19, 10**21), "token": rng.randrange(10**6, 10**33)}
        pool, peaceful = Pool("pool", **depth), Pool("pool", **depth)
        paid, other = rng.sample(list(depth), 2)
        front = depth[paid] // rng.randint(10, 50)
        bought = pool.quote(paid, front)
        block, losses = [pool.swap("a", paid, front, **BOT)], {}
        for index in range(1, rng.randint(2, 7)):
            token = paid if index == 1 else rng.choice([paid, other])
            amount = depth[token] // (rng.randint(10, 30) if index == 1 else rng.randint(400, 900))
            if token == paid:
                losses[index] = peaceful.quote(token, amount) - pool.quote(token, amount)
            peaceful.swap("", token, amount)
            block.append(pool.swap(f"user{index}", token, amount, via=rng.choice(["router", "other"])))
        gain = pool.quote(other, bought) - front
        blocks[number] = [*block, pool.swap(rng.choice("ab"), other, bought, **BOT)]
        expected[number] = ({paid: gain}, losses)
    add_blocks(store, blocks)
    label_blocks(store)
    found = defaultdict(lambda: (Counter(), {}))
    for block, token, amount in rows(store, "SELECT block_number, token, amount FROM attack_balances"):
        found[block][0][name_of(token)] += int(amount)
    for block, index, loss in rows(store, "SELECT block_number, transaction_index, loss FROM victims"):
        found[block][1][index] = int(loss)
    assert found == expected
