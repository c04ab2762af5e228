"""The types that a node's blocks and receipts are parsed into. The parser skips every other field.

The classes hold what fetching itself reads, and `with_columns` adds the fields that the datasets name.
Bulky fields stay `Raw`: views of the reply, which are decoded a column at a time.
"""

import re
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, defstruct, field

from ...datasets import DATASETS

# Checked as it is parsed. Rows' many quantities are checked a column at a time instead.
Quantity = Annotated[str, Meta(pattern="^0x[0-9a-fA-F]{1,15}$")]
Path = tuple[str, ...]  # the attributes that lead from a block to a field


class Item(Struct, rename="camel", gc=False):
    """Anything in a reply that has fields."""


class Log(Item):
    log_index: str
    address: str
    topics: Raw
    data: Raw


class Receipt(Item):
    transaction_hash: str
    block_hash: str
    gas_used: str
    logs: tuple[Log, ...]
    sender: str | None = field(default=None, name="from")
    to: str | None = None
    type: str | None = None
    contract_address: str | None = None
    logs_bloom: Raw = Raw(b"null")


class Transaction(Item):
    hash: str
    sender: str = field(name="from")
    to: str | None = None
    type: str | None = None
    # Chains' own transaction types can lack these.
    value: str = "0x0"
    input: Raw = Raw(b'"0x"')


class Header(Item):
    number: Quantity
    hash: str
    parent_hash: str
    timestamp: Quantity


class Block(Header):
    gas_used: str
    transactions: tuple[Transaction, ...]
    receipts: tuple[Receipt, ...] = ()  # one for each transaction, once they are fetched
    logs_bloom: str | None = None
    block_access_list_hash: str | None = None
    slot_number: str | int | None = None

    @property
    def follows_glamsterdam(self) -> str:
        return hex(self.block_access_list_hash is not None or self.slot_number is not None)

    @property
    def transaction_count(self) -> str:
        return hex(len(self.transactions))


_BASES: dict[Path, type[Item]] = {
    ("transactions",): Transaction,
    ("receipts",): Receipt,
    ("receipts", "logs"): Log,
}


def path_of(declared: str) -> Path:
    """For `receipt.logs.logIndex`, it is `("receipts", "logs", "log_index")`."""
    owner, *names = re.sub("[A-Z]", r"_\g<0>", declared).lower().split(".")
    names = ["sender"] if names == ["from"] else names  # which Python does not allow as a name
    return (*names,) if owner == "block" else (f"{owner}s", *names)


@cache
def with_columns(base: type[Item], *path: str) -> Any:
    """A subclass of `base`, which stands for the items at `path`, with each field that a column names."""
    fields: dict[str, tuple[Any, ...]] = {}
    for column in (column for dataset in DATASETS.values() for column in dataset.columns.values()):
        if column.node and (named := path_of(column.node.partition("[")[0]))[: len(path)] == path:
            name, *inner = named[len(path) :]
            if inner:
                items = tuple[with_columns(_BASES.get((*path, name), Item), *path, name), ...]  # type: ignore[misc,valid-type]
                is_required = name in ("transactions", "logs")
                fields[name] = (name, items) if is_required else (name, items | None, ())
            elif not hasattr(base, name):
                fields[name] = (name, str) if column.required else (name, str | None, None)
    return defstruct(base.__name__, fields.values(), bases=(base,), kw_only=True)
