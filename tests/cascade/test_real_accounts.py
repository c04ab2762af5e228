"""The paper's route, on real histories that are labelled for fraud."""

import io
import json
import shutil
import subprocess
import sys

import msgspec
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import gtx
from gtx.cli.commands.cascade_text import describe_explanation
from gtx.etl.errors import InputError
from tests.support import run_gtx

STRANGER = "0x" + "12" * 20


def read_csv(source):
    return pl.read_csv(source, schema_overrides={"address": pl.String})


@pytest.fixture(scope="module")
def scores(real_store):
    return gtx.score(store=real_store)


def test_train_then_score_from_the_command_line(real_store, real_labels, tmp_path):
    store = shutil.copytree(real_store.root, tmp_path / "store", ignore=shutil.ignore_patterns("models"))
    assert "Run `gtx cascade train`" in run_gtx(store, "cascade", "score", ok=False).stderr
    labels = read_csv(real_labels).sample(fraction=1, shuffle=True, seed=0)
    labels.vstack(pl.DataFrame({"address": STRANGER, "label": 1})).write_csv(tmp_path / "labels.csv")

    done = run_gtx(store, "cascade", "train", "--labels", tmp_path / "labels.csv", "--json")
    trained = json.loads(done.stdout)
    assert f"1 labelled account has no history in these features: {STRANGER}" in done.stderr
    assert (trained["accounts"], trained["attackers"], trained["without_history"]) == (2049, 683, [STRANGER])
    model = "models/cascade.safetensors"
    again = gtx.load_model(store / model)
    assert again.accounts.row(-1) == (STRANGER, 1, False)
    msgspec.structs.replace(again, accounts=again.accounts.head(-1)).save(tmp_path / "without_stranger")
    assert (tmp_path / "without_stranger").read_bytes() == (real_store.root / model).read_bytes()

    scored = read_csv(io.StringIO(run_gtx(store, "cascade", "score", "--format", "csv").stdout))
    assert scored.columns[:3] == ["address", "probability", "is_attacker"]
    assert scored["probability"].is_sorted(descending=True)
    unseen = scored.join(labels, on="address").filter(~pl.col("used_in_training"))
    assert (scored.height, unseen.height, unseen["label"].sum()) == (2049, 411, 137)
    f1 = f1_score(unseen["label"], unseen["is_attacker"], average="macro")
    assert trained["cascade"]["metrics"]["f1"] == pytest.approx(f1)
    assert f1 > 0.77
    checksummed = "0x" + scored["address"][0][2:].upper()
    found = gtx.query(f"SELECT probability FROM scores WHERE address = '{checksummed}'", store=store)
    assert found.item() == pytest.approx(scored["probability"][0])


def test_named_accounts_score_as_in_the_snapshot_and_a_stranger_is_unknown(real_store, scores):
    expected = scores.gather_every(100)
    found = gtx.score(addresses=[*expected["address"], STRANGER], store=real_store)
    assert found["probability"][:-1].to_list() == pytest.approx(expected["probability"].to_list(), abs=1e-12)
    assert found.row(-1)[:6] == (STRANGER, None, None, None, False, "unknown")
    assert gtx.query("SELECT count(*) FROM scores", store=real_store).item() == 2049


def test_one_command_goes_from_an_address_to_a_verdict(real_store, scores, etherscan_url, store):
    address, model = scores["address"][3], real_store.root / "models/cascade.safetensors"
    command = (
        "cascade",
        "score",
        "--addresses",
        f"{address},{STRANGER}",
        "--model",
        model,
        "--format",
        "json",
    )
    unconfigured = run_gtx(store.root, *command)
    assert [row["probability"] for row in json.loads(unconfigured.stdout)] == [None, None]
    assert "set ETHERSCAN_API_KEY" in unconfigured.stderr

    source = {"GTX_ETHERSCAN_URL": etherscan_url, "ETHERSCAN_API_KEY": "any"}
    known, stranger = json.loads(run_gtx(store.root, *command, "--rate", 1000, env=source).stdout)
    assert known["probability"] == pytest.approx(scores["probability"][3], abs=1e-12)
    assert (stranger["probability"], stranger["verdict"]) == (None, "unknown")


def test_a_short_span_fetches_back_only_to_the_last_activity(
    real_store, real_model, etherscan_url, store, monkeypatch
):
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    provenance = msgspec.structs.replace(real_model.provenance, span=10_000)
    sent = "transactions JOIN features ON from_address = address"
    latest = f"SELECT address FROM {sent} ORDER BY block_number DESC, address LIMIT 1"
    address = gtx.query(latest, store=real_store).item()
    last = gtx.query(
        f"SELECT max(block_number) FROM transactions WHERE '{address}' IN (from_address, to_address)",
        store=real_store,
    ).item()
    model = msgspec.structs.replace(real_model, provenance=provenance)
    found = gtx.score(addresses=[address], model=model, etherscan_url=etherscan_url, rate=1000, store=store)
    assert found.select("first_block", "last_block").row(0) == (last - 9_999, last)
    with pytest.raises(gtx.GtxError, match="covers none"):
        gtx.build_features(as_of=last - 2_000_000, store=store)


def test_a_history_fetched_for_a_score_joins_no_snapshot_until_it_is_asked_for(
    real_model, scores, etherscan_url, store, monkeypatch
):
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    *own, looked_up = scores["address"][:4].sort()
    source = {"etherscan_url": etherscan_url, "rate": 1000, "store": store}
    gtx.fetch(addresses=own, **source)
    before = gtx.build_features(store=store).snapshot
    model = msgspec.structs.replace(
        real_model, provenance=msgspec.structs.replace(real_model.provenance, span=10_000)
    )
    assert gtx.score(addresses=[looked_up], model=model, **source)["probability"].item() is not None

    assert gtx.build_features(store=store).snapshot.name == before.name
    assert sorted(gtx.query("SELECT address FROM paper_features", store=store)["address"]) == own
    assert gtx.status(store=store).histories.whole == 3
    gtx.fetch(addresses=[looked_up], **source)
    after = gtx.build_features(store=store).snapshot
    assert (after.accounts, after.blocks) == (4, before.blocks)


def test_scoring_imports_no_library_of_training(real_store, scores):
    script = (
        "import sys, gtx; gtx.score(addresses=sys.argv[1], store=sys.argv[2]);"
        "print({'torch', 'sklearn', 'optuna', 'distributed'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, scores["address"][0], real_store.root]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_an_explanation_adds_up(real_store, real_model, scores):
    address = scores.filter(~pl.col("used_in_training"))["address"][0]
    found = gtx.explain(address, store=real_store)
    typical = found.features.select("feature", "typical_normal").transpose(column_names="feature")
    baseline = real_model.score(typical.with_columns(address=pl.lit("")))["probability"].item()
    assert found.features["effect"].sum() == pytest.approx(found.probability - baseline)
    assert set(found.neighbours["address"]) <= set(scores.filter("used_in_training")["address"])
    assert (
        f"Why the model suspects it:\n- {found.reasons[0]}"
        in run_gtx(real_store.root, "cascade", "explain", address).stdout
    )
    assert "is unknown" in run_gtx(real_store.root, "cascade", "explain", STRANGER).stdout


def test_the_papers_method_answers_with_its_network_alone(real_store):
    model = gtx.load_model(real_store.root / "models/named/paper.safetensors")
    assert (model.classifier.trees, model.classifier.threshold) == (None, 0.5)
    assert model.classifier.calibration.slopes.tolist() == [0, 1]
    assert roc_auc_score(model.held_out["label"], model.held_out["probability"]) > 0.6
    found = gtx.explain(model.nodes["address"][model.edges["target"][0]], model="paper", store=real_store)
    # It is a training account, so the rest of the attention goes to its own node, which is not listed.
    assert found.address not in found.neighbours["address"]
    assert 0 < found.neighbours["attention"].sum() < 1
    assert "the network attended to" in describe_explanation(found)


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda labels: labels.filter(label=0), "one class only"),
        (lambda labels: labels.filter(label=1), "one class only"),
        (lambda labels: labels.head(15), "at least 10 bots"),
        (lambda labels: labels.sort("label").tail(690), "Too few normal accounts .* hold 7"),
        (lambda labels: labels.head(1).with_columns(address=pl.lit(STRANGER)), "None of the 1 labelled"),
        (lambda labels: None, "There are no labels"),
    ],
)
def test_labels_that_cannot_teach_are_refused(real_store, real_labels, choose, message):
    with pytest.raises(InputError, match=message):
        gtx.train(labels=choose(read_csv(real_labels)), store=real_store)


def test_a_label_counts_although_its_account_was_quiet_in_training(real_store, real_labels, tmp_path):
    store = shutil.copytree(real_store.root, tmp_path / "store")
    gtx.build_features(set="paper", lookback="1500d", store=store)
    quiet = gtx.train(labels=real_labels, store=store).without_history
    attackers = [line[:42] for line in real_labels.read_text().split() if line.endswith(",1")]
    left_out = sorted(set(quiet) & set(attackers))[:5]
    assert gtx.score(addresses=left_out, store=store)["verdict"].to_list() == ["labelled"] * 5
