"""Attacks and innocent trades, staged on the real Uniswap contracts and fetched from a real node."""

from dataclasses import dataclass, field

import pytest

import gtx
from tests.featurestore.labels.uniswap import ETHER, WETH, Uniswap
from tests.support import run_gtx
from tests.support.anvil import anvil

pytestmark = pytest.mark.slow


@dataclass
class Staged:
    sandwiches: list = field(default_factory=list)
    bots: list = field(default_factory=list)  # the senders of each
    doubtful: set = field(default_factory=set)
    innocent: set = field(default_factory=set)
    losses: list = field(default_factory=list)
    token: str = ""
    store: object = None


def stage_attack(uniswap, staged, version, front, back, *, bot=None, victims=1, method=None):
    method = method or ("constant_product" if version == 2 else "concentrated")
    weth, token, keeper = uniswap.weth, uniswap.tokens[version % 2], bot or back
    targets = [uniswap.new_account() for _ in range(victims)]
    bought = uniswap.quote(version, token, 5 * ETHER)

    def trade():
        for victim in targets:
            uniswap.swap(victim, version, weth, token, 3 * ETHER, ether=True)

    snapshot = uniswap.node.call("evm_snapshot")
    trade()
    uniswap.mine()
    in_peace = [uniswap.balance(token, victim) for victim in targets]
    uniswap.node.call("evm_revert", snapshot)

    uniswap.swap(front, version, weth, token, 5 * ETHER, bot=bot, to=keeper)
    trade()
    uniswap.swap(back, version, token, weth, bought, bot=bot)
    block = uniswap.mine()

    def gain(balance_at, accounts):
        return sum(balance_at(account, block) - balance_at(account, block - 1) for account in accounts)

    profit = gain(lambda account, at: uniswap.balance(weth, account, at), {front, back, keeper})
    receipts = uniswap.node.call("eth_getBlockReceipts", hex(block))
    gas = sum(
        int(leg["gasUsed"], 16) * int(leg["effectiveGasPrice"], 16) for leg in (receipts[0], receipts[-1])
    )
    profit += gain(uniswap.web3.eth.get_balance, {front, back, keeper}) + gas
    for victim, balance in zip(targets, in_peace, strict=True):
        staged.losses.append((victim.lower(), balance - uniswap.balance(token, victim), method))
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
            "profit": profit,
            "profit_ether": pytest.approx(profit / ETHER),
            "gas_cost_ether": pytest.approx(gas / ETHER),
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
        alone = uniswap.new_account()
        stage_attack(uniswap, staged, 4, alone, alone, victims=2)
        uniswap.add_v4_liquidity(
            uniswap.tokens[0], 1800, 100 * ETHER
        )  # The victim pushes the price out of it.
        uniswap.mine()
        stage_attack(uniswap, staged, 4, alone, alone, victims=2, method="estimated")
        staged.bots.append({alone})
        last = node.mine(70) - 70
        run_gtx(staged.store, "fetch", "--blocks", f"1:{last + 1}", "--rpc", node.url)
        run_gtx(staged.store, "label", "--rpc", node.url)
    staged.token = uniswap.tokens[0].address.lower()
    return staged


def test_exactly_the_staged_attacks_are_found_with_the_attackers_change_in_balance(staged):
    columns = ", ".join(staged.sandwiches[0])
    found = gtx.query(f"SELECT {columns} FROM sandwiches ORDER BY block_number", store=staged.store)
    assert found.to_dicts() == staged.sandwiches
    assert all(int(sandwich["profit"]) > ETHER // 10 for sandwich in staged.sandwiches)


def test_losses_are_what_the_victims_get_more_when_the_block_runs_without_the_attack(staged):
    query = "SELECT address, loss::DOUBLE, loss_method FROM victims ORDER BY block_number, transaction_index"
    assert gtx.query(query, store=staged.store).rows() == [
        (victim, pytest.approx(loss, rel=0.25 if method == "estimated" else 1e-15), method)
        for victim, loss, method in staged.losses
    ]


def test_the_node_gives_tokens_names_and_shows_that_no_builder_was_paid(staged):
    query = f"SELECT symbol, decimals FROM tokens WHERE token = '{staged.token}'"
    assert gtx.query(query, store=staged.store).rows() == [("UNI-V2", 18)]
    query = "SELECT DISTINCT builder_payment_ether FROM attacks"
    assert gtx.query(query, store=staged.store).rows() == [(0,)]


def test_bots_are_joined_by_their_own_contract_and_never_by_a_router(staged):
    found = gtx.query("SELECT list(address) FROM labels WHERE label = 1 GROUP BY bot_id", store=staged.store)
    expected = [sorted(sender.lower() for sender in bot) for bot in staged.bots]
    assert sorted(map(sorted, found.to_series().to_list())) == sorted(expected)


def test_victims_and_router_users_are_negative_and_round_trippers_have_no_label(staged):
    labels = dict(gtx.query("SELECT address, label FROM labels", store=staged.store).rows())
    assert {labels[account.lower()] for account in staged.innocent} == {0}
    assert not labels.keys() & {account.lower() for account in staged.doubtful}
