"""Stored results are current or say what they are behind, and are never read damaged."""

import polars as pl
import pytest
from msgspec.structs import replace

import gtx
from gtx.cascade.model import Model, load_model
from gtx.cascade.registry import evaluation_path, load_evaluation, model_path
from gtx.etl.blockset import BlockSet
from gtx.featurestore.forks import fork_sides
from gtx.featurestore.lineage import behind
from gtx.featurestore.scores import scores_behind, scores_path
from gtx.simulation import simulate
from tests.cascade.toy import as_table, toy_accounts
from tests.support import replay


def said(store):
    return gtx.query("SELECT DISTINCT behind FROM scores", store=store).item()


def test_scores_say_which_of_their_inputs_changed(chain, toy_model, caplog):
    assert (said(chain), scores_behind(chain)) == (None, [])
    gtx.label(add=pl.DataFrame({"address": ["0x" + "12" * 20], "label": [1]}), store=chain)
    assert said(chain) == "The labels have changed."
    assert "The labels have changed. Run `gtx cascade score` again." in caplog.text
    gtx.score(store=chain)
    assert said(chain) is None

    simulate(chain, 5)
    assert "stored blocks have changed" in said(chain)
    built = gtx.build_features(store=chain).snapshot
    assert f"The newest snapshot is {built.name}" in said(chain)
    gtx.score(store=chain)
    assert said(chain) is None
    toy_model.save(model_path(chain.root))
    assert said(chain) == "Another model is in use."


def test_an_account_is_scored_again_only_when_its_features_or_the_model_change(chain, monkeypatch):
    scored, score = [], Model.score
    monkeypatch.setattr(
        Model, "score", lambda model, rows: scored.extend(rows["address"]) or score(model, rows)
    )
    before = gtx.export_features(store=chain)
    simulate(chain, 3)
    gtx.label(store=chain)
    after = gtx.build_features(store=chain).snapshot.read()
    gtx.score(store=chain)
    changed = after.join(before, on=after.columns, how="anti")["address"]
    assert sorted(scored) == sorted(changed) and 0 < len(changed) < after.height / 4

    model = load_model(model_path(chain.root))
    shifted = replace(model.classifier.calibration, intercept=model.classifier.calibration.intercept + 1)
    other = replace(model, classifier=replace(model.classifier, calibration=shifted))
    other.save(model_path(chain.root))
    for given, expected in ((None, other), (model, model), (other, other)):
        scores = gtx.score(model=given, store=chain).sort("address")
        assert scores["probability"].equals(score(expected, after)["probability"])


def test_scores_with_no_record_do_not_pass_for_current(chain):
    scores_path(chain).with_suffix(".lineage.json").write_text("{")
    assert "not recorded" in said(chain)


def flip_a_bit(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def test_damaged_scores_fail_only_the_queries_that_read_them(chain):
    flip_a_bit(scores_path(chain), scores_path(chain).stat().st_size // 2)
    for query in ("FROM scores", "SELECT count(*) FROM scores"):
        with pytest.raises(gtx.GtxError, match=r"is damaged.*gtx cascade score"):
            gtx.query(query, store=chain)
    assert gtx.connect(chain).sql("SELECT count(*) FROM blocks").fetchall() == [(300,)]
    gtx.score(store=chain)
    assert said(chain) is None


def test_an_evaluation_knows_its_labels_and_is_not_read_damaged(chain):
    table = gtx.export_features(store=chain).select("address", "tx_count", "pairs_per_block")
    gtx.evaluate(features=table, repeats=1, store=chain)
    path = evaluation_path(chain.root)
    assert behind(chain, path) == []
    gtx.label(add=table.head(1).select("address", label=1), store=chain)
    assert behind(chain, path) == ["The labels have changed."]
    flip_a_bit(path, path.read_text().index('"f1":') + 5)  # still a number
    with pytest.raises(gtx.GtxError, match=r"is damaged.*gtx cascade evaluate"):
        load_evaluation(chain.root)


@pytest.mark.slow
def test_a_full_disk_keeps_the_earlier_scores(toy_model, store, monkeypatch):
    table = as_table(toy_accounts(5, 5))
    gtx.score(features=table, model=toy_model, store=store)
    monkeypatch.setattr("gtx.etl.disk.unique_suffix", lambda: "full")
    scores_path(store).with_name(".scores.parquet.full.tmp").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        gtx.score(features=table.head(3), model=toy_model, store=store)
    assert gtx.query("SELECT count(*) FROM scores", store=store).item() == 10


def test_a_stored_account_is_brought_up_to_date_if_a_source_is_set(
    real_store, real_model, etherscan_url, store, monkeypatch, caplog
):
    busiest = (
        gtx.export_features(store=real_store).filter(pl.col("tx_count") < 200).sort("tx_count", "address")
    )
    address = busiest["address"][-1]
    blocks = (
        f"SELECT block_number FROM transactions WHERE '{address}' IN (from_address, to_address) ORDER BY 1"
    )
    middle = gtx.query(blocks, store=real_store).to_series()[50]
    source = {"etherscan_url": etherscan_url, "rate": 1000}
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    gtx.fetch(addresses=[address], blocks=f"0:{middle}", store=store, **source)
    monkeypatch.delenv("ETHERSCAN_API_KEY")
    model = replace(real_model, provenance=replace(real_model.provenance, span=middle))

    def score(store, **options):
        return gtx.score(addresses=[address], model=model, store=store, **options).row(0)

    current, stale = score(real_store), score(store)
    assert stale != current
    monkeypatch.setenv("ETHERSCAN_API_KEY", "invalid")
    assert score(store, **source) == stale
    assert "stored histories, which may be behind" in caplog.text
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    assert score(store, **source) == current


def test_a_model_warns_of_blocks_beyond_a_fork_that_repriced_gas(real_store, real_model, caplog):
    def trained_on(first, last):
        sides = fork_sides(real_store, BlockSet.between(first, last))
        return replace(real_model, provenance=replace(real_model.provenance, fork_sides=sides))

    assert real_model.provenance.fork_sides["Istanbul"] == "across"
    address = real_model.accounts["address"][0]
    gtx.score(addresses=[address], model=real_model, store=real_store)
    assert "fork" not in caplog.text
    gtx.score(addresses=[address], model=trained_on(22_431_084, 22_440_000), store=real_store)
    assert (
        "trained on blocks after the Pectra fork, which repriced gas, and these lie before it" in caplog.text
    )


@pytest.mark.slow
def test_glamsterdam_is_known_by_its_logs(shared, store):
    with replay("replay_node.py", shared / "cases/eip-7708") as url:
        gtx.fetch(blocks="26999999:27000002", rpc=url, store=store)
    spans = {"before": (26999999, 26999999), "across": (26999999, 27000001), "after": (27000000, 27000001)}
    for side, span in spans.items():
        assert fork_sides(store, BlockSet.between(*span))["Glamsterdam"] == side
