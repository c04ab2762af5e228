"""The features' values, against figures worked by hand and against the slow reference."""

import csv
import gzip
from collections import defaultdict

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gtx
from gtx.etl.blockset import BlockSet
from gtx.featurestore.features import engine
from gtx.featurestore.features.definitions import define
from gtx.simulation import Scenario, simulate
from tests.featurestore.features.chains import (
    ACCOUNTS,
    ALICE,
    BOB,
    add_blocks,
    assert_close,
    at,
    chains,
    compute_features,
    new_store,
)
from tests.featurestore.features.reference import Tx, assert_matches, history_of


def test_a_history_worked_by_hand(store):
    chain = [
        at(1, ALICE, BOB, gas=100, value=2 * 10**18),
        at(1, BOB, ALICE, index=1, gas=300, success=False),
        at(50, ALICE, ALICE, gas=200, value=10**18, success=None),  # 588 s later: one window of three
        at(51, ALICE, None, gas=600, created=BOB),  # 600 s after block 1, which has just left the window
    ]
    add_blocks(store, chain, 1, 60)
    gtx.build_features(set="paper", store=store)
    assert gtx.open_features(store=store).row(ALICE) == pytest.approx(
        {
            "avg_gas": 300,
            "avg_gas_fluctuation": (200 + 100 + 400) / 3,
            "max_gas_fluctuation": 400,
            "short_term_gas_fluctuation": (100 + 100 + (20_000 / 3) ** 0.5 + 200) / 4,
            "avg_gas_value_ratio": (50 + 200) / 2,
            "tx_count": 4,
            "failure_rate": 1 / 3,
            "creation_rate": 1 / 4,
            "avg_value": 3 / 4,
            "max_value": 2,
            "short_term_max_trades": 3,
            "short_term_bursts": 0,
            "zero_value_ratio": 1 / 2,
        }
    )


@pytest.mark.slow
@settings(max_examples=30)
@given(chains(), st.sampled_from([1, 300, 600, 86_400]))
def test_any_chain_matches_the_reference(chain, window):
    with new_store() as store:
        add_blocks(store, chain, 0, 7)
        rows = compute_features(store, define("full", f"{window}s"), BlockSet.between(0, 7), ACCOUNTS)
    assert rows["address"].to_list() == ACCOUNTS
    for row in rows.iter_rows(named=True):
        assert_matches(row, history_of(row["address"], chain), window)


def test_every_real_account_matches_the_reference(accounts_store, copy_of, shared):
    histories = defaultdict(list)
    with gzip.open(shared / "data/accounts/txlist.csv.gz", "rt") as file:
        for tx in {row["hash"]: _from_txlist(row) for row in csv.DictReader(file)}.values():
            for address in {tx.sender, tx.to, tx.created}:
                histories[address].append(tx)
    store = copy_of(accounts_store)
    rows = gtx.build_features(store=store).snapshot.read()

    listed = pl.read_csv(shared / "data/accounts/labels.csv")["address"].str.to_lowercase()
    assert rows["address"].to_list() == listed.sort().to_list()
    for row in rows.iter_rows(named=True):
        assert_matches(row, history_of(row["address"], histories[row["address"]]))
    live = gtx.query("FROM paper_features ORDER BY address", store=store)
    assert_close(live, rows.select(live.columns))


@pytest.mark.slow
def test_batches_and_a_memory_limit_change_no_row(store, monkeypatch):
    simulate(store, 200, Scenario(accounts=3000, logs=False))
    snapshot = gtx.build_features(store=store).snapshot
    expected = snapshot.read()
    assert expected["short_term_bursts"].max() > 300
    gtx.remove_features(snapshot.name, store=store)

    monkeypatch.setattr(engine, "BATCH_TRANSACTIONS", 10_000)
    assert_close(gtx.build_features(memory_limit="500MB", store=store).snapshot.read(), expected)
    idle = [f"0x{number:040x}" for number in range(12_000)]  # so that a whole batch has no transaction
    rows = compute_features(store, define(), snapshot.blocks, [*expected["address"].reverse(), *idle])
    assert_close(rows.head(expected.height), expected.reverse())
    assert rows.tail(len(idle))["tx_count"].to_list() == [0] * len(idle)


def test_brackets_single_out_the_attackers_in_real_blocks(mainnet_store, copy_of, shared):
    attacks = pl.read_csv(shared / "data/sandwiches.csv", infer_schema=False)
    fronts = ", ".join(
        f"({block}, {index})" for block, index in attacks.select("block_number", "front_index").rows()
    )
    attackers = gtx.query(
        "SELECT DISTINCT from_address FROM transactions "
        f"WHERE (block_number, transaction_index) IN ({fronts})",
        store=mainnet_store,
    )["from_address"]
    rows = gtx.build_features(store=copy_of(mainnet_store)).snapshot.read()
    marked = rows.filter(pl.col("brackets") > 0)["address"]
    assert len(set(marked) & set(attackers)) >= 0.6 * len(attackers)
    assert len(marked) < 0.01 * rows.height


def _from_txlist(row):
    return Tx(
        block=int(row["blockNumber"]),
        index=int(row["transactionIndex"]),
        time=int(row["timeStamp"]),
        sender=row["from"],
        to=row["to"] or None,
        gas=int(row["gasUsed"]),
        value=int(row["value"]),
        success=row["isError"] == "0",
        created=row["contractAddress"] or None,
        gas_limit=int(row["gas"]),
        price=int(row["gasPrice"]),
        method=row["input"][:10] if len(row["input"]) >= 10 else None,
    )
