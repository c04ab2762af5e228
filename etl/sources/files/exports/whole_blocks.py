"""Join an export's tables into blocks, and keep those that the files show to be whole."""

from typing import NamedTuple

import polars as pl
from eth_hash.auto import keccak

from ....blockset import BlockSet
from ....chains import MAINNET
from ....errors import InputError
from .spool import Spool, block_set, in_blocks

BYZANTIUM = 4_370_000

_FROM_RECEIPTS = ("contract_address", "gas_used", "gas_price_wei", "success", "l1_fee_wei")

NO_HEADER = "have no row in a blocks file. Export `blocks` too, and import all tables in one command"
NO_RECEIPTS = (
    "lack the gas used or outcome of transactions. Add ethereum-etl's receipts "
    "(`export_receipts_and_logs`), or cryo's `gas_used` and `success` columns"
)
TOO_FEW = (
    "lack transactions, going by their headers' count or gas used. Export all transactions, "
    "and import all tables in one command"
)


class WholeBlocks(NamedTuple):
    headers: pl.DataFrame
    transactions: pl.DataFrame
    logs: pl.DataFrame  # those that the files have, which need not be all
    left_out: dict[str, BlockSet]  # by reason


def whole_blocks(spool: Spool, blocks: BlockSet, chain_id: int) -> WholeBlocks:
    read = {kind: spool.read(kind, blocks) for kind in ("blocks", "transactions", "receipts", "logs")}
    _refuse_forks(read)
    headers = _each_once(read["blocks"], "block_number")
    transactions = _with_receipts(read["transactions"], read["receipts"], chain_id)

    is_known = pl.col("success").is_not_null() | _before_byzantium(chain_id)
    sums = transactions.group_by("block_number").agg(
        rows=pl.len().cast(pl.Int32),
        positions=pl.col("transaction_index").max() + 1,
        gas=pl.col("gas_used").sum(),
        has_receipts=(pl.col("gas_used").is_not_null() & is_known).all(),
    )
    headers = headers.join(sums, "block_number", "left", maintain_order="left").with_columns(
        pl.col("rows", "positions", "gas").fill_null(0), pl.col("has_receipts").fill_null(True)
    )
    adds_up = pl.coalesce(pl.col("transaction_count") == pl.col("rows"), pl.col("gas_used") == pl.col("gas"))
    has_all = adds_up & (pl.col("rows") == pl.col("positions"))
    left_out = {
        NO_HEADER: blocks - block_set(headers["block_number"]),
        NO_RECEIPTS: block_set(headers.filter(~pl.col("has_receipts"))["block_number"]),
        TOO_FEW: block_set(headers.filter("has_receipts", ~has_all)["block_number"]),
    }
    headers = headers.filter("has_receipts", has_all).with_columns(
        transaction_count="rows", block_time=pl.from_epoch("block_time")
    )
    times = headers.select("block_number", "block_time")
    transactions = transactions.join(times, "block_number", maintain_order="left")
    logs = read["logs"].filter(in_blocks(block_set(headers["block_number"])))
    logs = _each_once(logs, "block_number", "log_index").with_columns(pl.col("data").fill_null(b""))
    return WholeBlocks(headers, _completed(transactions), logs, left_out)


def _refuse_forks(tables: dict[str, pl.DataFrame]) -> None:
    parents = tables["blocks"].select(pl.col("block_number") - 1, block_hash="parent_hash")
    claims = pl.concat([parents, *(rows.select("block_number", "block_hash") for rows in tables.values())])
    disputed = claims.drop_nulls().unique().filter(pl.col("block_number").is_duplicated())
    if disputed.height:
        raise InputError(
            f"The files give two hashes for blocks {block_set(disputed['block_number'])}: they are of "
            "different chains, or were exported during a reorganisation. Export those blocks again."
        )


def _each_once(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """In order of the key. Where two exports overlap, each cell comes from the first that has it."""
    if rows.select(key).is_duplicated().any():
        rows = rows.group_by(key).agg(pl.all().first(ignore_nulls=True))
    return rows.sort(key)


def _before_byzantium(chain_id: int) -> pl.Expr:
    return pl.col("block_number") < (BYZANTIUM if chain_id == MAINNET else 0)


def _with_receipts(transactions: pl.DataFrame, receipts: pl.DataFrame, chain_id: int) -> pl.DataFrame:
    receipts = receipts.select("transaction_hash", *_FROM_RECEIPTS).unique("transaction_hash")
    return (
        _each_once(transactions, "block_number", "transaction_index")
        .join(receipts, "transaction_hash", "left", suffix="_receipt", maintain_order="left")
        .with_columns(pl.coalesce(f"{name}_receipt", name).alias(name) for name in _FROM_RECEIPTS)
        .with_columns(
            pl.coalesce("gas_price_wei", "listed_price_wei"),
            # Receipts had no status then, and cryo's `success` is a guess.
            success=pl.when(~_before_byzantium(chain_id)).then("success"),
        )
    )


def _completed(transactions: pl.DataFrame) -> pl.DataFrame:
    calldata = pl.col("input").fill_null(b"")
    created = pl.col("contract_address")
    unnamed = transactions.with_row_index().filter(
        pl.col("to_address").is_null(), pl.col("contract_address").is_null(), pl.col("nonce").is_not_null()
    )
    if unnamed.height:  # cryo does not say which contract a transaction creates
        addresses = {
            index: created_address(sender, nonce)
            for index, sender, nonce in unnamed.select("index", "from_address", "nonce").rows()
        }
        row = pl.int_range(pl.len())
        created = row.replace_strict(addresses, default=created, return_dtype=pl.Binary)
    return transactions.with_columns(
        contract_address=created,
        input=calldata,
        method_id=pl.when(calldata.bin.size() >= 4).then(calldata.bin.head(4)),
    )


def created_address(sender: bytes, nonce: int) -> bytes:
    """The end of the hash of the RLP list [sender, nonce]. Importing web3 for it would take a second."""
    digits = nonce.to_bytes((nonce.bit_length() + 7) // 8)
    items = b"\x94" + sender + (digits if 0 < nonce < 0x80 else bytes([0x80 + len(digits)]) + digits)
    return keccak(bytes([0xC0 + len(items)]) + items)[-20:]
