from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import gtx
from gtx.etl.errors import GtxError
from gtx.etl.store import Store
from gtx.featurestore.labels.accounts import labels_as_of
from gtx.simulation import Scenario, shapes, simulate, staged_attacks
from tests.support import replay
from tests.support.chain import add_blocks
from tests.support.simulated_node import write_replies

SMALL = Scenario(accounts=500, bots=8, hidden_bots=2, transactions_per_block=30)
WETH = "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"
TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
SYNC = "0x1c411e9a96e071241c2f21f7726b17ae89e3cab4c78be50e062b03a9fffbbad1"


def rows(store, query):
    return gtx.query(query, store=store).rows()


def logs(store):
    query = "SELECT block_number, transaction_index, address, topic0, topic1, topic2, data FROM logs"
    return rows(store, f"{query} ORDER BY block_number, log_index")


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """Few people and many attacks, written in two calls."""
    store = Store(tmp_path_factory.mktemp("busy"))
    simulate(store, 100, Scenario(accounts=500, transactions_per_block=25, attacks_per_block=2))
    simulate(store, 100)
    return store


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("demo"))
    truth = simulate(store)
    gtx.label(store=store)
    return store, truth.join(labels_as_of(store), on="address", how="left", suffix="_found")


def test_the_same_calls_give_the_same_chain_and_another_seed_another(tmp_path):
    def checksums(name, scenario):
        simulate(tmp_path / name, 20, scenario)
        simulate(tmp_path / name, 5)
        return [part.files for part in Store(tmp_path / name).manifest().parts]

    assert checksums("first", SMALL) == checksums("second", SMALL)
    assert checksums("third", Scenario(seed=1, accounts=500)) != checksums("fourth", Scenario(accounts=500))


def test_an_extended_chain_carries_on_its_blocks_nonces_and_truth(store):
    simulate(store, 30, SMALL)
    truth = simulate(store, 30)
    manifest = store.manifest()
    assert (manifest.simulated, manifest.finalized, manifest.covered("logs").ranges) == (True, 60, ((1, 60),))
    nonces = "list(nonce ORDER BY block_number, transaction_index)"
    sent = rows(store, f"SELECT from_address, {nonces} FROM transactions GROUP BY ALL")
    assert dict(sent) == {address: list(range(n)) for address, n in truth["address", "transactions"].rows()}


@pytest.mark.slow
def test_a_pools_reserves_follow_from_its_transfers_and_keep_their_product(busy):
    moved, reserves, checked = defaultdict(Counter), {}, 0
    for _, _, address, topic0, source, recipient, data in logs(busy):
        if topic0 == TRANSFER:
            moved["0x" + source[26:]][address] -= int(data, 16)
            moved["0x" + recipient[26:]][address] += int(data, 16)
        elif topic0 == SYNC:
            after = int(data[2:66], 16), int(data[66:], 16)
            changes = [amount for _, amount in sorted(moved.pop(address).items())]
            if before := reserves.get(address):
                assert [after[0] - before[0], after[1] - before[1]] == changes
                less_fee = [held - 0.003 * max(paid, 0) for held, paid in zip(after, changes, strict=True)]
                assert less_fee[0] * less_fee[1] == pytest.approx(before[0] * before[1], rel=1e-9)
                checked += 1
            reserves[address] = after
    assert checked > 500


@pytest.mark.slow
def test_every_shape_is_staged_and_earns_what_its_transfers_add_up_to(busy):
    attacks, gains = staged_attacks(busy), defaultdict(Counter)
    for block, index, token, topic0, source, recipient, data in logs(busy):
        if topic0 == TRANSFER:
            gains[block, index, "0x" + source[26:]][token] -= int(data, 16)
            gains[block, index, "0x" + recipient[26:]][token] += int(data, 16)

    assert set(attacks["shape"]) == {shape.name for shape in shapes.ALL}
    for block, legs, victims, contract, shape, revenue in attacks.rows():
        assert legs[0] < victims[0] and victims[-1] < legs[-1]
        balances = Counter()
        for leg in legs:
            balances.update(gains[block, leg, contract])
        ether, kept = balances.pop(WETH) / 1e18, sum(balances.values())
        if shape == "profit_in_token":
            assert kept > 0 and ether == pytest.approx(0, abs=1e-9)
        else:
            assert ether == pytest.approx(revenue) and kept == pytest.approx(0, abs=1e12)


@pytest.mark.slow
def test_one_bot_makes_most_attacks_and_known_bots_get_fresh_senders(store):
    scenario = Scenario(accounts=100, transactions_per_block=1, logs=False)
    early = simulate(store, 3600, scenario).filter("is_attacker")
    day = simulate(store, 3600).filter("is_attacker")

    legs = day.group_by("bot_id").agg(pl.sum("legs"))["legs"]
    assert 30 <= len(legs) <= 40 and legs.max() > legs.sum() / 2 and legs.min() < legs.sum() / 200
    fresh = day.join(early, on="address", how="anti")
    assert fresh.join(early, on="bot_id", how="semi").height > 20


def test_a_chain_from_an_earlier_simulator_is_not_extended(store):
    simulate(store, 1, SMALL)
    (store.root / "simulation.json").write_text('{"scenario": {}, "last_block": 1}')
    with pytest.raises(GtxError, match="into a new folder"):
        simulate(store, 1)


def test_without_logs_only_blocks_and_transactions_are_written(store):
    simulate(store, 10, Scenario(accounts=500, logs=False))
    assert [sorted(part.files) for part in store.manifest().parts] == [["blocks", "transactions"]]
    assert rows(store, "SELECT count(*) > 1500, count(input), count(method_id) > 0 FROM transactions") == [
        (True, 0, True)
    ]


def test_a_real_store_another_scenario_and_an_empty_one_are_refused(store, tmp_path):
    add_blocks(store, [1])
    with store.edit() as edit:
        edit.claim_chain(1)
    with pytest.raises(GtxError, match="holds ethereum, not a simulated chain"):
        simulate(store, 1, SMALL)
    simulate(tmp_path / "small", 1, SMALL)
    with pytest.raises(GtxError, match="was simulated with"):
        simulate(tmp_path / "small", 1, Scenario())
    with pytest.raises(GtxError, match="at least"):
        simulate(tmp_path / "empty", 1, Scenario(bots=0))


@pytest.mark.slow
def test_the_rule_finds_exactly_the_staged_attacks_and_their_bots(demo):
    store, accounts = demo
    staged = staged_attacks(store)
    found = gtx.query("FROM attacks ORDER BY block_number, leg_indexes", store=store)
    identity = ["block_number", "leg_indexes", "victim_indexes", "contract"]
    assert found[identity].rows() == staged[identity].rows() and staged["shape"].n_unique() == len(shapes.ALL)

    # Tokens that a bot keeps have no one true price.
    error = (found["revenue_ether"] / staged["revenue_ether"] - 1).abs()
    assert error.filter(staged["shape"] != "profit_in_token").max() < 1e-9 and error.max() < 0.1
    assert (
        accounts.filter(label=1)["address", "bot_id_found"].rows()
        == accounts.filter("is_attacker")["address", "bot_id"].rows()
    )


@pytest.mark.slow
def test_bots_bid_nearly_all_their_revenue_and_the_others_are_told_apart(demo):
    store, accounts = demo
    attacks = gtx.query("FROM attacks", store=store)
    kept = attacks["net_profit_ether"] / attacks["revenue_ether"]
    assert kept.null_count() == 0 and 0 < kept.quantile(0.01) < kept.quantile(0.99) < 0.2
    assert 0 < (attacks["builder_payment_ether"] > 0).mean() < 0.5

    for view, role in (("liquidations", "liquidator"), ("jit_liquidity", "liquidity_bot")):
        senders = gtx.query(f"SELECT sender AS address FROM {view}", store=store)
        assert set(accounts.join(senders, on="address")["role"]) == {role}


@pytest.mark.slow
def test_its_proportions_are_near_those_of_the_recorded_blocks(demo, mainnet_store):
    query = """
        WITH stretch AS (FROM transactions WHERE block_number BETWEEN {0} AND {0} + 22)
        SELECT
            count(*),
            count(DISTINCT from_address),
            avg((method_id IS NULL)::INTEGER),
            avg((value_wei = 0)::INTEGER),
            avg((NOT success)::INTEGER),
            median(gas_used),
            (SELECT count(*) FROM (
                SELECT DISTINCT from_address FROM stretch
                GROUP BY from_address, block_number HAVING count(*) > 1
            )),
            (SELECT count(*) FROM swaps SEMI JOIN stretch USING (block_number))
        FROM stretch
    """
    [real], [simulated] = rows(mainnet_store, query.format(17686110)), rows(demo[0], query.format(1))
    assert simulated == pytest.approx(real, rel=0.3)


@pytest.mark.slow
def test_no_single_feature_separates_attackers_from_honest_accounts(demo):
    store, accounts = demo
    gtx.build_features(store=store)
    known = gtx.query("FROM features", store=store).join(accounts["address", "is_attacker"], on="address")
    truth = known["is_attacker"].to_numpy()
    for feature in known.drop("address", "is_attacker").to_dict().values():
        values = feature.fill_null(-1).to_numpy().astype(np.float32)[:, None]
        guessed = DecisionTreeClassifier(max_depth=2).fit(values, truth).predict(values)
        assert (guessed != truth).sum() > truth.sum() / 4, feature.name


@pytest.mark.slow
def test_more_honest_accounts_than_attackers_send_two_transactions_in_one_block(demo):
    store, accounts = demo
    query = """
        SELECT DISTINCT from_address AS address FROM transactions
        GROUP BY address, block_number HAVING count(*) > 1
    """
    doubled = accounts.join(gtx.query(query, store=store), on="address")
    assert set(accounts["role"]) - set(doubled["role"]) <= {"funder", "liquidator"}
    assert 0 < doubled["is_attacker"].mean() < 0.5


@pytest.mark.slow
def test_its_blocks_pass_the_checks_on_a_nodes_replies_and_on_a_store(busy, store, tmp_path):
    write_replies(busy, folder := tmp_path)
    with replay("replay_node.py", folder) as url:
        gtx.fetch(blocks="1:201", rpc=url, store=store)

    assert logs(store) == logs(busy)
    assert gtx.verify(store=busy).sound
