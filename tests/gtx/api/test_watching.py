import csv
import json
import shutil
from contextlib import closing
from unittest.mock import patch

import polars as pl
import pytest

import gtx
from gtx.api.cascade.models import open_model
from gtx.api.watching.events import Attack, Sandwich, Suspect, Withdrawn
from gtx.api.watching.record import WatchLog
from gtx.api.watching.watch import Watcher
from gtx.cascade.classifier import Classifier
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.simulation import simulate
from tests.support import replay_node
from tests.support.processes import running_gtx


@pytest.fixture
def copy(trained_store, tmp_path):
    return lambda name: Store(shutil.copytree(trained_store.root, tmp_path / name))


def restart(store):
    """With a model that suspects everyone, so that the right suspects follow from the blocks alone."""
    with patch.object(Classifier, "threshold", 0.0):
        return list(Watcher(store, open_model(store)).catch_up())


def keys(events, kind):
    chosen = [event for event in events if isinstance(event, kind)]
    return sorted((e.block_number, e.address if kind is Suspect else e.pool) for e in chosen)


def stored_sandwiches(store, first):
    query = f"SELECT block_number, pool FROM sandwiches WHERE block_number >= {first} ORDER BY ALL"
    return gtx.query(query, store=store).rows()


def test_a_watch_that_was_down_reports_what_a_running_one_did(copy):
    running, stopped = copy("running"), copy("stopped")
    assert restart(running) == restart(stopped) == []
    live = []
    for _ in range(3):
        simulate(running, 4)
        simulate(stopped, 4)
        live += restart(running)
    late = restart(stopped)

    assert keys(late, Sandwich) == keys(live, Sandwich) == stored_sandwiches(running, 301) != []
    assert {e for e in late if isinstance(e, Attack)} == {e for e in live if isinstance(e, Attack)} != set()
    # An account can be suspected while the watch runs, and proven by the time that a late one looks.
    proven = set(gtx.query("SELECT unnest(senders) AS sender FROM attacks", store=running)["sender"])
    assert keys(late, Suspect) == [key for key in keys(live, Suspect) if key[1] not in proven]
    sent = "SELECT min(block_number), from_address FROM transactions WHERE block_number > 300 GROUP BY 2"
    unproven = sorted(row for row in gtx.query(sent, store=running).rows() if row[1] not in proven)
    assert keys(late, Suspect) == unproven
    assert restart(running) == []


def test_an_account_that_the_user_labelled_is_no_suspect(copy):
    store = copy("store")
    restart(store)
    simulate(store, 1)
    senders = "SELECT DISTINCT from_address FROM transactions WHERE block_number = 301"
    honest = f"SELECT address FROM labels WHERE label = 0 AND address IN ({senders}) ORDER BY 1"
    cleared, *others = gtx.query(honest, store=store)["address"]
    gtx.label(add=pl.DataFrame({"address": [cleared], "label": [0]}), store=store)
    suspects = {address for _, address in keys(restart(store), Suspect)}
    assert cleared not in suspects and suspects >= set(others)


def test_the_warning_counts_only_blocks_within_the_models_span(copy, caplog):
    store = copy("store")
    restart(store)
    simulate(store, 2)
    with store.edit() as edit:
        edit.drop_blocks(BlockSet.between(1, 200))
    assert keys(restart(store), Suspect) == []
    assert "looks back 300 blocks, and up to block 301 the store has 101" in caplog.text
    assert "gtx fetch --blocks 2:201" in caplog.text


def test_a_reorganisation_withdraws_what_no_longer_holds(copy):
    store = copy("store")
    restart(store)
    simulate(store, 10)
    with store.edit() as edit:
        edit.manifest.finalized = 300
    reported = restart(store)
    with store.edit() as edit:
        edit.drop_blocks(BlockSet.between(304, 310))

    undone = [event for event in reported if event.block_number >= 304]
    assert {type(event) for event in undone} == {Attack, Sandwich, Suspect}
    assert set(restart(store)) == set(map(Withdrawn, undone))


def test_what_the_new_fork_confirms_is_neither_withdrawn_nor_repeated():
    kept, lost = (Sandwich(5, 0, 2, pool, "0xa", "0xa", (), "0x1", "0x2", None) for pool in ("0xb", "0xc"))
    log = WatchLog(0, (), {})
    log.record(BlockSet.of([5]), BlockSet(), [kept, lost, Suspect(5, "0xa", 0.9)], {5: "old"})
    replaced = log.replaced({5: "new"})
    found = [kept, Suspect(6, "0xa", 0.8)]
    assert log.record(BlockSet.of([5, 6]), replaced, found, {5: "new", 6: "next"}) == [Withdrawn(lost)]


def test_the_command_prints_json_lines_and_misses_none_across_a_restart(trained_store, store):
    model, printed = trained_store.root / "models/cascade.safetensors", []
    for head, options in ((10, ["--blocks", "1:"]), (30, [])):
        with replay_node("--repeat", head) as url:
            arguments = ["fetch", "--follow", "--score", "--model", model, "--rpc", url, *options]
            with running_gtx(store.root, *arguments) as watch:
                watch.wait_until(lambda head=head: (log := WatchLog.load(store)) and log.newest_block == head)
                with running_gtx(store.root, *arguments) as second:
                    assert second.finish() == 1
                    assert "Stop it first" in second.messages()
                watch.stop()
                printed += map(json.loads, watch.output().splitlines())
    sandwiches = sorted(
        (line["block_number"], line["pool"]) for line in printed if line["event"] == "sandwich"
    )
    assert sandwiches == stored_sandwiches(store, 1) != []


def test_following_reports_attacks_with_their_money_to_those_who_watch(
    store, node_url, shared, mainnet_store
):
    with (shared / "data/attacks.csv").open() as file:
        listed = [row for row in csv.DictReader(file) if row["block_number"] == "17686123"]
    query = "SELECT from_address FROM transactions WHERE block_number = 17686123 AND transaction_index = 3"
    victim = gtx.query(query, store=mainnet_store).item()
    [known] = [row for row in listed if row["victim_indexes"] == "3"]

    def attacks(**options):
        blocks = f"17686122:17686125,{mainnet_store.manifest().covered().last}"
        shutil.rmtree(store.root, ignore_errors=True)
        with closing(gtx.follow(blocks=blocks, rpc=node_url, store=store, **options)) as updates:
            return next(updates).attacks

    assert sum(attack.block_number == 17686123 for attack in attacks()) == len(listed)
    [attack] = attacks(addresses=[victim.upper().replace("0X", "0x")])
    assert attack.gas_cost_ether == pytest.approx(int(known["gas_fee_wei"]) / 1e18)
    assert attack.revenue_ether == pytest.approx(int(known["weth_wei"]) / 1e18, rel=0.05)
    assert [(each.address, round(each.loss_share, 3)) for each in attack.victims] == [(victim, 0.308)]
