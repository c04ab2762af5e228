"""The fields that gtx stores from a node's replies. The parser skips all others without building them.

The bulky ones stay `Raw`: views of the reply, which are decoded a column at a time.
"""

from typing import Annotated, Generic, NamedTuple, TypeVar

from msgspec import Meta, Raw, Struct, field

Result = TypeVar("Result")

# Checked as it is parsed. Rows' many quantities are checked a column at a time instead.
Quantity = Annotated[str, Meta(pattern="^0x[0-9a-fA-F]{1,15}$")]


class Fault(Struct, gc=False):
    code: int | str = 0
    message: str = ""


class Reply(Struct, Generic[Result], gc=False):
    id: int | str | None = None
    result: Result | None = None
    error: Fault | str | None = None


class RawReply(Struct, gc=False):
    id: int | str | None = None
    result: Raw = Raw(b"null")
    error: Fault | str | None = None


class Log(Struct, rename="camel", gc=False):
    log_index: str
    address: str
    topics: Raw
    data: Raw


class Receipt(Struct, rename="camel", gc=False):
    transaction_hash: str
    block_hash: str
    gas_used: str
    logs: tuple[Log, ...]
    status: str | None = None  # absent before Byzantium
    effective_gas_price: str | None = None
    contract_address: str | None = None
    l1_fee: str | None = None
    logs_bloom: Raw = Raw(b"null")


class Transaction(Struct, rename="camel", gc=False):
    hash: str
    transaction_index: str
    sender: str = field(name="from")
    to: str | None = None
    # Chains' own transaction types can lack any of these.
    nonce: str | None = None
    value: str = "0x0"
    gas: str | None = None
    gas_price: str | None = None
    input: Raw = Raw(b'"0x"')
    type: str | None = None
    max_fee_per_gas: str | None = None
    max_priority_fee_per_gas: str | None = None


class Header(Struct, rename="camel", gc=False):
    number: Quantity
    hash: str
    parent_hash: str
    timestamp: Quantity


class Block(Header, rename="camel", gc=False):
    gas_used: str
    gas_limit: str
    transactions: list[Transaction]
    logs_bloom: str | None = None
    miner: str | None = None
    base_fee_per_gas: str | None = None


class WholeBlock(NamedTuple):
    """A block, and the receipt of each of its transactions in turn."""

    block: Block
    receipts: list[Receipt]
