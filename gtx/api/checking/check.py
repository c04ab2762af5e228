"""`gtx check`: use what is stored, fetch what is lacking, and judge."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gtx.api.checking import search
from gtx.api.checking.subjects import Subject, SubjectsLike, parse_subjects
from gtx.api.checking.verdicts import COLUMNS, Answer, Judge, place_transactions
from gtx.api.lookups import Lookups, open_lookups
from gtx.api.saving import unless_read_only
from gtx.api.sources import Sources, has_node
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
    sources = Sources(rpc, etherscan_url, archive_url, rate)
    span = {"blocks": blocks, "last": last, "from_": from_, "to": to}
    return as_frame(investigate(Store(store), subjects, sources, span, max_blocks))


def investigate(
    store: Store, given: SubjectsLike, sources: Sources, span_options: dict[str, Any], max_blocks: int | None
) -> list[Answer]:
    """What `check` finds, with the attacks behind each row."""
    if max_blocks is not None and max_blocks < 0:
        raise InputError(f"--max-blocks {max_blocks} is negative. Give 0 or more.")
    listed = parse_subjects(given)
    subjects = list({subject.text: subject for subject in listed}.values())
    with unless_read_only(store, "what this check finds"):
        label_blocks(store)
    if not all(subject.transaction_hash for subject in subjects):  # the index is by address
        update_index(store)
    with open_lookups(store, sources.rpc, sources.archive_url, sources.rate) as chain:
        span = chain.span(**span_options)
        if not sources.is_set and not span:
            for subject in subjects:
                if not subject.has_failed:
                    subject.notes.append(_NO_SOURCE if subject.address else _NO_NODE)
        elif not store.manifest().simulated:
            _fetch_evidence(store, chain, sources, subjects, span, max_blocks)
    return judge(store, listed, span)


def _fetch_evidence(
    store: Store,
    chain: Lookups,
    sources: Sources,
    subjects: list[Subject],
    span: BlockSet,
    max_blocks: int | None,
) -> None:
    transactions = [subject for subject in subjects if subject.transaction_hash]
    place_transactions(store, transactions)
    if has_node(sources.rpc) or not span:  # with no node, a hash may still turn up in the span
        search.find_transactions(store, chain, transactions)

    search.resolve_names(chain, subjects)
    accounts = search.unproven(store, [subject for subject in subjects if subject.address])
    search.fetch_histories(store, sources, accounts)
    unproven = search.search_blocks(
        store, chain, accounts, DEFAULT_MAX_BLOCKS if max_blocks is None else max_blocks, span
    )
    if span:
        unplaced = [subject for subject in transactions if subject.block_number is None]
        search.fetch_span(store, chain, [*unproven, *unplaced], span, max_blocks)


def judge(store: Store, subjects: Sequence[Subject], span: BlockSet) -> list[Answer]:
    return list(map(Judge(store, subjects, span).answer, subjects))


def as_frame(answers: Sequence[Answer]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame([answer.row() for answer in answers], COLUMNS, orient="row")
