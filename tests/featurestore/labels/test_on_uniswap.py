"""Attacks and innocent trades, staged on the real Uniswap contracts and fetched from a real node."""

from dataclasses import dataclass, field

import pytest

import gtx
from tests.featurestore.labels.uniswap import ETHER, WETH, Uniswap
from tests.support import run_gtx
from tests.support.anvil import anvil


@dataclass
class Staged:
    sandwiches: list = field(default_factory=list)
    bots: list = field(default_factory=list)  # the senders of each
    doubtful: set = field(default_factory=set)
    innocent: set = field(default_factory=set)
    store: object = None


def stage_attack(uniswap, staged, version, front, back, *, bot=None, victims=1):
    weth, token, keeper = uniswap.weth, uniswap.tokens[version % 2], bot or back
    targets = [uniswap.new_account() for _ in range(victims)]
    bought = uniswap.quote(version, token, 5 * ETHER)
    uniswap.swap(front, version, weth, token, 5 * ETHER, bot=bot, to=keeper)
    for victim in targets:
        uniswap.swap(victim, version, weth, token, 3 * ETHER, ether=True)
    uniswap.swap(back, version, token, weth, bought, bot=bot)
    block = uniswap.mine()

    def gain(balance_at, accounts):
        return sum(balance_at(account, block) - balance_at(account, block - 1) for account in accounts)

    profit = gain(lambda account, at: uniswap.balance(weth, account, at), {front, back, keeper})
    staged.sandwiches.append(
        {
            "block_number": block,
            "protocol": f"uniswap_v{version}",
            "pool": uniswap.pools[version, token.address],
            "front_index": 0,
            "back_index": victims + 1,
            "victims": [victim.lower() for victim in targets],
            "attacker": front.lower(),
            "back_sender": back.lower(),
            "contract": (bot or uniswap.routers[version].address).lower(),
            "token_in": WETH.lower(),
            "token_out": token.address.lower(),
            "profit": str(profit),
            "profit_ether": pytest.approx(profit / ETHER),
            "gas_cost_ether": pytest.approx(-gain(uniswap.web3.eth.get_balance, {front, back}) / ETHER),
        }
    )
    staged.innocent |= set(targets)


def stage_look_alikes(uniswap, staged, version):
    weth, token = uniswap.weth, uniswap.tokens[0]
    wallet = uniswap.new_bot_contract()  # so that no third sender shows the router to be public
    for ether in (False, True):
        # Strangers use one router, and the seller happens to sell just what the first buyer bought.
        buyer, second_buyer, seller = strangers = [uniswap.new_account() for _ in range(3)]
        bought = uniswap.quote(version, token, 5 * ETHER)
        uniswap.swap(buyer, version, weth, token, 5 * ETHER, ether=ether)
        uniswap.swap(second_buyer, version, weth, token, 3 * ETHER, bot=wallet)
        uniswap.swap(seller, version, token, weth, bought, ether=ether)
        uniswap.mine()
        staged.innocent |= set(strangers)

    for between in ([], [(token, weth)]):  # nobody trades between the legs, or somebody trades the other way
        trader, other = uniswap.new_account(), uniswap.new_account()
        bought = uniswap.quote(version, token, 2 * ETHER)
        uniswap.swap(trader, version, weth, token, 2 * ETHER)
        for direction in between:
            uniswap.swap(other, version, *direction, ETHER)
        uniswap.swap(trader, version, token, weth, bought)
        uniswap.mine()
        staged.doubtful.add(trader)
        staged.innocent.add(other)


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    staged = Staged(store=tmp_path_factory.mktemp("uniswap"))
    with anvil("--chain-id", 1, "--gas-limit", 10**9) as node:
        uniswap = Uniswap(node)
        for version in (2, 3):
            alone, giver, taker, front, back, rotated = (uniswap.new_account() for _ in range(6))
            bot = uniswap.new_bot_contract()
            stage_attack(uniswap, staged, version, alone, alone)
            stage_attack(uniswap, staged, version, giver, taker)
            stage_attack(uniswap, staged, version, front, back, bot=bot, victims=2)
            stage_attack(uniswap, staged, version, rotated, rotated, bot=bot)
            staged.bots += [{alone}, {giver, taker}, {front, back, rotated}]
            stage_look_alikes(uniswap, staged, version)
        last = node.mine(70) - 70
        run_gtx(staged.store, "fetch", "--blocks", f"1:{last + 1}", "--rpc", node.url)
    run_gtx(staged.store, "label")
    return staged


def test_exactly_the_staged_attacks_are_found_with_the_attackers_change_in_balance(staged):
    columns = ", ".join(staged.sandwiches[0])
    found = gtx.query(f"SELECT {columns} FROM sandwiches ORDER BY block_number", store=staged.store)
    assert found.to_dicts() == staged.sandwiches
    assert all(int(sandwich["profit"]) > ETHER // 10 for sandwich in staged.sandwiches)


def test_bots_are_joined_by_their_own_contract_and_never_by_a_router(staged):
    found = gtx.query("SELECT list(address) FROM labels WHERE label = 1 GROUP BY bot_id", store=staged.store)
    expected = [sorted(sender.lower() for sender in bot) for bot in staged.bots]
    assert sorted(map(sorted, found.to_series().to_list())) == sorted(expected)


def test_victims_and_router_users_are_negative_and_round_trippers_have_no_label(staged):
    labels = dict(gtx.query("SELECT address, label FROM labels", store=staged.store).rows())
    assert {labels[account.lower()] for account in staged.innocent} == {0}
    assert not labels.keys() & {account.lower() for account in staged.doubtful}
