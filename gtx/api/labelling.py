"""`gtx label`: find the attacks in the stored blocks, and label accounts by them."""

import logging
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from gtx.api.sources import has_node, open_node
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import GtxError, StoreError
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore.labels.findings import USER_EXCHANGES
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import USER_LABELS, connect, labellable

if TYPE_CHECKING:
    import polars as pl

    from gtx.etl.sources.files.tables.text import FileLike

log = logging.getLogger(__name__)

LEADING_BOTS = 10
# The summary shows no victim's loss, so it need not value them.
_NO_LOSSES = {"valued_losses": "SELECT 0 AS block_number, 0 AS first_index, 0 AS ether, 0 AS usd WHERE false"}


@dataclass(frozen=True)
class Bot:
    """Columns of the view `leading_bots`."""

    bot_id: str
    attacks: int
    senders: int
    victims: int
    profit_ether: float | None  # the revenue, before gas and builder payments
    gas_cost_ether: float | None
    unvalued_attacks: int  # which those two leave out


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
    arbitrages: int
    liquidations: int
    jit_liquidity: int
    user_labels: int
    leading_bots: list[Bot]


def label(
    *,
    add: FileLike | pl.DataFrame | None = None,
    forget_added: bool = False,
    exchanges: FileLike | None = None,
    rpc: str | None = None,
    scheduler: str | None = None,
    store: StoreLike = None,
) -> LabelSummary:
    """Label the blocks that are new. `add` gives the user's own labels, which win over derived ones.

    `exchanges` is a file of swap events, in place of any given before. A node, at `rpc` or ETH_RPC_URL, adds
    builder payments and tokens' names.
    """
    store = Store(store)
    if add is not None or forget_added:
        _change_user_labels(store, add, forget_added)
    elif exchanges is None:
        _require_logs(store)
    if exchanges is not None:
        _keep_exchanges(store, exchanges)
    new_blocks = label_blocks(store, scheduler)
    complete_from_node(store, rpc)
    return _summarize(store, new_blocks)


def complete_from_node(store: Store, rpc: str | None = None, blocks: BlockSet | None = None) -> None:
    """Where a node is set, fetch the traces of the attacks' legs and the names of their tokens.

    Labels need neither, so a node that fails is only a warning, and the next call asks again.
    """
    if not has_node(rpc) or store.manifest().simulated:
        return
    from gtx.api.fetching import fetch_traces
    from gtx.etl.sources.node.tokens import fetch_tokens

    with (
        store.read() as reader,
        connect(reader, ["untraced_legs", "unnamed_tokens"], blocks=blocks) as database,
    ):
        legs = database.sql("FROM untraced_legs").fetchall()
        tokens = [token for (token,) in database.sql("FROM unnamed_tokens").fetchall()]
    fetch_traces(store, legs, rpc)
    try:
        if tokens:
            with open_node(store, rpc, needs_head=False) as (node, _):
                fetch_tokens(store, node, tokens)
    except GtxError as error:
        log.warning(f"Some token names stay unknown. {error}")


def _keep_exchanges(store: Store, file: FileLike) -> None:
    import pyarrow as pa

    from gtx.etl.sources.files.tables.text import read_text
    from gtx.featurestore.labels.exchanges import parse_exchanges

    listed = parse_exchanges(text := read_text(file), file)
    with store.edit() as edit:
        edit.remove(edit.manifest.parts_with(USER_EXCHANGES))
        if listed:
            edit.add(
                store.stage(USER_EXCHANGES, "", BlockSet(), {USER_EXCHANGES: pa.table({"text": [text]})})
            )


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
    with (
        store.read() as reader,
        connect(reader, ["leading_bots", "label_totals"], replace=_NO_LOSSES) as connection,
    ):
        columns = ", ".join(field.name for field in fields(Bot))
        bots = [Bot(*row) for row in connection.execute(f"SELECT {columns} FROM leading_bots").fetchall()]
        totals = connection.sql("FROM label_totals")
        return LabelSummary(
            simulated=reader.manifest.simulated,
            blocks=labellable(reader.manifest),
            new_blocks=new_blocks,
            attacks=sum(bot.attacks for bot in bots),
            bots=len(bots),
            attackers=sum(bot.senders for bot in bots),
            user_labels=reader.manifest.rows(USER_LABELS),
            leading_bots=bots[:LEADING_BOTS],
            **dict(zip(totals.columns, totals.fetchall()[0], strict=True)),
        )
