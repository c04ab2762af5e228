import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import gtx
from gtx.etl.store import Store
from gtx.featurestore.views import connect
from tests.featurestore.labels.blocks import (
    V2_SWAP,
    V4_SWAP,
    Transaction,
    add_blocks,
    address,
    attack,
    buy,
    event,
    name_of,
    rows,
    text,
    topic,
    transfer,
)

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
    (
        "balancer_v1",
        "LOG_SWAP(address,address,address,uint256,uint256)",
        ["a", "in", "out"],
        [PAID, RECEIVED],
    ),
    (
        "kyber_classic",
        "Swap(address,uint256,uint256,uint256,uint256,address,uint256)",
        "ab",
        [0, PAID, RECEIVED, 0, 1],
    ),
    ("algebra", f"{V3},uint24,uint24)", "ab", [PAID, -RECEIVED, 1, 1, 1, 0, 0]),
    ("pancakeswap_infinity", f"{V4_SWAP[:-1]},uint16)", ["id", "a"], [-PAID, RECEIVED, 1, 1, 1, 1, 1]),
    (
        "pancakeswap_infinity",
        "Swap(bytes32,address,int128,int128,uint24,uint24,uint16)",
        ["id", "a"],
        [RECEIVED, -PAID, 1, 1, 1],
    ),
    ("fluid", "Swap(bool,uint256,uint256,address)", "", [0, PAID, RECEIVED, "a"]),
    (
        "maverick_v1",
        "Swap(address,address,bool,bool,uint256,uint256,int32)",
        "",
        ["a", "b", 1, 0, PAID, RECEIVED, 1],
    ),
    (
        "maverick_v2",
        "PoolSwap(address,address,(uint256,bool,bool,int32),uint256,uint256)",
        "",
        ["a", "b", 1, 0, 0, 1, PAID, RECEIVED],
    ),
    (
        "dodo_v2",
        "DODOSwap(address,address,uint256,uint256,address,address)",
        "",
        ["in", "out", PAID, RECEIVED, "a", "b"],
    ),
    (
        "bancor_v3",
        f"TokensTraded(bytes32,address,address{',uint256' * 5},address)",
        ["a", "in", "out"],
        [PAID, RECEIVED, 1, 1, 1, "a"],
    ),
]


def swaps_of(store, *transactions):
    add_blocks(store, {n: [Transaction("user", "router", logs)] for n, logs in enumerate(transactions)})
    query = """
        SELECT protocol, pool, token_in, token_out, amount_in::TEXT, amount_out::TEXT
        FROM swaps ORDER BY block_number, log_index
    """
    return [(p, *map(name_of, names), int(paid), int(got)) for p, *names, paid, got in rows(store, query)]


def test_every_exchanges_event_is_decoded_exactly(store):
    moved = [transfer("in", "user", "pool", PAID), transfer("out", "pool", "user", RECEIVED)]
    found = swaps_of(store, *([*moved, event("pool", *fields)] for _, *fields in EVENTS))
    assert found == [
        (protocol, "id" if "id" in indexed else "pool", "in", "out", PAID, RECEIVED)
        for protocol, _, indexed, _ in EVENTS
    ]


def test_packed_events_are_decoded(store):
    moved = [transfer("in", "user", "pool", 700), transfer("out", "pool", "user", 30)]
    amounts = (-30).to_bytes(16, signed=True) + (700).to_bytes(16)
    ekubo = {"address": address("pool"), "data": bytes(20) + b"id".rjust(32, b"\0") + amounts + bytes(32)}
    signature = "Swap(address,address,uint24,bytes32,bytes32,uint24,bytes32,bytes32)"
    bins = event("pool", signature, "ab", [1, 700, 30 << 128, 1, 1, 1])
    assert swaps_of(store, [*moved, ekubo], [*moved, bins]) == [
        ("ekubo", "id", "in", "out", 700, 30),
        ("liquidity_book", "pool", "in", "out", 700, 30),
    ]


def test_token_transfers_are_exact_and_leave_out_nfts_and_ether(store):
    nft = event("nft", "Transfer(address,address,uint256)", ["a", "b", "7"], [])
    logs = [nft, transfer("ether", "a", "b", 5), transfer("token", "a", "b", 2**256 - 1)]
    add_blocks(store, {1: [Transaction("a", "token", logs)]})
    query = """
        SELECT token, from_address, to_address, amount::TEXT, log_index, transaction_hash
        FROM token_transfers
    """
    assert rows(store, query) == [(*map(text, ("token", "a", "b")), str(2**256 - 1), 2, f"0x{1 << 128:064x}")]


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


NOVEL = f"""
[[exchange]]
protocol = "novel"
topic = "0x{topic("Trade(int256,int256)").hex().upper()}"
data = "in0 in1"
"""


@pytest.mark.slow
def test_a_users_file_adds_an_exchange_and_labels_again(store, tmp_path):
    def trade(transaction, *amounts):
        return transaction._replace(
            logs=[*transaction.logs[:2], event("pool", "Trade(int256,int256)", [], amounts)]
        )

    front, victim, back = attack("a")
    add_blocks(store, {1: [trade(front, 100, -1000), trade(victim, 50, -400), trade(back, -110, 1000)]})
    file, protocols = (
        tmp_path / "exchanges.toml",
        "SELECT protocol, (SELECT count(*) FROM swaps) FROM sandwiches",
    )
    for content, expected in ((NOVEL, ("novel", 3)), ("", ("unknown", 0))):
        file.write_text(content, encoding="utf-8-sig")
        assert gtx.label(exchanges=file, store=store).new_blocks
        assert rows(store, protocols) == [expected]
    assert len(store.manifest().parts_with("acts")) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("in0 in1", "in0 amount", "in1 or out1"),
        ("in0 in1", "in0:3 in1", "16 or 32 bytes"),
        ("in0 in1", "in0 in1 ')", "not a field's name"),
        ('"novel"', '"it\'s"', "protocol"),
        ("0x", "", "topic"),
        ("data", 'indexed = "a b c d"\ndata', "three topics"),
        ("data", "fields", "unknown field `fields`"),
        ("[[exchange]]", "[[exchange", "line 2"),
    ],
)
def test_a_faulty_file_of_exchanges_is_refused_with_its_fault(store, tmp_path, old, new, message):
    (file := tmp_path / "exchanges.toml").write_text(NOVEL.replace(old, new))
    with pytest.raises(gtx.GtxError, match=message):
        gtx.label(exchanges=file, store=store)
    assert not store.root.exists()
