"""The parts of the swap, sandwich and label views that depend on the store or on the list of exchanges."""

import re
from functools import cache, partial

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import CHAINS
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import Manifest, Part, blocks_of
from gtx.sql import catalog
from gtx.sql.text import literal

from ..db import connection, scans

# Each is the kind of a part, and the name of its one table.
VERDICTS = "verdicts"
USER_LABELS = "user_labels"

_USER_LABEL_COLUMNS = {"address": "VARCHAR", "label": "TINYINT", "bot_id": "VARCHAR"}
_VERDICT_COLUMNS = {
    "block_number": "BIGINT",
    "block_time": "TIMESTAMP",
    **dict.fromkeys(("verdict", "protocol"), "VARCHAR"),
    "pool": "BLOB",
    **dict.fromkeys(("front_index", "back_index"), "INTEGER"),
    "victim_indexes": "INTEGER[]",
    "victims": "BLOB[]",
    **dict.fromkeys(("front_sender", "back_sender", "contract", "private_contract"), "BLOB"),
    **dict.fromkeys(("front_hash", "back_hash", "token_in", "token_out"), "BLOB"),
    **dict.fromkeys(("front_amount_in", "front_amount_out", "back_amount_in", "back_amount_out"), "VARCHAR"),
    "profit": "VARCHAR",
    "gas_cost_ether": "DOUBLE",
}


def _exchanges() -> list[str]:
    return [catalog.definition(name).body for name in catalog.names_in_folder("exchanges")]


def is_swap_topic(*_: object) -> str:
    topics = sorted(set(re.findall(r"'0x([0-9a-fA-F]{64})'", "".join(_exchanges()))))
    listed = ", ".join(f"unhex('{topic}')" for topic in topics)
    return f"CREATE MACRO is_swap_topic(topic) AS list_contains([{listed}], topic)"


def exchange_swaps(*_: object, logs: str = "swap_logs") -> str:
    union = "\nUNION ALL BY NAME\n".join(f"({body})" for body in _exchanges())
    return re.sub(r"\bswap_logs\b", logs, union)


def wrapped_native(reader: StoreReader, _: BlockSet | None) -> str:
    chain = CHAINS.get(reader.manifest.chain_id or 0)
    return f"CREATE MACRO wrapped_native() AS to_bytes({literal(chain.wrapped_native if chain else '0x')})"


@cache
def rule() -> list[catalog.Definition]:
    """The views and macros that lead from stored logs and transactions to `verdicts`."""
    generated = {
        "is_swap_topic": partial(is_swap_topic),
        "exchange_swaps": partial(exchange_swaps, logs="busy_swap_logs"),
    }
    return catalog.in_order_of_use(["verdicts"], generated)


@cache
def rule_digest() -> str:
    """Tags stored verdicts, so that a changed rule or a new exchange labels every block again."""
    import xxhash

    return xxhash.xxh3_64_hexdigest(" ".join(" ".join(step.body.split()) for step in rule()).encode())


@cache
def rule_query() -> str:
    """The verdicts on the unlabelled blocks, as one query, so that a step that is used twice runs once."""
    views = [step for step in rule() if not step.is_macro]
    # The steps get names of their own, since their views see all blocks.
    renamed = {view.name: f"new_{view.name}" for view in views} | {
        "stored_logs": "stored_unlabelled_logs",
        "stored_transactions": "stored_unlabelled_transactions",
    }
    query = "WITH " + ",\n".join(f"{view.name} AS (\n{view.body}\n)" for view in views) + "\nFROM verdicts"
    return re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), query)


def labellable(manifest: Manifest, blocks: BlockSet | None = None) -> BlockSet:
    """The stored blocks that have both logs and transactions, or those of them among `blocks`."""
    found = manifest.covered("logs") & manifest.covered("transactions")
    return found if blocks is None else found & blocks


def unlabelled(manifest: Manifest, blocks: BlockSet | None = None) -> BlockSet:
    return labellable(manifest, blocks) - blocks_of(current_verdicts(manifest))


def current_verdicts(manifest: Manifest, blocks: BlockSet | None = None) -> list[Part]:
    return [part for part in manifest.parts_with(VERDICTS, blocks) if part.tag == rule_digest()]


def stored_verdicts(reader: StoreReader, blocks: BlockSet | None) -> str:
    parts = current_verdicts(reader.manifest, blocks)
    return scans.scan_parts(reader, parts, VERDICTS, _VERDICT_COLUMNS, blocks)


def all_verdicts(reader: StoreReader, blocks: BlockSet | None) -> str:
    """The stored verdicts, and live ones for blocks not labelled yet, which would otherwise look peaceful."""
    live = f" UNION ALL BY NAME ({rule_query()})" if unlabelled(reader.manifest, blocks) else ""
    return f"SELECT * FROM stored_verdicts{live}"


def stored_unlabelled_logs(reader: StoreReader, blocks: BlockSet | None) -> str:
    return scans.stored("logs", reader, unlabelled(reader.manifest, blocks))


def stored_unlabelled_transactions(reader: StoreReader, blocks: BlockSet | None) -> str:
    return scans.stored_transactions(reader, unlabelled(reader.manifest, blocks))


def stored_senders(reader: StoreReader, blocks: BlockSet | None) -> str:
    transactions = scans.stored_transactions(reader, labellable(reader.manifest, blocks))
    return f"SELECT DISTINCT from_address AS sender FROM ({transactions}) WHERE from_address IS NOT NULL"


def stored_user_labels(reader: StoreReader, _: BlockSet | None) -> str:
    parts = reader.manifest.parts_with(USER_LABELS)
    return scans.scan_parts(reader, parts, USER_LABELS, _USER_LABEL_COLUMNS, None)


SUPPLIED: dict[str, connection.Supplier] = {
    "is_swap_topic": is_swap_topic,
    "exchange_swaps": exchange_swaps,
    "wrapped_native": wrapped_native,
    "stored_verdicts": stored_verdicts,
    "all_verdicts": all_verdicts,
    "stored_unlabelled_logs": stored_unlabelled_logs,
    "stored_unlabelled_transactions": stored_unlabelled_transactions,
    "stored_senders": stored_senders,
    "stored_user_labels": stored_user_labels,
}
connect = partial(connection.connect, supplied=SUPPLIED)
