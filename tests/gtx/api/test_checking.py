import csv
import json
import shutil
from unittest.mock import patch

import polars as pl
import pytest

import gtx
from gtx.api.checking import search
from gtx.cascade.classifier import Classifier
from gtx.etl.store import Store
from tests.etl.sources.node.proxy import proxy
from tests.support import replay, run_gtx
from tests.support.terminal import on_a_terminal

pytestmark = pytest.mark.slow

# From the recorded list of attacks: the busiest bot's sender and its contract.
SENDER, CONTRACT = "0xae2fc483527b8ef99eb5d9b44875f005ba1fae13", "0x6b75d8af000000e20b7a7ddf000ba900b4009a80"
NOBODY = "0x" + "12" * 20
TXLIST = """
SELECT block_number AS blockNumber, epoch(block_time)::BIGINT AS timeStamp, transaction_hash AS hash, nonce,
    transaction_index AS transactionIndex, from_address AS "from", to_address AS "to", value_wei AS value,
    gas_limit AS gas, gas_price_wei AS gasPrice, (success IS false)::INT AS isError, input[:10] AS input,
    contract_address AS contractAddress, gas_used AS gasUsed
FROM transactions ORDER BY block_number, transaction_index
"""


@pytest.fixture(scope="module")
def explorer_url(mainnet_store, tmp_path_factory):
    """Etherscan, as it would be if the recorded blocks were the whole chain."""
    path = tmp_path_factory.mktemp("explorer") / "txlist.csv.gz"
    gtx.connect(mainnet_store).execute(f"COPY ({TXLIST}) TO '{path}'")
    with replay("replay_etherscan.py", path) as url:
        yield url


@pytest.fixture
def node(node_url):
    with proxy(node_url) as counting:
        yield counting


@pytest.fixture
def check(store, node, explorer_url, monkeypatch):
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    sources = {"rpc": node.url, "etherscan_url": explorer_url, "rate": 1000}
    return lambda subjects, **options: gtx.check(subjects, store=store, **sources | options).to_dicts()


@pytest.fixture(scope="module")
def recorded(mainnet_store):
    def transaction(block, index):
        query = "FROM transactions WHERE block_number = ? AND transaction_index = ?"
        return gtx.query(query, [block, index], store=mainnet_store).row(0, named=True)

    return transaction


@pytest.fixture(scope="module")
def labelled_store(mainnet_store, tmp_path_factory):
    store = Store(shutil.copytree(mainnet_store.root, tmp_path_factory.mktemp("labelled") / "store"))
    gtx.label(store=store)
    return store


def test_only_an_address_needs_the_index(labelled_store, recorded, tmp_path, monkeypatch):
    monkeypatch.setattr("gtx.featurestore.features.index.FEWEST_ROWS", 1)
    root = shutil.copytree(labelled_store.root, tmp_path / "copy", ignore=shutil.ignore_patterns("index"))
    assert gtx.check(recorded(17686123, 3)["transaction_hash"], store=root)["times_sandwiched"].item() == 1
    assert not (root / "index").exists()
    gtx.check(SENDER, store=root)
    assert any((root / "index").iterdir())


def test_a_hash_costs_five_calls_and_the_rest_of_its_block_none(check, node, recorded):
    front, victim, bystander = (recorded(17686123, index)["transaction_hash"] for index in (2, 3, 50))
    [row] = check(victim.upper().replace("0X", "0x"))
    assert len(node.calls) <= 5
    assert (row["subject"], row["verdict"], row["times_sandwiched"]) == (victim, "normal", 1)
    assert row["loss_ether"] > 0 and "sandwiched by" in row["reason"]

    node.calls.clear()
    rows = check([front, bystander])
    assert [(row["verdict"], row["attacks"], row["loss_ether"]) for row in rows] == [
        ("proven", 1, 0),
        ("normal", 0, 0),
    ]
    assert node.calls == []


def test_every_recorded_attacker_is_proven_within_three_blocks(check, node, shared, recorded_blocks):
    with (shared / "data/attacks.csv").open() as file:
        attacks = [row for row in csv.DictReader(file) if int(row["block_number"]) in recorded_blocks]
    bots = sorted({attack[role] for attack in attacks for role in ("sender", "contract")})
    assert [row["verdict"] for row in check(bots, max_blocks=3)] == ["proven"] * len(bots)
    asked = [call["params"][0] for call in node.calls if call["method"] == "eth_getBlockReceipts"]
    assert len(asked) == len(set(asked))


def test_proof_ends_the_search_and_a_rerun_asks_nothing(check, node):
    [row] = check(CONTRACT)
    assert row["verdict"] == "proven"
    assert row["blocks_checked"] == len(node.blocks_asked_for()) <= 3
    node.calls.clear()
    assert check(CONTRACT) == [row]
    assert node.calls == []


def test_normal_needs_evidence(check, recorded):
    victim = recorded(17686123, 3)["from_address"]
    unseen, nobody = check([victim, NOBODY], max_blocks=0)
    for row in (unseen, nobody):
        assert (row["verdict"], row["blocks_checked"]) == ("unknown", 0)
        assert row["attacks"] is row["times_sandwiched"] is row["loss_ether"] is None
    [seen] = check(victim)
    assert recorded(17686120, 17)["from_address"] == victim  # the list has both as victims
    assert (seen["verdict"], seen["attacks"], seen["times_sandwiched"]) == ("normal", 0, 2)


def test_max_blocks_bounds_the_work_and_the_row_says_so(check, node):
    router = "0x7a250d5630b4cf539739df2c5dacb4c659f2488d"
    [row] = check(router, max_blocks=2)
    assert (row["verdict"], row["blocks_checked"], len(node.blocks_asked_for())) == ("unknown", 2, 2)
    assert "Read 2 of the" in row["reason"]


def test_a_file_gets_a_row_for_each_line_whatever_fails(store, node, explorer_url, tmp_path):
    missing = "0x" + "ab" * 32
    lines = [SENDER, "0x123", missing, "nobody.eth", SENDER.upper()]
    (path := tmp_path / "subjects.csv").write_text("subject\n" + "\n".join(lines))
    options = ("--rpc", node.url, "--etherscan-url", explorer_url, "--format", "json")
    done = run_gtx(store.root, "check", path, *options, env={"ETHERSCAN_API_KEY": "any"}, ok=False)
    rows = json.loads(done.stdout)
    assert [row["subject"] for row in rows] == [line.lower() for line in lines]
    assert [row["verdict"] for row in rows] == ["proven", "unknown", "unknown", "unknown", "proven"]
    assert "3 of 5 could not be checked" in done.stderr


def test_with_no_source_it_answers_from_the_store(labelled_store, tmp_path):
    store = Store(shutil.copytree(labelled_store.root, tmp_path / "copy"))
    callers = """
        SELECT from_address FROM transactions
        WHERE to_address IN (SELECT contract FROM attacks) AND method_id IS NOT NULL
            AND from_address NOT IN (SELECT unnest(senders) FROM attacks)
    """
    caller = gtx.query(callers, store=store)["from_address"].min()
    gtx.label(add=pl.DataFrame({"address": [NOBODY, SENDER], "label": [1, 0]}), store=store)
    subjects = [SENDER, CONTRACT, NOBODY, caller, "0x" + "34" * 20]
    rows = gtx.check(subjects, store=store)
    assert rows["verdict"].to_list() == ["proven", "proven", "labelled", "linked", "unknown"]
    assert gtx.check(subjects, offline=True, store=store).drop("reason").equals(rows.drop("reason"))


def test_a_span_needs_no_history(store, node, shared):
    [row] = gtx.check(SENDER, blocks="17686110:17686113", rpc=node.url, store=store).to_dicts()
    with (shared / "data/attacks.csv").open() as file:
        own = [each for each in csv.DictReader(file) if each["sender"] == SENDER]
    assert row["attacks"] == sum(17686110 <= int(each["block_number"]) < 17686113 for each in own) > 0


def test_a_check_never_changes_a_default_snapshot(check, store, node_url, recorded):
    gtx.fetch(blocks="17686110:17686113", rpc=node_url, store=store)
    before = gtx.build_features(store=store)
    check([recorded(17686123, 3)["from_address"], recorded(17053184, 4)["transaction_hash"]])
    assert len(store.manifest().covered()) > 3
    assert gtx.build_features(store=store).snapshot.name == before.snapshot.name


def test_a_model_adds_suspected_with_or_without_stored_scores(trained_store, store):
    shutil.copytree(trained_store.root, store.root)
    query = (
        "SELECT address FROM scores WHERE verdict IN ('normal', 'suspected') ORDER BY probability, address"
    )
    least, *_, likeliest = gtx.query(query, store=store)["address"]
    probability = gtx.score(addresses=[likeliest], store=store)["probability"].item()
    with patch.object(Classifier, "threshold", probability * 0.99):
        gtx.score(store=store)
        from_scores = gtx.check([least, likeliest], store=store)
        shutil.rmtree(store.root / "scores")
        assert gtx.check([least, likeliest], store=store)["verdict"].to_list() == ["normal", "suspected"]
    assert from_scores["verdict"].to_list() == ["normal", "suspected"]


def test_a_model_puts_the_blocks_first_at_which_it_suspects(check, node, recorded, monkeypatch):
    victim = recorded(17686123, 3)["from_address"]  # it trades at index 3 there, and at 17 in the other
    monkeypatch.setattr(search, "_suspected_at", lambda *_: {(victim, 17686120)})
    check(victim, max_blocks=1)
    assert node.blocks_asked_for() == {17686120}


def test_a_terminal_gets_an_account_in_words(labelled_store, recorded):
    front, victim = (recorded(17686123, index)["transaction_hash"] for index in (2, 3))
    with on_a_terminal(labelled_store, "check", victim) as (_, type_and_expect):
        shown = type_and_expect("", "back +0x")
    assert "Sandwiched in block 17,686,123 by 0x" in shown
    assert "you received 30.8% less, about 0.1" in shown
    assert front in shown and victim in shown


def test_a_stored_genesis_block_is_not_a_whole_history(store, node_url, recorded):
    gtx.fetch(blocks="0,17686123", rpc=node_url, store=store)
    [row] = gtx.check(recorded(17686123, 3)["from_address"], store=store).to_dicts()
    assert (row["verdict"], row["times_sandwiched"]) == ("unknown", 1)
