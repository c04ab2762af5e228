"""Read the views of `sql/checks` for some subjects."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store, StoreReader
from gtx.sql.text import literal

from ..db.scans import stored_transactions
from ..features.engine import select_addresses
from ..features.index import indexed_activity
from ..views import SUPPLIED, connect

_FEW = 100


class Standing(NamedTuple):
    verdict: str
    bot_id: str | None


class TradingBlock(NamedTuple):
    """A row of `trading_blocks`."""

    block_number: int
    may_trade: bool
    may_attack: bool
    first_index: int | None


class Money(NamedTuple):
    """A row of `money_of_parts`."""

    victims: int | None
    revenue_ether: float | None
    loss_share: float | None
    loss_ether: float | None
    loss_usd: float | None
    is_estimated: bool | None


class Part(NamedTuple):
    """A row of `parts_in_attacks`. An attacker's has no `transaction_hash`."""

    attack_id: str
    block_number: int
    bot_id: str
    leg_hashes: list[str]
    attacks: int
    transaction_hash: str | None


def standings(store: Store, addresses: Sequence[str] | None = None) -> dict[str, Standing]:
    """Of those of the addresses, or of all accounts, that proof or the user's label speaks of."""
    rows = _rows(store, "standings", ["address", *Standing._fields], addresses, where=_among(addresses))
    return {address: Standing(*row) for address, *row in rows}


def trading_blocks(store: Store, addresses: Sequence[str]) -> defaultdict[str, list[TradingBlock]]:
    found = defaultdict(list)
    for address, *row in _rows(store, "trading_blocks", ["address", *TradingBlock._fields], addresses):
        found[address].append(TradingBlock(*row))
    return found


def attackers_among(store: Store, addresses: Sequence[str]) -> set[str]:
    rows = _rows(store, "participants", ["DISTINCT subject"], addresses, where="victim_hash IS NULL")
    return {f"0x{subject.hex()}" for (subject,) in rows}


def parts_in_attacks(store: Store, subjects: Sequence[str]) -> defaultdict[str, list[Part]]:
    """For each address or hash, the newest first."""
    found = defaultdict(list)
    for subject, *row in _rows(store, "parts_in_attacks", ["subject", *Part._fields], subjects):
        found[subject].append(Part(*row))
    return found


def stored_scores_of(store: Store, addresses: Sequence[str]) -> dict[str, tuple[float | None, bool]]:
    columns = ["address", "probability", "is_attacker"]
    rows = _rows(store, "stored_scores", columns, addresses, where=_among(addresses))
    return {address: (probability, bool(is_attacker)) for address, probability, is_attacker in rows}


def money_of(store: Store, parts: Sequence[Part]) -> dict[tuple[str, str | None], Money]:
    """By attack and victim's hash. Only these attacks' blocks are valued."""
    if not parts:
        return {}
    blocks = BlockSet.of(part.block_number for part in parts)
    query = f"SELECT attack_id, transaction_hash, {', '.join(Money._fields)} FROM money_of_parts"
    with store.read() as reader, connect(reader, ["money_of_parts"], blocks=blocks) as database:
        return {(attack, victim): Money(*row) for attack, victim, *row in database.execute(query).fetchall()}


def stored_blocks_of(store: Store, hashes: Sequence[str]) -> dict[str, int]:
    """The block of each of these transactions that the store holds, in a whole block or in a history."""
    if not hashes:
        return {}
    with store.read() as reader, connect(reader, ["to_bytes", "to_hex_text"]) as database:
        query = f"""
            SELECT to_hex_text(transaction_hash), block_number FROM ({stored_transactions(reader, None)})
            WHERE transaction_hash IN (SELECT to_bytes(address) FROM ({select_addresses(hashes)}))
        """
        return dict(database.execute(query).fetchall())


def _rows(
    store: Store, view: str, columns: Sequence[str], checked: Sequence[str] | None, where: str = "true"
) -> list[tuple[Any, ...]]:
    """Read a view, with `checked_subjects` and `checked_activity` limited to the checked subjects."""
    if checked is not None and not checked:
        return []
    subjects = f"SELECT to_bytes(address) AS subject FROM ({select_addresses(checked or [])})"
    supplied = SUPPLIED | {
        "checked_subjects": lambda *_: subjects,
        "checked_activity": lambda reader, _: activity_of(reader, checked),
    }
    with store.read() as reader, connect(reader, [view], supplied=supplied) as database:
        return database.execute(f"SELECT {', '.join(columns)} FROM {view} WHERE {where}").fetchall()


def activity_of(reader: StoreReader, addresses: Sequence[str] | None, blocks: BlockSet | None = None) -> str:
    """A SELECT of the index's rows for these addresses, or for all."""
    return f"FROM ({indexed_activity(reader, blocks)}) WHERE {_among(addresses)}"


def _among(addresses: Sequence[str] | None) -> str:
    if addresses is None:
        return "true"
    # DuckDB skips most of the index for a few addresses that are spelt out, but parses many slowly.
    listed = ", ".join(map(literal, addresses)) if len(addresses) <= _FEW else select_addresses(addresses)
    return f"address IN ({listed})"
