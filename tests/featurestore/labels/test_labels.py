import random

import polars as pl
import pytest
from scipy.cluster.hierarchy import DisjointSet

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError
from gtx.featurestore.labels.accounts import labels_as_of
from tests.featurestore.labels.blocks import add_blocks, attack, buy, name_of, rows, sell, text
from tests.support import run_gtx


def labels(store, blocks=None):
    found = labels_as_of(store, blocks)
    assert found["address"].is_unique().all()
    return {name_of(address): (label, source) for address, label, source, *_ in found.rows()}


def bots(store, blocks=None):
    members = labels_as_of(store, blocks).drop_nulls("bot_id").group_by("bot_id").agg("address")
    return sorted(sorted(map(name_of, addresses)) for addresses in members["address"])


def own(**labels):
    return pl.DataFrame({"address": list(map(text, labels)), "label": list(labels.values())})


def test_both_legs_are_positive_others_negative_and_the_doubtful_left_out(store):
    round_trips = [trade(who, 100, 100) for who in ("front", "doubtful") for trade in (buy, sell)]
    add_blocks(store, {1: attack("front", "back", bot="bot"), 2: round_trips})
    add_blocks(store, {3: [buy("unseen", 1, 1)]}, with_logs=False)
    assert gtx.label(store=store).doubtful == 1
    assert labels(store) == {"front": (1, "sandwich"), "back": (1, "sandwich"), "victim": (0, "no_sandwich")}


def test_labels_see_only_the_blocks_asked_for(store):
    add_blocks(store, {1: [*attack("a"), buy("b", 1, 1)], 2: attack("b"), 3: attack("a", "b", bot="bot")})
    gtx.label(store=store)
    assert labels(store, BlockSet.between(1, 1))["b"] == (0, "no_sandwich")
    assert bots(store, BlockSet.between(1, 2)) == [["a"], ["b"]]
    assert bots(store) == [["a", "b"]]
    assert "a" not in labels(store, BlockSet.of([2]))


def test_labels_for_training_are_refused_until_their_blocks_are_labelled(store):
    assert labels(store) == {}
    add_blocks(store, {1: attack("a")})
    gtx.label(store=store)
    add_blocks(store, {2: attack("b")})
    assert bots(store, BlockSet.of([1])) == [["a"]]
    with pytest.raises(StoreError, match=r"Blocks 2 .* Run `gtx label`"):
        labels(store)


def test_a_bot_is_a_connected_component_of_senders_and_contracts(store):
    rng, blocks = random.Random(0), {}
    expected = DisjointSet()
    for number in range(150):
        front, back, bot = f"s{rng.randrange(300)}", f"s{rng.randrange(300)}", f"bot{rng.randrange(200)}"
        members = [front] if number % 3 == 0 else [front, back, bot]  # the former through the router
        blocks[number] = attack(front) if len(members) == 1 else attack(front, back, bot=bot)
        for member in members:
            expected.add(member)
            expected.merge(front, member)
    add_blocks(store, blocks)
    gtx.label(store=store)
    assert bots(store) == sorted(sorted(m for m in group if m[0] == "s") for group in expected.subsets())


@pytest.mark.slow
def test_neither_earlier_nor_later_blocks_rename_a_bot(store):
    for number, sender, contract in ((5, "z", "bot"), (9, "a", "bot"), (1, "z", "older contract")):
        add_blocks(store, {number: attack(sender, bot=contract)})
        gtx.label(store=store)
        assert rows(store, "SELECT DISTINCT bot_id FROM attacks") == [(text("bot"),)]


def test_the_users_labels_win_and_the_newest_of_them_wins(store):
    add_blocks(store, {1: attack("a")})
    gtx.label(add=own(a=0, victim=1, elsewhere=0), store=store)
    assert gtx.label(add=own(elsewhere=1), store=store).user_labels == 3
    assert labels(store) == {"a": (0, "user"), "victim": (1, "user"), "elsewhere": (1, "user")}
    gtx.label(forget_added=True, store=store)
    assert labels(store) == {"a": (1, "sandwich"), "victim": (0, "no_sandwich")}


def test_the_users_bot_id_joins_and_names_whole_bots(store):
    add_blocks(store, {1: attack("a", "b", bot="bot"), 2: attack("c"), 3: attack("d")})
    summary = gtx.label(add=own(b=1, c=1).with_columns(bot_id=pl.lit("Crew")), store=store)
    assert bots(store) == [["a", "b", "c"], ["d"]]
    assert (summary.leading_bots[0].bot_id, summary.leading_bots[0].senders) == ("Crew", 3)


@pytest.mark.slow
def test_own_labels_need_no_blocks_and_a_bad_file_changes_nothing(store, tmp_path):
    file = tmp_path / "own.csv"
    own(a=1).write_csv(file)
    assert "1 label of your own" in run_gtx(store.root, "label", "--add", file).stdout
    file.write_text(f"address,label\n{text('b')},maybe\n")
    assert "maybe" in run_gtx(store.root, "label", "--forget-added", "--add", file, ok=False).stderr
    assert labels(store) == {"a": (1, "user")}


@pytest.mark.slow
def test_an_address_is_found_in_any_letter_case(store):
    add_blocks(store, {1: attack("jazz")})
    shouted = "0x" + text("jazz")[2:].upper()
    assert rows(store, f"SELECT label FROM labels WHERE address = '{shouted}'") == [(1,)]
    assert rows(store, f"SELECT block_number FROM sandwiches WHERE attacker = '{shouted}'") == [(1,)]
