import shutil
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gtx.etl.store import Store
from gtx.featurestore.views import connect
from tests.featurestore.labels.blocks import (
    V2_SWAP,
    V4_SWAP,
    Transaction,
    add_blocks,
    buy,
    event,
    name_of,
    rows,
    topic,
    transfer,
)
from tests.support import REPOSITORY

PAID, RECEIVED = 2**200 + 3, 2**127 + 5
V3 = "Swap(address,address,int256,int256,uint160,uint128,int24"
CURVE_WORDS = [2, PAID, 0, RECEIVED]
# protocol, signature, indexed fields and words of a swap of PAID "in" for RECEIVED "out"
EVENTS = [
    ("uniswap_v2", V2_SWAP, "ab", [7, PAID + 9, RECEIVED + 7, 9]),
    ("aerodrome", "Swap(address,address,uint256,uint256,uint256,uint256)", "ab", [PAID, 0, 0, RECEIVED]),
    ("uniswap_v3", f"{V3})", "ab", [-RECEIVED, PAID, 1, 1, -5]),
    ("pancakeswap_v3", f"{V3},uint128,uint128)", "ab", [PAID, -RECEIVED, 1, 1, 1, 0, 0]),
    ("uniswap_v4", V4_SWAP, ["id", "a"], [RECEIVED, -PAID, 1, 1, 1, 1]),
    ("curve", "TokenExchange(address,int128,uint256,int128,uint256)", "a", CURVE_WORDS),
    ("curve", "TokenExchangeUnderlying(address,int128,uint256,int128,uint256)", "a", CURVE_WORDS),
    ("curve", f"TokenExchange(address{',uint256' * 4})", "a", CURVE_WORDS),
    ("curve", f"TokenExchange(address{',uint256' * 6})", "a", [*CURVE_WORDS, 1, 1]),
    ("balancer_v2", "Swap(bytes32,address,address,uint256,uint256)", ["id", "in", "out"], [PAID, RECEIVED]),
    (
        "balancer_v3",
        f"Swap(address,address,address{',uint256' * 4})",
        ["id", "in", "out"],
        [PAID, RECEIVED, 1, 1],
    ),
]


def swaps_of(store, *transactions):
    add_blocks(store, {1: [Transaction("user", "router", logs) for logs in transactions]})
    query = "SELECT protocol, pool, token_in, token_out, amount_in, amount_out FROM swaps ORDER BY log_index"
    return [(p, *map(name_of, names), int(paid), int(got)) for p, *names, paid, got in rows(store, query)]


def test_every_exchanges_event_is_decoded_exactly(store):
    moved = [transfer("in", "user", "pool", PAID), transfer("out", "pool", "user", RECEIVED)]
    found = swaps_of(store, *([*moved, event("pool", *fields)] for _, *fields in EVENTS))
    assert found == [
        (protocol, "id" if "id" in indexed else "pool", "in", "out", PAID, RECEIVED)
        for protocol, _, indexed, _ in EVENTS
    ]


def test_a_log_of_another_shape_is_skipped(store):
    misshapen = []
    for _, signature, indexed, words in EVENTS:
        log = event("pool", signature, indexed, words)
        misshapen += [log | {"data": data} for data in (b"", log["data"][:-1], log["data"] + bytes(32), None)]
        misshapen += [event("pool", signature, "abc"[:n], words) for n in range(4) if n != len(indexed)]
    flash_loan = event("pool", V2_SWAP, "ab", [1003, 0, 1000, 0])
    nothing_moved = event("pool", V4_SWAP, "ab", [0] * 6)
    odd_transfers = [transfer("in", "user", "pool", 1) | {"data": b"\1"}, {"address": b"x" * 20, "data": b""}]
    found = swaps_of(
        store, [*misshapen, flash_loan, nothing_moved], [*odd_transfers, *buy("user", 1, 2).logs]
    )
    assert found == [("uniswap_v2", "pool", "weth", "pool token", 1, 2)]


def test_a_taxed_token_is_named_although_less_of_it_arrives(store):
    logs = [
        transfer("dust", "stranger", "pool", 1),
        transfer("weth", "user", "pool", 100),
        transfer("taxed", "pool", "taxman", 50),
        transfer("taxed", "pool", "user", 950),
        event("pool", V2_SWAP, "ab", [100, 0, 0, 1000]),
    ]
    assert swaps_of(store, logs) == [("uniswap_v2", "pool", "weth", "taxed", 100, 1000)]


def test_a_token_that_never_leaves_a_shared_contract_is_not_guessed(store):
    logs = [
        event("manager", V4_SWAP, ["first", "a"], [-1000, 999, 1, 1, 1, 1]),
        event("manager", V4_SWAP, ["second", "a"], [-999, 998, 1, 1, 1, 1]),
        transfer("usdc", "user", "manager", 1000),
        transfer("dai", "manager", "user", 998),
    ]
    assert [swap[1:4] for swap in swaps_of(store, logs)] == [("first", "usdc", None), ("second", None, "dai")]


@pytest.fixture(scope="module")
def macros(tmp_path_factory):
    return connect(Store(tmp_path_factory.mktemp("empty")).read(), ["uint256_at", "int256_at"])


@given(st.integers(0, 2**256 - 1) | st.binary(min_size=32, max_size=32).map(int.from_bytes))
@example(2**128)
@example(2**255)
@example(2**256 - 1)
@example(2**256 - 2**128 - 1)
def test_any_word_is_read_exactly(macros, number):
    word = number.to_bytes(32)
    query = "SELECT uint256_at(data, 1), int256_at(data, 1) FROM (SELECT ?::BLOB AS data)"
    [found] = macros.execute(query, [b"\xff" * 32 + word]).fetchall()
    assert list(map(int, found)) == [number, int.from_bytes(word, signed=True)]


def test_one_more_file_adds_an_exchange_and_labels_again(store, tmp_path):
    def trade(sender, *amounts):
        return Transaction(sender, "router", [event("pool", "Trade(int256,int256)", [], amounts)])

    add_blocks(store, {1: [trade("bot", 100, -1000), trade("victim", 50, -400), trade("bot", -110, 1000)]})
    folder = shutil.copytree(REPOSITORY / "sql", tmp_path / "sql")
    label = (
        f"import gtx, gtx.sql.catalog as catalog; catalog.__file__ = {str(folder / 'catalog.py')!r}\n"
        f"print(gtx.label(store={str(store.root)!r}).attacks)"
    )
    assert subprocess.check_output([sys.executable, "-c", label]) == b"0\n"
    (folder / "swaps/exchanges/novel_swaps.sql").write_text(
        "SELECT *, 'novel' AS protocol, address AS pool,\n"
        "int256_at(data, 0) AS amount0, int256_at(data, 1) AS amount1\n"
        f"FROM swap_logs WHERE topic0 = to_bytes('0x{topic('Trade(int256,int256)').hex()}')"
    )
    assert subprocess.check_output([sys.executable, "-c", label]) == b"1\n"
    assert len(store.manifest().parts_with("verdicts")) == 1
