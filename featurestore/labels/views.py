"""The views and macros behind attacks and labels that depend on the store."""

from functools import partial

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import CHAINS
from gtx.etl.store import StoreReader
from gtx.etl.store.manifest import Manifest, Part, blocks_of

from ..db import connection, scans
from .findings import TABLES, USER_EXCHANGES, rule_digest, steps

USER_LABELS = "user_labels"  # a kind of part, and its one table
# A price holds for this many blocks after its own.
QUOTE_LIFE = 100

_USER_LABEL_COLUMNS = {"address": "VARCHAR", "label": "TINYINT", "bot_id": "VARCHAR"}
_NO_WETH = "0x" + "ee" * 20  # stands for ether on a chain whose wrapped coin gtx does not know


def current_findings(manifest: Manifest, blocks: BlockSet | None = None) -> list[Part]:
    digest = rule_digest(manifest)
    return [part for part in manifest.parts_with("acts", blocks) if part.tag == digest]


def labellable(manifest: Manifest, blocks: BlockSet | None = None) -> BlockSet:
    """The stored blocks that have both logs and transactions, or those of them among `blocks`."""
    found = manifest.covered("logs") & manifest.covered("transactions")
    return found if blocks is None else found & blocks


def unlabelled(manifest: Manifest, blocks: BlockSet | None = None) -> BlockSet:
    return labellable(manifest, blocks) - blocks_of(current_findings(manifest))


def found(table: str, reader: StoreReader, blocks: BlockSet | None) -> str:
    """Stored findings, and live ones for blocks not labelled yet, which would otherwise look peaceful."""
    if table == "quotes" and blocks is not None:  # A price is checked against those before it.
        blocks = BlockSet((max(first - 2 * QUOTE_LIFE, 0), last) for first, last in blocks.ranges)
    stored = scans.scan_parts(reader, current_findings(reader.manifest, blocks), table, TABLES[table], blocks)
    waiting = unlabelled(reader.manifest, blocks)
    if not waiting or table == "losses":
        return stored
    # As steps of one query they run once each, and hide the views of the same names, which see all blocks.
    inputs = [
        f"stored_{name} AS NOT MATERIALIZED ({scans.stored(name, reader, waiting)})"
        for name in ("blocks", "transactions", "logs")
    ]
    rule = [f"{step.name} AS (\n{step.body}\n)" for step in steps(table) if not step.is_macro]
    return (
        f"WITH {', '.join(inputs + rule)}\nSELECT * FROM ({stored}) UNION ALL BY NAME SELECT * FROM {table}"
    )


def swap_events(reader: StoreReader, _: BlockSet | None) -> str:
    from .exchanges import as_view, built_in, parse_exchanges

    parts = reader.manifest.parts_with(USER_EXCHANGES)
    files = [reader.store.load(part, USER_EXCHANGES)["text"][0].as_py() for part in parts]
    return as_view([*built_in(), *(each for text in files for each in parse_exchanges(text, "The store"))])


def weth(reader: StoreReader, _: BlockSet | None) -> str:
    chain = CHAINS.get(reader.manifest.chain_id or 0)
    return f"CREATE MACRO weth() AS unhex('{(chain.wrapped_native if chain else _NO_WETH)[2:]}')"


def stored_senders(reader: StoreReader, blocks: BlockSet | None) -> str:
    transactions = scans.stored_transactions(reader, labellable(reader.manifest, blocks))
    return f"SELECT DISTINCT from_address AS sender FROM ({transactions}) WHERE from_address IS NOT NULL"


def stored_tokens(reader: StoreReader, _: BlockSet | None) -> str:
    return scans.stored("tokens", reader, None)


def stored_user_labels(reader: StoreReader, _: BlockSet | None) -> str:
    parts = reader.manifest.parts_with(USER_LABELS)
    return scans.scan_parts(reader, parts, USER_LABELS, _USER_LABEL_COLUMNS, None)


def number(name: str, value: int) -> str:
    return f"CREATE MACRO {name}() AS {value}"


NO_FINDINGS = {f"found_{table}": scans.no_rows(columns) for table, columns in TABLES.items()}
SUPPLIED: dict[str, connection.Supplier] = {
    **{f"found_{table}": partial(found, table) for table in TABLES},
    "swap_events": swap_events,
    "weth": weth,
    "chain_id": lambda reader, _: number("chain_id", reader.manifest.chain_id or 0),
    "labelling_run": lambda reader, _: number("labelling_run", reader.manifest.version),
    "quote_life": lambda *_: number("quote_life", QUOTE_LIFE),
    "stored_senders": stored_senders,
    "stored_tokens": stored_tokens,
    "stored_user_labels": stored_user_labels,
}
connect = partial(connection.connect, supplied=SUPPLIED)
