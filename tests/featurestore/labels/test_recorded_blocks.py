"""Real mainnet blocks, against the model-labelled sandwiches that come with them."""

import csv
import json
import re
import shutil

import pytest

import gtx
from benchmarks.label_loop import find_sandwiches
from gtx.etl.store import Store
from gtx.featurestore.labels.views import rule
from tests.featurestore.labels.blocks import rows
from tests.support import run_gtx


@pytest.fixture(scope="module")
def labelled(mainnet_store, tmp_path_factory):
    store = Store(shutil.copytree(mainnet_store.root, tmp_path_factory.mktemp("labelled") / "store"))
    run_gtx(store.root, "label")
    return store


@pytest.fixture(scope="module")
def reference(shared):
    with (shared / "data/sandwiches.csv").open() as file:
        return list(csv.DictReader(file))


def test_exactly_the_reference_sandwiches_are_found(labelled, reference):
    query = """
        SELECT * REPLACE (array_to_string(victim_indexes, ' ') AS victim_indexes) FROM sandwiches
    """
    found = gtx.query(query, store=labelled).select(*reference[0]).rows()
    assert sorted(tuple(map(str, row)) for row in found) == sorted(tuple(row.values()) for row in reference)


def test_the_rule_names_no_address_or_block():
    assert not re.findall(r"\b(?:0x)?[0-9a-f]{40}\b|\b\d{7,8}\b", "".join(step.text for step in rule()))


def test_profits_agree_with_exact_fractions(labelled):
    query = "SELECT block_number, pool, front_index, back_index, profit FROM sandwiches ORDER BY ALL"
    expected = [profit for *_, profit in sorted(find_sandwiches(labelled.root))]
    assert [int(row[-1]) for row in rows(labelled, query)] == pytest.approx(expected, rel=1e-12, abs=1)


def test_five_pools_are_one_attack(labelled):
    query = "SELECT attack_id, count(*) FROM sandwiches WHERE block_number = 18500000 GROUP BY ALL"
    assert rows(labelled, query) == [("18500000-0-7", 5)]


def test_senders_share_a_bot_id_exactly_when_they_share_a_contract_or_an_attack(labelled):
    query = (
        "SELECT list_sort(list(address[:8])) FROM labels WHERE label = 1 GROUP BY bot_id HAVING count(*) > 1"
    )
    assert sorted(bot for (bot,) in rows(labelled, query)) == [
        ["0x1111e3", "0x111206"],
        ["0x26ce7c", "0xb58555"],
        ["0x77223f", "0x77ad3a"],
    ]


def test_the_users_of_a_shared_contract_are_negative(labelled):
    query = """
        SELECT DISTINCT label FROM transactions LEFT JOIN labels ON address = from_address
        WHERE block_number = 22431083 AND transaction_index BETWEEN 10 AND 93
    """
    assert rows(labelled, query) == [(0,)]


def test_every_swap_event_is_one_row_and_its_tokens_stay_those_of_its_pool(labelled):
    topics = "('0xd78ad95f', '0xc42079f9', '0x19b47279')"
    [(events,)] = rows(labelled, f"SELECT count(*) FROM logs WHERE topic0[:10] IN {topics}")
    pools = rows(
        labelled,
        """
        SELECT count(*), len(list_distinct(list(token_in) || list(token_out))) FROM swaps
        WHERE protocol IN ('uniswap_v2', 'uniswap_v3', 'pancakeswap_v3') GROUP BY pool
        """,
    )
    assert sum(swaps for swaps, _ in pools) == events
    assert max(tokens for _, tokens in pools) == 2


def test_the_summary_names_the_attacks_the_victims_and_the_leading_bot(labelled, reference):
    attacks = {(row["block_number"], row["front_index"]): row["attacker"] for row in reference}
    victims = {(row["block_number"], index) for row in reference for index in row["victim_indexes"].split()}
    leader = max(attacks.values(), key=list(attacks.values()).count)
    summary = json.loads(run_gtx(labelled.root, "label", "--json").stdout)
    assert (summary["attacks"], summary["victims"], summary["new_blocks"]) == (len(attacks), len(victims), [])
    assert summary["leading_bots"][0]["bot_id"] == leader
    printed = run_gtx(labelled.root, "label").stdout
    assert f"28 attacks (42 sandwiches) on {len(victims)} victims in 89 blocks" in printed
    assert leader in printed
