"""Join an export's tables into blocks, and keep those that the files show to be complete."""

import polars as pl
from eth_hash.auto import keccak

from ....blockset import BlockSet
from ....chains import MAINNET
from ....datasets import Dataset
from ....errors import InputError
from .layouts import LAYOUTS, RECEIPT_FIELDS, needed_columns
from .spool import Spool, block_set, in_blocks

BYZANTIUM = 4_370_000

NO_HEADER = (
    "have no row in a blocks file. Export `blocks` too, and import all tables in one command; or, for the "
    "transactions of some accounts, name those with --addresses"
)
NO_RECEIPTS = (
    "lack the gas used or outcome of transactions. Add ethereum-etl's receipts "
    "(`export_receipts_and_logs`), or cryo's `gas_used` and `success` columns"
)
TOO_FEW = (
    "lack transactions, going by their headers' count or gas used. Export all transactions, "
    "and import all tables in one command"
)


def join_tables(
    spool: Spool, blocks: BlockSet, chain_id: int
) -> tuple[dict[str, pl.DataFrame], dict[str, BlockSet]]:
    """Each table's rows of the complete blocks, and the other blocks by the reason for leaving them out."""
    layouts = [each for each in LAYOUTS if each.kind == "blocks"]
    tables = {each.name: spool.read(each, blocks) for each in layouts}
    _refuse_forks(tables)
    tables = {each.name: _each_once(tables[each.name], each) for each in layouts}
    headers, transactions = (
        tables["blocks"],
        _with_receipts(tables["transactions"], tables.pop("receipts"), chain_id),
    )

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
    headers = headers.filter("has_receipts", has_all).with_columns(transaction_count="rows")
    transactions = transactions.update(headers.select("block_number", "block_time"), "block_number")
    tables |= {"blocks": headers, "transactions": _with_created_contracts(transactions)}
    is_complete = in_blocks(block_set(headers["block_number"]))
    return {name: rows.filter(is_complete) for name, rows in tables.items()}, left_out


def _refuse_forks(tables: dict[str, pl.DataFrame]) -> None:
    parents = tables["blocks"].select(pl.col("block_number") - 1, block_hash="parent_hash")
    claims = pl.concat([parents, *(rows.select("block_number", "block_hash") for rows in tables.values())])
    disputed = claims.drop_nulls().unique().filter(pl.col("block_number").is_duplicated())
    if disputed.height:
        raise InputError(
            f"The files give two hashes for blocks {block_set(disputed['block_number'])}: they are of "
            "different chains, or were exported during a reorganisation. Export those blocks again."
        )


def _each_once(rows: pl.DataFrame, layout: Dataset) -> pl.DataFrame:
    """Merge the copies of a row that overlapping exports hold. Each cell comes from the first that has it.

    Rows that only share their key are different rows, and are all kept for the checks to find.
    """
    if rows.select(layout.key).is_duplicated().any():
        identity = {*layout.key, *needed_columns(layout)} - {*RECEIPT_FIELDS}
        rows = rows.group_by(identity, maintain_order=True).agg(pl.all().first(ignore_nulls=True))
    return rows.sort(layout.key, maintain_order=True)


def _before_byzantium(chain_id: int) -> pl.Expr:
    return pl.col("block_number") < (BYZANTIUM if chain_id == MAINNET else 0)


def _with_receipts(transactions: pl.DataFrame, receipts: pl.DataFrame, chain_id: int) -> pl.DataFrame:
    transactions = transactions.update(
        receipts.select("transaction_hash", *RECEIPT_FIELDS), "transaction_hash"
    )
    # Receipts had no status before Byzantium, and cryo's `success` is a guess.
    return transactions.with_columns(success=pl.when(~_before_byzantium(chain_id)).then("success"))


def _with_created_contracts(transactions: pl.DataFrame) -> pl.DataFrame:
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
    return transactions.with_columns(contract_address=created)


def created_address(sender: bytes, nonce: int) -> bytes:
    """The end of the hash of the RLP list [sender, nonce]. Importing web3 for it would take a second."""
    digits = nonce.to_bytes((nonce.bit_length() + 7) // 8)
    items = b"\x94" + sender + (digits if 0 < nonce < 0x80 else bytes([0x80 + len(digits)]) + digits)
    return keccak(bytes([0xC0 + len(items)]) + items)[-20:]
