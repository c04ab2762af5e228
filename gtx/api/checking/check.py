"""`gtx check`: use what is stored, fetch what is lacking, and judge."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gtx.api.checking import search
from gtx.api.checking.subjects import Subject, SubjectsLike, parse_subjects
from gtx.api.checking.verdicts import COLUMNS, Answer, Judge, place_transactions
from gtx.api.lookups import open_lookups
from gtx.api.saving import unless_read_only
from gtx.api.sources import has_node
from gtx.etl.blockset import BlockSet
from gtx.etl.durations import LengthLike
from gtx.etl.errors import InputError
from gtx.etl.ranges import BlocksLike
from gtx.etl.sources.periods import TimeLike
from gtx.etl.store import Store, StoreLike
from gtx.featurestore.features.index import update_index
from gtx.featurestore.labels.labelling import label_blocks

if TYPE_CHECKING:
    import polars as pl

DEFAULT_MAX_BLOCKS = 25
_NO_SOURCE = "To see more, set ETHERSCAN_API_KEY, or add a span such as --last 1d."
_NO_NODE = "To look it up, give --rpc URL or set ETH_RPC_URL."


def check(
    subjects: SubjectsLike,
    *,
    max_blocks: int | None = None,
    blocks: BlocksLike | None = None,
    last: LengthLike | None = None,
    from_: TimeLike | None = None,
    to: TimeLike | None = None,
    rpc: str | None = None,
    etherscan_url: str | None = None,
    archive_url: str | None = None,
    rate: float | None = None,
    offline: bool = False,
    store: StoreLike = None,
) -> pl.DataFrame:
    """A row for each address, ENS name, transaction hash or row of a file, in order.

    A subject that cannot be checked is `unknown`, and its `reason` says why. With `offline`, nothing is
    fetched and nothing is written.
    """
    if offline:
        return as_frame(judge(Store(store), parse_subjects(subjects), BlockSet()))
    span = {"blocks": blocks, "last": last, "from_": from_, "to": to}
    return as_frame(investigate(subjects, max_blocks, span, rpc, etherscan_url, archive_url, rate, store))


def investigate(
    given: SubjectsLike,
    max_blocks: int | None,
    span_options: dict[str, Any],
    rpc: str | None,
    etherscan_url: str | None,
    archive_url: str | None,
    rate: float | None,
    location: StoreLike,
) -> list[Answer]:
    """What `check` finds, with the attacks behind each row."""
    if max_blocks is not None and max_blocks < 0:
        raise InputError(f"--max-blocks {max_blocks} is negative. Give 0 or more.")
    store, listed = Store(location), parse_subjects(given)
    subjects = list({subject.text: subject for subject in listed}.values())
    with unless_read_only(store, "what this check finds"):
        label_blocks(store)
    update_index(store)
    has_etherscan = etherscan_url is not None or any(
        map(os.environ.get, ("ETHERSCAN_API_KEY", "GTX_ETHERSCAN_URL"))
    )
    has_source = has_etherscan or has_node(rpc) or archive_url is not None
    with open_lookups(store, rpc, archive_url, rate) as chain:
        span = chain.span(**span_options)
        if (has_source or span) and not store.manifest().simulated:
            search.resolve_names(chain, subjects)
            place_transactions(store, subjects)
            transactions = [subject for subject in subjects if subject.transaction_hash]
            if has_node(rpc) or not span:
                search.find_transactions(store, chain, transactions)
            accounts = search.unproven(store, [subject for subject in subjects if subject.address])
            if accounts and (has_etherscan or has_node(rpc)):
                from gtx.api.fetching.histories import look_up_histories

                # Etherscan wins where both are set, since few nodes can list an address's transactions.
                look_up = partial(
                    look_up_histories,
                    store,
                    rpc=None if has_etherscan else rpc,
                    etherscan_url=etherscan_url,
                    rate=rate,
                )
                search.fetch_histories(look_up, accounts, has_etherscan)
            search.search_blocks(
                store, chain, accounts, DEFAULT_MAX_BLOCKS if max_blocks is None else max_blocks, span
            )
            if span:
                unplaced = [subject for subject in transactions if subject.block_number is None]
                search.fetch_span(
                    store, chain, [*search.unproven(store, accounts), *unplaced], span, max_blocks
                )
    if not has_source and not span:
        for subject in subjects:
            subject.notes += [] if subject.has_failed else [_NO_SOURCE if subject.address else _NO_NODE]
    return judge(store, listed, span)


def judge(store: Store, subjects: Sequence[Subject], span: BlockSet) -> list[Answer]:
    return list(map(Judge(store, subjects, span).answer, subjects))


def as_frame(answers: Sequence[Answer]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame([answer.row() for answer in answers], COLUMNS, orient="row")
