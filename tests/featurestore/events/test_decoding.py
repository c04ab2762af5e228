"""Decoded views against eth-abi: on values that it encodes, on damaged ones, and on recorded logs."""

import gzip
import json
import shutil
from contextlib import suppress

import eth_abi
import pyarrow as pa
import pytest
from eth_abi.exceptions import DecodingError, NonEmptyPaddingBytes
from eth_abi.grammar import TupleType, parse
from eth_utils import event_signature_to_log_topic, keccak
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gtx
from gtx.api.querying import connect_for
from gtx.etl.blockset import BlockSet
from gtx.etl.datasets import to_table
from gtx.etl.store import Store
from gtx.etl.store.manifest import BLOCKS
from gtx.featurestore.db.amounts import with_numbers

CONTRACT = b"\xc0" * 20
PLACE = "block_number, block_time, transaction_index, transaction_hash, log_index, address"


def store_of(root, signature, logs):
    """A store whose one block has these logs, each a pair of its further topics and its data."""
    topics = [[event_signature_to_log_topic(signature), *more, None, None, None] for more, _ in logs]
    columns = {f"topic{n}": [each[n] for each in topics] for n in range(4)} | {
        "block_number": [1] * len(logs),
        "transaction_index": [0] * len(logs),
        "log_index": list(range(len(logs))),
        "address": [CONTRACT] * len(logs),
        "data": [data for _, data in logs],
    }
    table = to_table("logs", {name: pa.array(cells) for name, cells in columns.items()})
    with (store := Store(root)).edit() as edit:
        edit.add(store.stage(BLOCKS, "", BlockSet.of([1]), {"logs": table}))
    return store


def fields_of(store, view, before=""):
    query = f'SELECT {before} * EXCLUDE ({PLACE}) FROM "{view}" ORDER BY block_number, log_index'
    return [plain(row) for row in with_numbers(connect_for(query, store)).sql(query).fetchall()]


def plain(value):
    """The form in which eth-abi's values and DuckDB's can be compared."""
    if isinstance(value, dict | list | tuple):
        return [plain(item) for item in (value.values() if isinstance(value, dict) else value)]
    return f"0x{value.hex()}" if isinstance(value, bytes) else value


def values_of(kind):
    if kind.is_array:
        length = kind.arrlist[-1]
        return st.lists(
            values_of(kind.item_type),
            min_size=length[0] if length else 0,
            max_size=length[0] if length else 3,
        )
    if isinstance(kind, TupleType):
        return st.tuples(*map(values_of, kind.components))
    if kind.base in ("uint", "int"):
        low, high = (
            (0, 2**kind.sub - 1) if kind.base == "uint" else (-(2 ** (kind.sub - 1)), 2 ** (kind.sub - 1) - 1)
        )
        return st.sampled_from([low, high]) | st.integers(low, high)
    if kind.base == "bytes":
        return st.binary(min_size=kind.sub or 0, max_size=kind.sub or 70)
    addresses = st.binary(min_size=20, max_size=20).map(lambda each: f"0x{each.hex()}")
    return {"address": addresses, "bool": st.booleans(), "string": st.text(max_size=40)}[kind.base]


ELEMENTARY = ["address", "bool", "string", "bytes", "bytes1", "bytes32"]
ELEMENTARY += [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 24, 64, 72, 128, 256)]
TYPES = st.recursive(
    st.sampled_from(ELEMENTARY) | st.sampled_from(["string", "bytes"]),
    lambda inner: (
        st.builds("{}{}".format, inner, st.sampled_from(["[]", "[]", "[2]"]))
        | st.lists(inner, min_size=1, max_size=3).map(lambda types: f"({','.join(types)})")
    ),
    max_leaves=4,
).filter(lambda kind: kind.count("[") + kind.count("(") <= 5)


@pytest.mark.slow
@settings(max_examples=30, phases=[Phase.generate])
@given(st.lists(TYPES, min_size=1, max_size=3), st.data())
def test_any_types_and_any_damage(tmp_path_factory, types, data):
    signature = f"Any({','.join(types)})"
    values = data.draw(st.lists(values_of(parse(signature[3:])), min_size=3, max_size=3))
    encoded = [eth_abi.encode(types, each) for each in values]
    longest = max(encoded, key=len)
    starts = range(0, len(longest), 32)
    encoded += [longest[:at] + b"\xff" + longest[at + 1 :] for start in starts for at in (start, start + 30)]
    encoded += [longest[:end] for end in starts]
    store = store_of(tmp_path_factory.mktemp("any"), signature, [([], each) for each in encoded])

    gtx.decode(signature, store=store)

    rows = fields_of(store, "any", "log_index,")
    assert rows[:3] == [[index, *plain(each)] for index, each in enumerate(values)]
    # A damaged log that is kept has the values that eth-abi reads. gtx ignores the padding after a string.
    for index, *row in rows[3:]:
        with suppress(UnicodeDecodeError, NonEmptyPaddingBytes):
            assert row == plain(eth_abi.decode(types, encoded[index]))


@pytest.mark.parametrize("kind", [each for each in ELEMENTARY if each not in ("string", "bytes")])
def test_a_word_is_kept_exactly_where_eth_abi_accepts_it(kind, tmp_path):
    words = [
        (number % 2**256).to_bytes(32)
        for bits in range(0, 257, 8)
        for number in (2**bits - 1, 2**bits // 2, -(2**bits // 2), -(2**bits // 2) - 1)
    ]
    words += [word[::-1] for word in words]
    expected = []
    for word in words:
        try:
            expected.append(plain(eth_abi.decode([kind, kind], word + word)))
        except DecodingError:
            continue
    store = store_of(tmp_path, f"Word({kind},{kind})", [([word], word) for word in words])

    (decoded,) = gtx.decode(f"Word({kind} indexed a, {kind} b)", store=store)

    assert fields_of(store, "word") == expected != []
    assert (decoded.rows, decoded.skipped) == (len(expected), len(words) - len(expected))


def test_other_shapes_are_skipped_and_counted(tmp_path):
    one, name = (1).to_bytes(32), keccak(b"alice")
    logs = [
        ([name], one),
        ([name], b""),
        ([name], one + one),
        ([], one),
        ([name, one], one),
        ([name], one[1:]),
    ]
    store = store_of(tmp_path, "Named(string,uint256)", logs)

    (decoded,) = gtx.decode("Named(string indexed name, uint amount)", store=store)

    assert (decoded.rows, decoded.skipped) == (1, 5)
    assert fields_of(store, "named") == [[f"0x{name.hex()}", 1]]
    with pytest.raises(gtx.GtxError, match=r"The views are: .* named, "):
        gtx.query("FROM misspelt", store=store)


def test_lengths_and_offsets_cannot_make_a_small_log_decode_to_gigabytes(tmp_path):
    def words(*numbers):
        return b"".join(number.to_bytes(32) for number in numbers)

    size = 1000
    level = words(size, *[32 * size] * size)  # every item is the one array that follows
    logs = [
        ([], words(32) + level * 2 + words(size, *range(size))),
        ([], words(32, 2**32 - 1)),
        ([], words(32, 0)),
    ]
    store = store_of(tmp_path, "Cube(uint256[][][])", logs)
    (decoded,) = gtx.decode("Cube(uint256[][][] cells)", store=store)
    assert (decoded.skipped, fields_of(store, "cube")) == (2, [[[]]])


# Each event's name, and its fields' types with a star on the indexed ones.
RECORDED = {
    "ERC-20": "Transfer address* address* uint256",
    "ERC-721": "Transfer address* address* uint256*",
    "ERC-1155": "TransferBatch address* address* address* uint256[] uint256[]",
    "Uniswap V3": "Swap address* address* int256 int256 uint160 uint128 int24",
    "Seaport": "OrderFulfilled bytes32 address* address* address (uint8,address,uint256,uint256)[] "
    "(uint8,address,uint256,uint256,address)[]",
    "ENS": "NameRegistered string bytes32* address* uint256 uint256",
}


@pytest.fixture(scope="module")
def recorded_logs(shared, recorded_blocks):
    paths = (shared / f"data/blocks/ethereum/{number}.json.gz" for number in recorded_blocks)
    receipts = (each for path in paths for each in json.loads(gzip.decompress(path.read_bytes()))["receipts"])
    return [log for receipt in receipts for log in receipt["logs"]]


@pytest.mark.slow
@pytest.mark.parametrize("event", RECORDED.values(), ids=RECORDED)
def test_recorded_logs(event, recorded_logs, mainnet_store, tmp_path):
    name, *fields = event.split()
    topic = event_signature_to_log_topic(f"{name}({','.join(fields).replace('*', '')})")
    with_topic = [log for log in recorded_logs if log["topics"][:1] == [f"0x{topic.hex()}"]]
    alike = [log for log in with_topic if len(log["topics"]) == 1 + event.count("*")]
    expected = []
    for log in alike:
        topics = (bytes.fromhex(each[2:]) for each in log["topics"][1:])
        data = iter(
            eth_abi.decode([each for each in fields if "*" not in each], bytes.fromhex(log["data"][2:]))
        )
        row = [eth_abi.decode([each[:-1]], next(topics))[0] if "*" in each else next(data) for each in fields]
        expected.append(plain(row))
    store = shutil.copytree(mainnet_store.root, tmp_path / "store")

    (decoded,) = gtx.decode(
        f"{name}({', '.join(fields).replace('*', ' indexed')})", name="event", store=store
    )

    assert fields_of(store, "event") == expected != []
    assert (decoded.rows, decoded.skipped) == (len(alike), len(with_topic) - len(alike))
    places = gtx.query(
        "SELECT transaction_hash, address FROM event ORDER BY block_number, log_index", store=store
    )
    assert places.rows() == [(log["transactionHash"], log["address"]) for log in alike]
