"""The route with no labels: on a simulated chain, and on the recorded blocks."""

import json
import shutil

import polars as pl
import pytest

import gtx
from gtx.api.cascade import scoring
from gtx.api.cascade.labelled import load_labelled
from gtx.cascade.registry import load_evaluation
from gtx.cli.commands.cascade_text import describe_evaluation
from gtx.etl.errors import InputError
from gtx.featurestore.checks.evidence import Standing
from gtx.simulation import simulate
from tests.support import run_gtx


def commonest(store, column, view):
    query = f"SELECT {column} FROM {view} GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT 1"
    return gtx.query(query, store=store).item()


def test_proven_attackers_are_told_from_suspects(trained_store):
    scores = gtx.query("FROM scores", store=trained_store)
    senders = gtx.query("SELECT unnest(senders) FROM attacks", store=trained_store)
    assert set(scores.filter(verdict="proven")["address"]) == set(senders.to_series())
    assert scores.filter(verdict="suspected")["is_attacker"].all()
    assert set(scores.filter("is_attacker")["verdict"]) <= {"proven", "linked", "suspected"}


def test_a_link_outranks_the_model_and_yields_to_a_label(chain, monkeypatch):
    called, accused = gtx.query("FROM scores WHERE verdict = 'normal'", store=chain)["address"][:2]
    gtx.label(add=pl.DataFrame({"address": [accused], "label": [1]}), store=chain)
    monkeypatch.setattr(
        scoring, "standings", lambda *_: dict.fromkeys((called, accused), Standing("linked", "bot"))
    )
    assert gtx.score(addresses=[called, accused], store=chain)["verdict"].to_list() == ["linked", "labelled"]


def test_a_users_label_wins_but_does_not_hide_proof(chain, tmp_path):
    scores = gtx.query("FROM scores", store=chain)
    confirmed, cleared = scores.filter(verdict="proven")["address"][:2]
    accused = scores.filter(verdict="normal")["address"][-1]
    (labels := tmp_path / "labels.csv").write_text(
        f"address,label\n{confirmed},1\n{cleared},0\n{accused},1\n"
    )
    gtx.label(add=labels, store=chain)
    found = gtx.score(addresses=[confirmed, cleared, accused], store=chain)
    assert found.select("known_label", "verdict").rows() == [(1, "proven"), (0, "proven"), (1, "labelled")]


def test_a_bots_own_contract_stays_proven_beside_the_users_label(chain):
    contract = commonest(chain, "contract", "sandwiches")
    gtx.label(add=pl.DataFrame({"address": [contract], "label": [0]}), store=chain)
    assert gtx.score(addresses=[contract], store=chain).select("known_label", "verdict").row(0) == (
        0,
        "proven",
    )


def test_an_exported_table_scores_as_its_snapshot_and_stays_simulated(chain, caplog):
    table = gtx.export_features(store=chain)
    assert gtx.score(features=table, store=chain)["verdict"].equals(gtx.score(store=chain)["verdict"])
    assert "built with `--set full --window 10m` over about 300 blocks" in caplog.text
    assert load_labelled(chain, None, None, table).simulated


def test_scoring_in_many_tasks_loses_no_account(chain, monkeypatch):
    at_once = gtx.score(store=chain)
    monkeypatch.setattr(scoring, "_ACCOUNTS_PER_TASK", 400)
    in_tasks = gtx.score(store=chain)
    assert in_tasks.height == gtx.export_features(store=chain).height
    assert in_tasks.sort("address").drop("probability").equals(at_once.sort("address").drop("probability"))


def test_a_bots_contract_is_answered_through_its_callers_and_a_router_is_not_blamed(trained_store):
    contract = commonest(trained_store, "contract", "sandwiches")
    attacker = commonest(trained_store, "attacker", "sandwiches")
    trades = "transactions JOIN swaps USING (block_number, transaction_index)"
    router = commonest(trained_store, "to_address", f"{trades} ANTI JOIN sandwiches ON to_address = contract")
    found = gtx.score(addresses=[contract, attacker, router], store=trained_store)
    assert found["verdict"].to_list() == ["proven", "proven", "normal"]
    assert found["via"].to_list()[:2] == [attacker, None]
    assert found["probability"][0] == pytest.approx(found["probability"][1])

    explained = json.loads(run_gtx(trained_store.root, "cascade", "explain", contract, "--json").stdout)
    on_record = gtx.query(f"FROM sandwiches WHERE contract = '{contract}'", store=trained_store)
    assert len(explained["sandwiches"]) == on_record.height


def test_an_account_is_seen_over_the_models_span_up_to_its_last_activity(chain):
    simulate(chain, 400)
    query = """
        SELECT address, max(block_number) AS last
        FROM (SELECT block_number, unnest([from_address, to_address]) AS address FROM transactions)
        WHERE address IN (SELECT address FROM features)
        GROUP BY address HAVING last BETWEEN 400 AND 600 ORDER BY count(*) DESC, address LIMIT 1
    """
    address, last = gtx.query(query, store=chain).row(0)
    found = gtx.score(addresses=[address], store=chain).row(0, named=True)
    assert (found["first_block"], found["last_block"]) == (last - 299, last)
    gtx.build_features(addresses=[address], as_of=last, lookback="300blocks", store=chain)
    assert gtx.score(store=chain)["probability"].item() == pytest.approx(found["probability"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lookback": "149blocks"}, "--set full --window 10m --lookback 300blocks"),
        ({"set": "paper"}, "other features.* Run `gtx features build --set full --window 10m"),
        ({"window": "5m"}, "other features"),
    ],
)
def test_a_snapshot_that_does_not_fit_the_model_is_refused(chain, options, message):
    gtx.build_features(**options, store=chain)
    with pytest.raises(InputError, match=message):
        gtx.score(store=chain)


def test_a_node_without_an_index_is_not_scanned_from_genesis(real_model, node_url, store, caplog):
    found = gtx.score(addresses=["0x" + "12" * 20], model=real_model, rpc=node_url, store=store)
    assert found["verdict"].item() == "unknown"
    assert "too many to scan" in caplog.text


@pytest.mark.slow
def test_the_recorded_blocks_hold_too_few_bots(mainnet_store, tmp_path):
    store = shutil.copytree(mainnet_store.root, tmp_path / "store")
    gtx.label(store=store)
    gtx.build_features(as_of=17686132, lookback="23blocks", store=store)
    done = run_gtx(store, "cascade", "train", ok=False)
    assert "Too few independent bots" in done.stderr
    assert "gtx fetch --blocks -7200:" in done.stderr
    assert not done.stdout


def test_the_time_protocol_tests_only_new_bots(chain):
    with pytest.raises(InputError, match="--as-of 150 --lookback 150blocks"):
        gtx.evaluate(protocol="time", store=chain)
    for as_of in (150, 300):
        gtx.build_features(as_of=as_of, lookback="150blocks", store=chain)
    evaluation = gtx.evaluate(protocol="time", repeats=1, store=chain)

    query = """
        WITH early AS (SELECT from_address AS address FROM transactions WHERE block_number <= 150)
        SELECT count(*) FROM labels
        WHERE label = 1
            AND bot_id NOT IN (SELECT bot_id FROM labels SEMI JOIN early USING (address) WHERE label = 1)
    """
    assert set(evaluation.repeats["attackers"]) == {gtx.query(query, store=chain).item()}
    assert load_evaluation(chain.root).repeats.equals(evaluation.repeats)
    text = describe_evaluation(evaluation)
    assert "agreement with the rule" in text
    assert "simulated" in text
