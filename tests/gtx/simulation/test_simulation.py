from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import gtx
from gtx.etl.errors import GtxError
from gtx.etl.store import Store
from gtx.featurestore.labels.accounts import labels_as_of
from gtx.simulation import Scenario, simulate
from tests.support.chain import add_blocks

SMALL = Scenario(accounts=500, bots=8, hidden_bots=2, transactions_per_block=30)


def rows(store, query):
    return gtx.query(query, store=store).rows()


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


def test_pools_keep_a_constant_product_also_across_an_extension(store):
    """A pool's first two swaps give away its reserves. Every later one must then follow from them."""
    simulate(store, 100, SMALL)
    simulate(store, 100)
    swaps = defaultdict(list)
    query = (
        "SELECT pool, token_in < token_out, amount_in, amount_out FROM swaps ORDER BY block_number, log_index"
    )
    for pool, pays_token0, paid, received in rows(store, query):
        swaps[pool].append((int(not pays_token0), int(paid), int(received)))
    busiest = max(swaps.values(), key=len)
    moved, equations, constants = [0, 0], [], []
    for side, paid, received in busiest:
        # received * (reserve in + 0.997 paid) = 0.997 paid * reserve out
        equations.append([received, -0.997 * paid][:: 1 - 2 * side])
        constants.append(0.997 * paid * (moved[1 - side] - received) - received * moved[side])
        moved[side] += paid
        moved[1 - side] -= received
    equations, constants = np.array(equations, float), np.array(constants, float)
    opening = np.linalg.solve(equations[:2], constants[:2])
    assert len(busiest) > 30
    assert equations @ opening == pytest.approx(constants, rel=1e-4)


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


def test_the_rule_finds_every_attacker_but_those_on_the_hidden_exchange(demo):
    _, accounts = demo
    attackers = accounts.filter("is_attacker")
    assert sorted(attackers["exchange", "label"].unique().rows()) == [("hidden", 0), ("known", 1)]
    # Now and then an honest bot's two trades happen to enclose another at a profit.
    assert accounts.filter(~pl.col("is_attacker"), label=1).height <= 2

    known = attackers.filter(exchange="known")
    bots = known["bot_id"].n_unique()
    assert bots == known["bot_id_found"].n_unique() == known["bot_id", "bot_id_found"].n_unique() >= 40
    assert known["style"].n_unique() == 5
    assert known["legs"].max() > known["legs"].sum() / 2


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


def test_no_single_feature_separates_attackers_from_honest_accounts(demo):
    store, accounts = demo
    gtx.build_features(store=store)
    known = gtx.query("FROM features", store=store).join(accounts["address", "is_attacker"], on="address")
    truth = known["is_attacker"].to_numpy()
    for feature in known.drop("address", "is_attacker").to_dict().values():
        values = feature.fill_null(-1).to_numpy().astype(np.float32)[:, None]
        guessed = DecisionTreeClassifier(max_depth=2).fit(values, truth).predict(values)
        assert (guessed != truth).sum() > truth.sum() / 4, feature.name


def test_more_honest_accounts_than_attackers_send_two_transactions_in_one_block(demo):
    store, accounts = demo
    query = """
        SELECT DISTINCT from_address AS address FROM transactions
        GROUP BY address, block_number HAVING count(*) > 1
    """
    doubled = accounts.join(gtx.query(query, store=store), on="address")
    assert doubled["role"].n_unique() == accounts["role"].n_unique()
    assert 0 < doubled["is_attacker"].mean() < 0.5
