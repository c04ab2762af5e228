"""Etherscan's `txlist` rows as stored transactions."""

import msgspec
import polars as pl
import pyarrow as pa

from ...datasets import conform


class TxlistRow(msgspec.Struct, rename="camel", gc=False):
    block_number: int
    time_stamp: str
    transaction_index: str
    hash: str
    nonce: str
    sender: str = msgspec.field(name="from")
    to: str | None
    contract_address: str | None
    value: str
    gas: str
    gas_used: str
    gas_price: str
    is_error: str
    input: str


def to_transactions(rows: pl.DataFrame) -> pa.Table:
    """Convert columns named as the fields of `TxlistRow`. Malformed cells raise a polars error."""

    def text(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String).replace("", None)

    def unhex(hex_text: pl.Expr) -> pl.Expr:
        return hex_text.str.slice(2).str.decode("hex")

    # A genesis allocation has no sender, and `GENESIS_<address>` for a hash: pad that address to 32 bytes.
    calldata = unhex(text("input").fill_null("0x"))
    wei = pl.Decimal(38, 0)
    converted = rows.select(
        block_number=text("block_number").cast(pl.Int64),
        block_time=pl.from_epoch(text("time_stamp").cast(pl.Int64)),
        transaction_index=text("transaction_index").cast(pl.Int32),
        transaction_hash=unhex(text("hash").str.replace("(?i)^GENESIS_", "0x" + "00" * 12)),
        nonce=text("nonce").cast(pl.Int64),
        from_address=unhex(text("sender").str.to_lowercase().replace("genesis", None)),
        to_address=unhex(text("to")),
        contract_address=unhex(text("contract_address")),
        value_wei=text("value").cast(wei),
        gas_limit=text("gas").cast(pl.Int64),
        gas_used=text("gas_used").cast(pl.Int64),
        gas_price_wei=text("gas_price").cast(wei),
        # Not `txreceipt_status`, which is empty before Byzantium and at times wrong after it.
        success=text("is_error").cast(pl.Int8) == 0,
        # Not `methodId`, which old replies lack and Blockscout can leave empty.
        method_id=pl.when(calldata.bin.size() >= 4).then(calldata.bin.head(4)),
        input=calldata,
    ).to_arrow(compat_level=pl.CompatLevel.oldest())
    return conform("histories", converted)
