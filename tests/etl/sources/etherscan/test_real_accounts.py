import csv
import gzip
import random
import signal
import time

import pytest

import gtx
from tests.support import replay_etherscan, run_gtx
from tests.support.processes import running_gtx

KEY = {"ETHERSCAN_API_KEY": "any"}
COUNTS = "SELECT count(*), count(DISTINCT transaction_hash) FROM transactions"


@pytest.fixture
def labels(shared):
    return shared / "data/accounts/labels.csv"


def test_every_field_equals_the_recorded_row(accounts_store, shared):
    with gzip.open(shared / "data/accounts/txlist.csv.gz", "rt") as file:
        recorded = list(csv.DictReader(file))
    numbers = ("blockNumber", "timeStamp", "transactionIndex", "nonce", "value", "gas", "gasUsed", "gasPrice")
    texts = ("hash", "from", "to", "contractAddress", "input")
    expected = {
        (*(int(row[key]) for key in numbers), *(row[key] or None for key in texts), row["isError"] == "0")
        for row in recorded
    }
    stored = gtx.query(
        """SELECT block_number, epoch(block_time)::BIGINT, transaction_index, nonce, value_wei, gas_limit,
            gas_used, gas_price_wei, transaction_hash, from_address, to_address, contract_address, input,
            success
        FROM transactions""",
        store=accounts_store,
    )
    assert stored.height == 94_497
    assert set(stored.rows()) == expected
    assert len(list(accounts_store.root.rglob("*.parquet"))) < 20


@pytest.mark.slow
def test_kills_and_a_low_cap_lose_and_double_nothing(store, labels):
    moments = random.Random(0)
    with replay_etherscan("--cap", 100) as url:
        arguments = ["fetch", "--addresses", labels, "--etherscan-url", url, "--rate"]
        for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
            saved = store.manifest().version + 2
            # At this rate the three runs get through a third of the calls, however fast the machine.
            with running_gtx(store.root, *arguments, 100, env=KEY) as fetch:
                fetch.wait_until(lambda saved=saved: store.manifest().version >= saved)
                time.sleep(moments.uniform(0, 2))
                fetch.stop(stop)
        assert 0 < gtx.query(COUNTS, store=store).row(0)[0] < 94_497
        run_gtx(store.root, *arguments, 1000, env=KEY)
    assert gtx.query(COUNTS, store=store).row(0) == (94_497, 94_497)


@pytest.mark.slow
def test_a_rate_above_the_services_is_lowered(store, labels, monkeypatch):
    monkeypatch.setenv("ETHERSCAN_API_KEY", "any")
    addresses = [line.split(",")[0] for line in labels.read_text().splitlines()[1:61]]
    with replay_etherscan("--rate", 30) as url:
        fetched = gtx.fetch(addresses=addresses, etherscan_url=url, rate=1000, store=store)
    assert fetched.addresses == 60
    assert gtx.query(COUNTS, store=store).row(0)[0] == fetched.new_transactions > 0
