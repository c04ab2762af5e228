"""The same blocks give the same rows and features, whichever way they reach the store."""

import gzip
import json

import pytest
from polars.testing import assert_frame_equal

import gtx
from gtx.etl.store import Store
from tests.etl.sources.files.exports.exported import BLOCKS, FIRST, LAST, rows_of, write_csv
from tests.support import replay

pytestmark = pytest.mark.slow

EXPORTS = ["cryo", "cryo-hex", "cryo-csv", "cryo-json", "cryo-all-columns", "etl-csv", "etl-json"]


def features_of(store, **options):
    return gtx.build_features(set="full", store=store, **options).snapshot.read()


@pytest.fixture(scope="module")
def fetched(tmp_path_factory, node_url):
    store = Store(tmp_path_factory.mktemp("fetched"))
    gtx.fetch(blocks=BLOCKS, rpc=node_url, store=store)
    return store


@pytest.fixture(scope="module")
def fetched_features(fetched):
    return features_of(fetched)


def txlist_rows(shared):
    """The recorded blocks as Etherscan lists their transactions."""
    for number in BLOCKS:
        recorded = json.loads(
            gzip.decompress((shared / f"data/blocks/ethereum/{number}.json.gz").read_bytes())
        )
        for sent, receipt in zip(recorded["block"]["transactions"], recorded["receipts"], strict=True):
            yield {
                "blockNumber": number,
                "timeStamp": int(recorded["block"]["timestamp"], 16),
                **{key: sent[key] for key in ("hash", "from")},
                "input": sent["input"][:1000],  # the replay server reads no very long cell
                **{key: int(sent[key], 16) for key in ("nonce", "transactionIndex", "value", "gas")},
                "to": sent.get("to") or "",
                "contractAddress": receipt.get("contractAddress") or "",
                "gasPrice": int(receipt["effectiveGasPrice"], 16),
                "gasUsed": int(receipt["gasUsed"], 16),
                "isError": 1 - int(receipt["status"], 16),
            }


def test_the_blocks_hold_the_hard_cases(fetched):
    cases = "count(contract_address), count(*) FILTER (NOT success), count(*) FILTER (value_wei > 2 ** 64)"
    assert all(rows_of(fetched, "transactions", cases)[0])


@pytest.mark.parametrize("name", EXPORTS)
def test_imported_blocks_equal_fetched_ones(name, exports, fetched, fetched_features, store):
    imported = gtx.import_files(exports / name, store=store)

    assert (imported.blocks, imported.new_blocks, bool(imported.blocks_without_logs)) == (BLOCKS, 6, False)
    assert imported.new_transactions == fetched.manifest().rows("transactions")
    header = "* EXCLUDE (parent_hash, gas_limit)" if name.startswith("cryo") else "*"
    for view, columns in [("blocks", header), ("transactions", "*"), ("logs", "*")]:
        assert rows_of(store, view, columns) == rows_of(fetched, view, columns)
    assert_frame_equal(features_of(store), fetched_features)


def test_etherscan_and_saved_txlist_rows_give_the_same_features(shared, fetched, tmp_path, monkeypatch):
    rows = list(txlist_rows(shared))
    saved = write_csv(tmp_path / "txlist.csv", rows)
    served = tmp_path / "txlist.csv.gz"
    served.write_bytes(gzip.compress(saved.read_bytes()))
    accounts = sorted({row[party] for row in rows for party in ("from", "to", "contractAddress")} - {""})
    options = {"addresses": accounts, "blocks": f"{FIRST}:{LAST + 1}"}
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")

    with replay("replay_etherscan.py", served) as url:
        assert url.startswith("http://127.0.0.1:"), "the server did not start"
        gtx.fetch(**options, etherscan_url=url, rate=10_000, store=tmp_path / "etherscan")
    gtx.import_files(saved, **options, store=tmp_path / "saved")

    expected = features_of(fetched, addresses=accounts)
    assert expected.height == len(accounts) > 1000 and expected.width > 14
    assert_frame_equal(features_of(tmp_path / "etherscan"), expected)
    assert_frame_equal(features_of(tmp_path / "saved"), expected)
