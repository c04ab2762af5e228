import json
import shutil

import pytest

import gtx
from gtx.api.models import open_model
from gtx.api.watch_log import Sandwich, Suspect, WatchLog, Withdrawn
from gtx.api.watching import Watcher
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.simulation import simulate
from tests.support import replay_node
from tests.support.processes import running_gtx


@pytest.fixture
def copy(trained_store, tmp_path):
    return lambda name: Store(shutil.copytree(trained_store.root, tmp_path / name))


def restart(store):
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
        truth = simulate(running, 4)
        simulate(stopped, 4)
        live += restart(running)
    late = restart(stopped)

    assert keys(late, Sandwich) == keys(live, Sandwich) == stored_sandwiches(running, 301) != []
    assert keys(late, Suspect) == keys(live, Suspect)
    suspects = [event.address for event in live if isinstance(event, Suspect)]
    assert len(suspects) == len(set(suspects))
    assert len(set(suspects) & set(truth.filter("is_attacker")["address"])) > len(suspects) / 2
    assert restart(running) == []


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
    assert {type(event) for event in undone} == {Sandwich, Suspect}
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
