"""What a watch reports, and how each kind of event is read from the views."""

from typing import Any

import msgspec

from gtx.etl.blockset import BlockSet
from gtx.etl.store import StoreReader
from gtx.featurestore.views import connect
from gtx.sql.text import within


class Victim(msgspec.Struct, frozen=True):
    """Columns of the `victims` view."""

    address: str
    transaction_hash: str
    pool: str
    loss_share: float | None
    loss_ether: float | None
    loss_usd: float | None


class Attack(msgspec.Struct, tag_field="event", tag="attack", frozen=True):
    """Columns of the `attacks` view, and its victims."""

    block_number: int
    attack_id: str
    bot_id: str
    senders: tuple[str, ...]
    contract: str | None
    leg_hashes: tuple[str, ...]
    revenue_ether: float | None
    revenue_usd: float | None
    gas_cost_ether: float | None
    builder_payment_ether: float | None
    net_profit_ether: float | None
    victims: tuple[Victim, ...]

    @property
    def addresses(self) -> set[str | None]:
        return {*self.senders, self.contract, *(each for v in self.victims for each in (v.address, v.pool))}


class Sandwich(msgspec.Struct, tag_field="event", tag="sandwich", frozen=True):
    """Columns of the `sandwiches` view: an attack's part in one pool."""

    block_number: int
    front_index: int
    back_index: int
    pool: str
    attacker: str
    back_sender: str
    victims: tuple[str, ...]
    front_hash: str
    back_hash: str
    profit_ether: float | None


class Suspect(msgspec.Struct, tag_field="event", tag="suspect", frozen=True):
    block_number: int
    address: str
    probability: float


class Withdrawn(msgspec.Struct, tag_field="event", tag="withdrawn", frozen=True):
    """An earlier event that a reorganisation has undone."""

    withdrawn: Attack | Sandwich | Suspect


type Event = Attack | Sandwich | Suspect | Withdrawn

_VICTIM = f"struct_pack({', '.join(Victim.__struct_fields__)})"
_VICTIMS = f"""
    SELECT attack_id, list({_VICTIM} ORDER BY transaction_index, pool) AS victims
    FROM victims GROUP BY attack_id
"""


def attacks_in(reader: StoreReader, blocks: BlockSet, watched: set[str] | None) -> list[Attack]:
    """With `watched`, only those in which one of these addresses attacks, is a victim or is the pool."""
    attacks = _read(reader, Attack, f"attacks JOIN ({_VICTIMS}) USING (attack_id)", blocks)
    return [attack for attack in attacks if watched is None or attack.addresses & watched]


def sandwiches_of(reader: StoreReader, attacks: list[Attack]) -> list[Sandwich]:
    legs = {leg for attack in attacks for leg in attack.leg_hashes}
    blocks = BlockSet.of(attack.block_number for attack in attacks)
    return [each for each in _read(reader, Sandwich, "sandwiches", blocks) if each.front_hash in legs]


def _read(reader: StoreReader, kind: Any, source: str, blocks: BlockSet) -> list[Any]:
    if not blocks:
        return []
    fields = kind.__struct_fields__
    query = f"SELECT {', '.join(fields)} FROM {source} WHERE {within(blocks)} ORDER BY ALL"
    with connect(reader, ["attacks", "victims", "sandwiches"]) as database:
        rows = database.sql(query).fetchall()
    return [msgspec.convert(dict(zip(fields, row, strict=True)), kind) for row in rows]
