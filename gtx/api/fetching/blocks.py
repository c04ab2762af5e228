"""Fetch whole blocks from a node or the archive. Each source is imported only once it is chosen."""

import logging
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

from gtx.api.fetching.request import FetchedBlocks, FetchPlan, Request
from gtx.api.sources import has_node, open_archive, open_node
from gtx.etl.blockset import LAST_POSSIBLE_BLOCK, BlockSet
from gtx.etl.chains import chain_name
from gtx.etl.errors import InputError, SourceError
from gtx.etl.ranges import parse_blocks
from gtx.etl.sources.block_fetch import Outcome, missing_from
from gtx.etl.sources.periods import Period, Selection, select_blocks
from gtx.etl.sources.trace_store import untraced_blocks
from gtx.etl.store import Store
from gtx.etl.wording import count

if TYPE_CHECKING:
    from gtx.etl.runtime.runner import Runner
    from gtx.etl.sources.archive.archive import Archive
    from gtx.etl.sources.node.client import Node
    from gtx.etl.sources.node.finality import Tip

log = logging.getLogger(__name__)


def from_node(
    request: Request, selection: Selection, traces: bool, scheduler: str | None, outcome: Outcome
) -> FetchedBlocks | FetchPlan:
    from gtx.etl.sources.node.workers import open_workers

    store, size = request.store, _most_blocks(outcome.missing or selection)
    workers = nullcontext() if request.dry_run else open_workers(store, size, request.rate, scheduler)
    with workers as runner, open_node(store, request.rpc, request.chain, request.rate) as (node, tip):
        blocks = on_node(selection, node, tip.finalized)
        if request.dry_run:
            return _plan_blocks(store, node, tip, blocks, traces)
        return _fetch_blocks(store, node, tip, blocks, traces, runner, outcome)


def from_archive(
    request: Request, selection: Selection, url: str | None, traces: bool, scheduler: str | None
) -> FetchedBlocks | FetchPlan:
    """A node, if one is set, says which blocks are meant and supplies those that the archive cannot."""
    from gtx.etl.sources.archive.fetch import fetch_from_archive
    from gtx.etl.sources.archive.traces import trace_from_archive

    store, chain, outcome = request.store, request.chain, Outcome()
    if has_node(request.rpc):
        with open_node(store, request.rpc, chain, request.rate) as (node, tip):
            selection, chain = on_node(selection, node, tip.finalized), tip.chain_id
    with open_archive(store, url, chain) as archive:
        blocks = select_blocks(selection, lambda: archive.newest_block, archive.block_time)
        if request.dry_run:
            return _plan_from_archive(store, archive, blocks, traces)
        _begin(store, blocks, archive.chain_id, archive.host)
        fetch_from_archive(store, archive, blocks, outcome, scheduler)
        failure = trace_from_archive(store, archive, blocks, outcome, scheduler) if traces else None
    if not outcome.missing and not failure:
        return _fetched(blocks, outcome)
    if has_node(request.rpc):
        for reason in outcome.why_missing(archive.host) or [str(failure)]:
            log.info(reason)
        outcome.failures, outcome.stopped_by = {}, None
        return from_node(request, blocks, traces, scheduler, outcome)
    remedy = "A node supplies what the archive lacks, such as the last day's blocks: add --rpc URL."
    error = (
        outcome.error(archive.host, archive.known_end)
        if outcome.missing
        else _untraced_error(store, blocks, failure)
    )
    error.args = (f"{error}\n{remedy}",)
    raise error


def on_node(selection: Selection, node: Node, newest: int) -> BlockSet:
    from gtx.etl.sources.node.finality import block_time

    return select_blocks(selection, lambda: newest, partial(block_time, node))


def _most_blocks(selection: Selection) -> int:
    """How many blocks it can select, before the chain's head is known."""
    if isinstance(selection, Period):
        return LAST_POSSIBLE_BLOCK
    try:
        return len(parse_blocks(selection, head=lambda: LAST_POSSIBLE_BLOCK))
    except InputError:  # it is raised again if it holds for the real head
        return LAST_POSSIBLE_BLOCK


def _begin(store: Store, blocks: BlockSet, chain_id: int, host: str, more: str = "") -> None:
    with store.read() as reader:
        reader.require_files(reader.manifest.parts_with("logs", blocks))
    log.info(f"Blocks {blocks} of {chain_name(chain_id)} ({len(blocks):,} in all), from {host}.{more}")


def _fetch_blocks(
    store: Store,
    node: Node,
    tip: Tip,
    blocks: BlockSet,
    traces: bool,
    runner: Runner | None,
    outcome: Outcome,
) -> FetchedBlocks:
    from gtx.etl.sources.node.fetch import fetch_blocks
    from gtx.etl.sources.node.traces import trace_blocks

    _begin(
        store,
        outcome.missing or blocks,
        tip.chain_id,
        node.host,
        f" The newest final block is {tip.finalized}.",
    )
    fetch_blocks(store, node, blocks, tip, outcome, runner)
    if outcome.missing:
        raise outcome.error(node.host, tip.head)
    untraced = untraced_blocks(store.manifest(), blocks) if traces else BlockSet()
    if untraced and (failure := trace_blocks(store, node, untraced)):
        raise _untraced_error(store, blocks, failure)
    outcome.traced += len(untraced)
    return _fetched(blocks, outcome)


def _untraced_error(store: Store, blocks: BlockSet, cause: object) -> SourceError:
    left = untraced_blocks(store.manifest(), blocks)
    return SourceError(
        f"{cause}\nAll the blocks are stored, but {count(len(left), 'has', 'have')} no traces: {left}. "
        "A rerun asks only for those."
    )


def _fetched(blocks: BlockSet, outcome: Outcome) -> FetchedBlocks:
    return FetchedBlocks(
        blocks=blocks,
        already_stored=len(blocks - outcome.added),
        new_blocks=len(outcome.added),
        new_transactions=outcome.transactions,
        new_logs=outcome.logs,
        new_bytes=outcome.size,
        withdrawn=outcome.withdrawn,
        traced_blocks=outcome.traced,
    )


def _plan_from_archive(store: Store, archive: Archive, blocks: BlockSet, traces: bool) -> FetchPlan:
    from gtx.etl.sources.archive.estimate import estimate

    missing = missing_from(manifest := store.manifest(), blocks)
    untraced = missing | untraced_blocks(manifest, blocks) if traces else BlockSet()
    return FetchPlan(archive.host, blocks, len(missing), "blocks", *estimate(archive, missing, untraced))


def _plan_blocks(store: Store, node: Node, tip: Tip, blocks: BlockSet, traces: bool) -> FetchPlan:
    from gtx.etl.sources.node.download import estimate

    if blocks.last > tip.head:
        raise InputError(f"The newest block that {node.host} has is {tip.head}. Choose earlier --blocks.")
    missing = missing_from(store.manifest(), blocks, every_table=True)
    calls, transactions, size = estimate(node, missing)
    if traces:
        calls += len(missing | untraced_blocks(store.manifest(), blocks))
    return FetchPlan(node.host, blocks, len(missing), "blocks", calls, transactions, size)
