"""Keeping verdicts as the store grows and changes."""

import shutil

import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.featurestore.labels import labelling
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import unlabelled
from gtx.simulation import simulate
from tests.featurestore.labels.blocks import add_blocks, attack, buy, name_of, rows
from tests.support import run_gtx


def attackers(store):
    return [name_of(a) for (a,) in rows(store, "SELECT attacker FROM sandwiches ORDER BY block_number")]


@pytest.mark.slow
def test_only_new_blocks_are_labelled_and_small_parts_are_merged(store):
    names = [f"bot{number}" for number in range(9)]
    for number, name in enumerate(names):
        add_blocks(store, {number: attack(name) if number != 4 else []})
        assert label_blocks(store) == BlockSet.of([number])
    before = store.manifest()
    assert not label_blocks(store)
    assert store.manifest() == before
    assert len(before.parts_with("acts")) < 4
    assert attackers(store) == names[:4] + names[5:]


def test_only_the_blocks_asked_for_are_labelled(store):
    add_blocks(store, {number: attack("a") for number in range(4)})
    assert label_blocks(store, blocks=BlockSet.of([2, 9])) == BlockSet.of([2])
    assert unlabelled(store.manifest()) == BlockSet.of([0, 1, 3])


@pytest.mark.slow
def test_the_views_cover_blocks_that_are_not_labelled_yet(store):
    add_blocks(store, {1: attack("a")})
    label_blocks(store)
    add_blocks(store, {2: attack("b")})
    queries = [f"FROM {view} ORDER BY ALL" for view in ("sandwiches", "labels", "attack_balances")]
    live = [gtx.query(query, store=store) for query in queries]
    assert attackers(store) == ["a", "b"]
    label_blocks(store)
    for query, before in zip(queries, live, strict=True):
        after = gtx.query(query, store=store)
        assert (after.schema, after.rows()) == (before.schema, before.rows())


@pytest.mark.slow
def test_a_connection_judges_unlabelled_blocks_and_keeps_its_descriptions(store):
    add_blocks(store, {1: attack("a")})
    notes = "SELECT table_name, column_name, data_type, comment FROM duckdb_columns() WHERE comment > ''"
    with gtx.connect(store) as live:
        described = live.sql(notes).fetchall()
        for view in ("attacks", "sandwiches", "victims", "leading_bots"):
            assert len(live.sql(f"FROM {view}").fetchall()) == 1
        assert live.sql(notes).fetchall() == described
    assert ("attacks", "block_number", "BIGINT", "The block that holds it") in described


def test_an_empty_store_has_the_same_columns(store, tmp_path):
    add_blocks(store, {1: attack("a")})
    label_blocks(store)
    for view in ("swaps", "attacks", "victims", "sandwiches", "near_misses", "labels", "prices"):
        assert rows(tmp_path / "none", f"DESCRIBE {view}") == rows(store, f"DESCRIBE {view}")


def test_a_reorganisation_withdraws_its_sandwiches(store):
    add_blocks(store, {1: attack("a"), 2: attack("b"), 3: attack("c")})
    label_blocks(store)
    add_blocks(store, {2: [buy("b", 1, 1)]})
    assert label_blocks(store) == BlockSet.of([2])
    assert attackers(store) == ["a", "c"]


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [(lambda store: add_blocks(store, {2: attack("new")}), ["a", "new"]), (label_blocks, ["a", "old"])],
    ids=["a block is replaced", "another process labels"],
)
def test_a_change_during_labelling_leaves_no_stale_or_double_row(store, monkeypatch, meanwhile, expected):
    add_blocks(store, {1: attack("a"), 2: attack("old")})
    judge = labelling._find

    def judge_then_interfere(*arguments):
        monkeypatch.setattr(labelling, "_find", judge)
        judged = judge(*arguments)
        meanwhile(store)
        return judged

    monkeypatch.setattr(labelling, "_find", judge_then_interfere)
    label_blocks(store)
    assert not unlabelled(store.manifest())
    assert attackers(store) == expected
    assert not list((store.root / "staging").iterdir())


@pytest.mark.slow
def test_many_tasks_on_a_cluster_give_the_same_rows_as_one_here(store, tmp_path, monkeypatch):
    from distributed import LocalCluster

    for _ in range(4):
        simulate(store, 20)
    shared = Store(shutil.copytree(store.root, tmp_path / "shared"))
    summary = gtx.label(store=store)
    assert len(store.manifest().parts_with("acts")) == 1
    monkeypatch.setattr(labelling, "LOGS_PER_TASK", 1)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert gtx.label(scheduler=cluster.scheduler_address, store=shared) == summary
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 4
    assert len(shared.manifest().parts_with("acts")) == 4
    for view in ("attacks", "attack_balances", "victims", "prices", "arbitrages", "near_misses", "labels"):
        expected = rows(store, f"FROM {view} ORDER BY ALL")
        assert expected and rows(shared, f"FROM {view} ORDER BY ALL") == expected, view


@pytest.mark.slow
def test_a_store_without_logs_says_what_to_fetch(store):
    assert "gtx fetch --blocks -7200: --rpc URL" in run_gtx(store.root, "label", ok=False).stderr
    assert not store.root.exists()
    add_blocks(store, {5: [], 6: []}, with_logs=False)
    assert "gtx fetch --blocks 5:7 --rpc URL" in run_gtx(store.root, "label", ok=False).stderr
    add_blocks(store, {9: attack("a")})
    done = run_gtx(store.root, "label")
    assert "Left out 2 blocks" in done.stderr
    assert "1 attack (1 sandwich) on 1 victim in 1 block" in done.stdout
