"""`--last`, `--from` and `--to`."""

from datetime import UTC, date, datetime
from itertools import accumulate
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError
from gtx.etl.sources.periods import Period, parse_selection
from tests.etl.sources.etherscan.explorer import ALICE, refusal, rows_in_blocks, serving
from tests.support import replay_node, run_gtx

GENESIS = 1_700_000_000  # of the replay node's repeated blocks: 2023-11-14 22:13:20, then one every 12 s


@given(st.lists(st.sampled_from([0, 0, 1, 12, 13, 600]), min_size=1, max_size=300), st.data())
def test_the_search_equals_reading_every_block(gaps, data):
    times = [0, *(GENESIS + each for each in accumulate(gaps))]
    start = data.draw(st.integers(times[1] - 5, times[-1]))
    end = data.draw(st.integers(start + 1, times[-1] + 5))
    period, asked = Period(None, start, end), (times.__getitem__, len(times) - 1)
    if expected := BlockSet.of(block for block, time in enumerate(times) if start <= time < end):
        assert period.blocks(*asked) == expected
    else:
        with pytest.raises(InputError, match="No block lies"):
            period.blocks(*asked)


@pytest.mark.parametrize(
    "gaps",
    [[12] * 99 + [24], [0, 0, 0, 1], [2], [1, 5, 9, 14, 37]],
    ids=["mainnet", "arbitrum", "base", "mined"],
)
@pytest.mark.parametrize("last", [60, 3600, 86_400])
def test_the_search_takes_few_requests(gaps, last):
    times, asked = list(accumulate(Random(1).choices(gaps, k=400_000), initial=GENESIS)), []
    blocks = Period(last).blocks(lambda block: asked.append(block) or times[block], len(times) - 1)
    assert times[blocks.first - 1] <= times[-1] - last < times[blocks.first]
    assert len(asked) <= 14


@pytest.fixture(scope="module")
def url():
    with replay_node("--repeat", 12) as url:
        yield url


@pytest.mark.parametrize(
    ("options", "first", "last"),
    [
        ({"last": "1m"}, 8, 12),
        ({"last": "1d"}, 1, 12),
        ({"from_": "2023-11-14 22:13:44", "to": "2023-11-14T22:14:20Z"}, 2, 4),
        ({"from_": "2023-11-14T23:13:45+01:00", "to": date(2023, 11, 15)}, 3, 12),
        ({"from_": datetime.fromtimestamp(GENESIS + 144, UTC)}, 12, 12),
    ],
)
def test_a_nodes_blocks_by_time(store, url, options, first, last):
    assert gtx.fetch(**options, rpc=url, store=store, dry_run=True).blocks == BlockSet.between(first, last)


@pytest.mark.slow
def test_the_command(store, url):
    run_gtx(store.root, "fetch", "--from", "14 Nov 2023 22:14", "--to", "14 Nov 2023 22:15", "--rpc", url)
    assert store.manifest().covered() == BlockSet.between(4, 8)
    assert (
        "earlier --from"
        in run_gtx(store.root, "fetch", "--from", "2024-01-01", "--rpc", url, ok=False).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("1:5", "1d", None, None), "only one of"),
        ((None, "1d", None, "2023-01-01"), "only one of"),
        ((None, None, None, "2023-01-01"), "needs --from"),
        ((None, None, "2023-01-01", "2023-01-01"), "give the next"),
        ((None, None, "17000101", None), "block numbers to --blocks"),
        ((None, None, "03/04/2023", None), "ambiguous"),
        ((None, "7200", None, None), "a number and a unit"),
    ],
)
def test_options_that_select_nothing_clear(options, message):
    with pytest.raises(InputError, match=message):
        parse_selection(*options)


@pytest.mark.parametrize("has_proxy", [True, False], ids=["Etherscan", "Blockscout"])
def test_histories_by_time(store, has_proxy):
    def times(query):
        if query["action"] == "getblockreward":
            return {"status": "1", "result": {"timeStamp": str(1_600_000_000 + 12 * int(query["blockno"]))}}
        if query.get("tag", "").startswith("0x"):
            header = {"timestamp": hex(1_600_000_000 + 12 * int(query["tag"], 16))}
            return {"result": header} if has_proxy else refusal("Unknown module")
        return None

    with serving() as explorer:
        explorer.rows, explorer.interfere = rows_in_blocks([10, 700, 701, 1000]), times
        fetched = gtx.fetch(addresses=[ALICE], last="1h", etherscan_url=explorer.url, rate=5000, store=store)
    assert (fetched.blocks, fetched.new_transactions) == (BlockSet.between(701, 1000), 2)
