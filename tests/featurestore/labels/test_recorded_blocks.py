"""Real mainnet blocks and constructed ones, against the lists that come with them."""

import csv
import gzip
import json
import re
import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import schema
from gtx.etl.store import Store
from gtx.featurestore.labels.findings import steps
from gtx.featurestore.labels.labelling import label_blocks
from tests.featurestore.labels.blocks import rows, text
from tests.support import replay, run_gtx

pytestmark = pytest.mark.slow
WETH = text("weth")


def add_recorded(store, files):
    """Store recorded blocks with no checks, which those that were partly rebuilt would fail."""
    tables = {"blocks": [], "transactions": [], "logs": []}

    def row(source, numbers, others):
        return {name: int(source[key], 16) for name, key in numbers.items() if source.get(key)} | {
            name: bytes.fromhex(source[key][2:]) for name, key in others.items() if source.get(key)
        }

    for file in sorted(files, key=lambda file: int(file.name.split(".")[0])):
        recorded = json.loads(gzip.decompress(file.read_bytes()))
        block, receipts = recorded["block"], recorded["receipts"]
        header = row(
            block, {"block_number": "number", "base_fee_wei": "baseFeePerGas"}, {"fee_recipient": "miner"}
        )
        tables["blocks"].append(
            header := header | {"block_time": datetime.fromtimestamp(int(block["timestamp"], 16), UTC)}
        )
        for index, (sent, receipt) in enumerate(zip(block["transactions"], receipts, strict=True)):
            place = header | {"transaction_index": index}
            parties = {"transaction_hash": "hash", "from_address": "from", "to_address": "to"}
            gas = {"gas_used": "gasUsed", "gas_price_wei": "effectiveGasPrice"}
            tables["transactions"].append(place | row(sent, {}, parties) | row(receipt, gas, {}))
            for log in receipt["logs"]:
                topics = {f"topic{n}": bytes.fromhex(topic[2:]) for n, topic in enumerate(log["topics"])}
                tables["logs"].append(
                    place
                    | topics
                    | row(log, {"log_index": "logIndex"}, {"address": "address", "data": "data"})
                )
    numbers = BlockSet.of(header["block_number"] for header in tables["blocks"])
    part = store.stage(
        "blocks", "node", numbers, {name: pa.Table.from_pylist(tables[name], schema(name)) for name in tables}
    )
    with store.edit() as edit:
        edit.claim_chain(1)
        edit.add_blocks(part)


@pytest.fixture(scope="module")
def labelled(mainnet_store, shared, filled_once):
    def fill(store):
        shutil.copytree(mainnet_store.root, store.root)
        folder = shared / "data/blocks"
        add_recorded(store, [*folder.glob("rebuilt/*.gz"), *folder.glob("more/25*.gz")])
        gtx.label(store=store)

    return filled_once("labelled-mainnet", fill)


@pytest.fixture(scope="module")
def listed(shared):
    def read(name):
        with (shared / f"data/{name}.csv").open() as file:
            return list(csv.DictReader(file))

    return read


def numbers(words):
    return [int(word) for word in re.findall(r"\d+", words)]


def test_exactly_the_listed_attacks_are_found_with_their_money(labelled, listed):
    query = f"""
        SELECT attacks.block_number, leg_indexes, victim_indexes, sender, contract, amount,
            gas_cost_ether, tip_ether
        FROM attacks JOIN attack_balances USING (attack_id) WHERE token = '{WETH}' ORDER BY ALL
    """
    assert rows(labelled, query) == [
        (
            int(row["block_number"]),
            numbers(row["leg_indexes"]),
            numbers(row["victim_indexes"]),
            row["sender"],
            row["contract"],
            int(row["weth_wei"]),
            *(pytest.approx(int(row[column]) / 1e18, rel=1e-12) for column in ("gas_fee_wei", "tip_wei")),
        )
        for row in listed("attacks")
    ]
    assert rows(labelled, "SELECT count(*) FROM attacks") == [(len(listed("attacks")),)]


def test_every_revenue_covers_the_gas_and_is_near_the_weth_and_dollars_gained(labelled, listed):
    query = "SELECT revenue_ether, gas_cost_ether FROM attacks ORDER BY block_number, leg_indexes"
    for (revenue, gas), row in zip(rows(labelled, query), listed("attacks"), strict=True):
        assert revenue >= gas * (1 - 1e-12)
        # Every attack that gained dollars is from an hour in which ether cost about 1,990.
        assert revenue == pytest.approx(int(row["weth_wei"]) / 1e18 + float(row["dollars"]) / 1990, rel=0.025)


def test_the_sandwiches_are_the_listed_ones_and_add_up_to_the_attacks(labelled, listed):
    columns = ", ".join(listed("sandwiches")[0]).replace(
        "victim_indexes", "array_to_string(victim_indexes, ' ')"
    )
    found = {tuple(map(str, row)) for row in rows(labelled, f"SELECT {columns} FROM sandwiches")}
    expected = {tuple(row.values()) for row in listed("sandwiches")}
    assert found >= expected
    assert len(found - expected) == 6  # The list lacks Balancer V1 and the five rebuilt blocks.
    [totals] = rows(labelled, "SELECT sum(revenue_ether), sum(gas_cost_ether) FROM attacks")
    for view in ("sandwiches", "leading_bots"):
        assert rows(labelled, f"SELECT sum(profit_ether), sum(gas_cost_ether) FROM {view}") == [
            pytest.approx(totals)
        ]


def test_losses_in_constant_product_pools_are_exact(labelled, listed):
    query = """
        SELECT block_number, transaction_index, pool, amount_out, loss
        FROM victims WHERE loss_method = 'constant_product'
    """
    found = {tuple(map(str, row[:4])): int(row[4]) for row in rows(labelled, query)}
    expected = {tuple(row.values())[:4]: int(row["loss"]) for row in listed("victims")}
    # The list has what the pool would have paid. The tokens of these victims keep 1% of that.
    for key in [
        key for key in expected if key[:2] in (("17686116", "2"), ("17686164", "4"), ("17686164", "5"))
    ]:
        expected[key] = pytest.approx(expected[key] * 99 // 100, abs=1)
    assert found == expected


def test_every_victim_has_a_loss(labelled):
    assert rows(labelled, "SELECT bool_and(coalesce(loss > 0 AND loss_ether > 0, false)) FROM victims") == [
        (True,)
    ]
    query = "SELECT round(loss_share, 3), round(loss_ether, 1) FROM victims WHERE block_number = 17686123"
    assert rows(labelled, query) == [(0.308, 0.1)]


def test_the_outside_labels_hold(labelled, listed):
    query = """
        SELECT 'sandwich', block_number, list_sort(leg_indexes || victim_indexes), revenue_ether FROM attacks
        UNION ALL SELECT 'arbitrage', block_number, [transaction_index], revenue_ether FROM arbitrages
        UNION ALL SELECT 'jit', block_number, range(leg_indexes[1], leg_indexes[2] + 1), NULL
        FROM jit_liquidity
    """
    found = rows(labelled, query)
    for row in listed("outside_labels"):
        revenue = pytest.approx(int(row["profit_amount"]) / 1e18, rel=1e-12) if row["profit_amount"] else None
        assert (row["kind"], int(row["block_number"]), numbers(row["transaction_indexes"]), revenue) in found


def test_liquidity_with_no_sandwich_is_no_attack(labelled):
    assert rows(labelled, "SELECT block_number, leg_indexes FROM jit_liquidity ORDER BY ALL") == [
        (13601096, [0, 2]),
        (21773542, [3, 5]),
        (22162263, [1, 3]),
        (22196189, [0, 2]),
        (22196189, [6, 8]),
    ]


def test_ether_has_its_price_of_that_day(labelled):
    query = f"""
        SELECT min(price_usd), max(price_usd)
        FROM prices WHERE token = '{WETH}' AND block_number // 1000 = 17686
    """
    assert rows(labelled, query) == [pytest.approx((1990, 1990), rel=0.015)]


def test_the_order_of_labelling_changes_nothing(labelled, mainnet_store, recorded_blocks, tmp_path):
    store = Store(shutil.copytree(mainnet_store.root, tmp_path / "store"))
    for batch in (recorded_blocks[1::2], recorded_blocks[::2]):
        label_blocks(store, blocks=BlockSet.of(batch))
    for view in ("attacks", "victims", "sandwiches", "arbitrages", "prices"):
        query = (
            f"SELECT COLUMNS(lambda name: name != 'bot_id') FROM {view} WHERE block_number IN ? ORDER BY ALL"
        )
        assert gtx.query(query, [recorded_blocks], store=store).equals(
            gtx.query(query, [recorded_blocks], store=labelled)
        )


def test_the_rule_names_no_account_or_block():
    rule = "".join(step.body for step in steps() if step.name != "main_tokens")
    assert re.findall(r"\b(?:0x)?[0-9a-f]{40}\b|\b\d{7,8}\b", rule) == ["0x" + "f" * 39 + "e"]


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


def test_the_summary_names_the_attacks_the_victims_and_the_leading_bot(labelled, listed):
    victims = sum(len(numbers(row["victim_indexes"])) for row in listed("attacks"))
    leader = "0x6b75d8af000000e20b7a7ddf000ba900b4009a80"
    summary = json.loads(run_gtx(labelled.root, "label", "--json").stdout)
    assert (summary["attacks"], summary["victims"], summary["new_blocks"]) == (34, victims, [])
    printed = run_gtx(labelled.root, "label").stdout
    assert f"34 attacks (48 sandwiches) on {victims} victims in 99 blocks" in printed
    assert leader in printed


def test_a_node_with_traces_completes_the_money_and_one_without_names_does_no_harm(store):
    with replay("replay_node.py", "blocks/more") as url:
        gtx.fetch(blocks=12914944, rpc=url, store=store)
        done = run_gtx(store.root, "label", "--rpc", url)
    assert "token names stay unknown" in done.stderr
    assert rows(store, "SELECT builder_payment_ether, net_profit_ether FROM attacks") == [
        pytest.approx((0.2, 0.212712206907851634))
    ]
    assert gtx.label(rpc=url, store=store).attacks == 1  # The node is down now.


def test_each_constructed_case_comes_out_as_its_table_says(shared, tmp_path):
    table = (shared / "cases/README.md").read_text().split("| Case | What it is | BLOCKS")[1].split("\n\n")[0]
    cases = [line.split("|") for line in table.splitlines()[2:]]
    assert len(cases) >= 11
    for _, name, _, _, legs, victims, revenue, gas, losses, *_ in cases:
        add_recorded(store := Store(tmp_path / name), (shared / "cases" / name.strip(" `")).iterdir())
        gtx.label(store=store)
        query = """
            SELECT leg_indexes, victim_indexes, revenue_ether, gas_cost_ether,
                list(loss ORDER BY transaction_index)
            FROM attacks JOIN victims USING (attack_id) GROUP BY ALL
        """
        money = [pytest.approx(amount, rel=1e-12) for amount in (numbers(revenue)[-1] / 1e18, float(gas))]
        assert rows(store, query) == [(numbers(legs), numbers(victims), *money, numbers(losses))], name
