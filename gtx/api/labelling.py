"""`gtx label`: find the sandwiches in the stored blocks, and label accounts by them."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import USER_LABELS, labellable
from gtx.featurestore.views import connect

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.sources.files.tables.table import FileLike

log = logging.getLogger(__name__)

LEADING_BOTS = 10


@dataclass(frozen=True)
class Bot:
    bot_id: str
    attacks: int
    senders: int
    victims: int
    profit_ether: float | None  # of the sandwiches that paid in WETH, before gas
    gas_cost_ether: float


@dataclass(frozen=True)
class LabelSummary:
    """What the rule has found in all of the store's blocks, not only in those labelled just now."""

    simulated: bool
    blocks: BlockSet
    new_blocks: BlockSet
    attacks: int
    sandwiches: int  # an attack has one for each pool
    victims: int  # transactions
    bots: int
    attackers: int  # the bots' senders
    doubtful: int
    user_labels: int
    leading_bots: list[Bot]


def label(
    *,
    add: FileLike | pl.DataFrame | None = None,
    forget_added: bool = False,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> LabelSummary:
    """Label the blocks that are new. `add` gives the user's own labels, which win over derived ones."""
    store = Store(store)
    if add is not None or forget_added:
        _change_user_labels(store, add, forget_added)
    else:
        _require_logs(store)
    return _summarize(store, label_blocks(store, scheduler))


def _change_user_labels(store: Store, add: FileLike | pl.DataFrame | None, forget_added: bool) -> None:
    from gtx.etl.sources.files.tables.labels import read_labels
    from gtx.featurestore.labels.accounts import add_user_labels, forget_user_labels

    labels = None if add is None else read_labels(add)  # first, so that a bad file changes nothing
    if forget_added:
        forget_user_labels(store)
    if labels is not None:
        add_user_labels(store, labels)


def _require_logs(store: Store) -> None:
    manifest = store.manifest()
    found = labellable(manifest)
    lacking = (manifest.covered("transactions") | manifest.covered("logs")) - found
    remedy = (
        f"gtx fetch --blocks {lacking.as_option() if 0 < len(lacking.ranges) < 4 else 'RANGES'} --rpc URL"
    )
    if found and lacking:
        log.warning(
            f"Left out {count(len(lacking), 'block')} without logs or transactions. To add them: {remedy}"
        )
    elif lacking:
        raise StoreError(
            f"Labels need logs and transactions, which blocks {lacking} lack. Fetch them: {remedy}"
        )
    elif not found:
        raise StoreError(
            f"{store.root} holds no logs, and labels come from the swaps in them. Fetch whole blocks from "
            "a node, such as the last day's: gtx fetch --blocks -7200: --rpc URL"
        )


def _summarize(store: Store, new_blocks: BlockSet) -> LabelSummary:
    with store.read() as reader, connect(reader, ["leading_bots", "label_totals"]) as connection:
        bots = [Bot(*row) for row in connection.execute("FROM leading_bots").fetchall()]
        [(sandwiches, victims, doubtful)] = connection.execute("FROM label_totals").fetchall()
        return LabelSummary(
            simulated=reader.manifest.simulated,
            blocks=labellable(reader.manifest),
            new_blocks=new_blocks,
            attacks=sum(bot.attacks for bot in bots),
            sandwiches=sandwiches,
            victims=victims,
            bots=len(bots),
            attackers=sum(bot.senders for bot in bots),
            doubtful=doubtful,
            user_labels=reader.manifest.rows(USER_LABELS),
            leading_bots=bots[:LEADING_BOTS],
        )
