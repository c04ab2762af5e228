"""Features of named accounts over a model's span, from histories brought up to date if a source is set."""

import logging
from typing import NamedTuple, cast

import polars as pl

from gtx.api.saving import unless_read_only
from gtx.api.sources import Sources
from gtx.cascade.provenance import Provenance
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import SourceError, name_some
from gtx.etl.store import Store
from gtx.etl.store.coverage import LOOKED_UP
from gtx.etl.wording import count
from gtx.featurestore.checks.accounts import latest_callers
from gtx.featurestore.features.compute import Stretch, compute_stretches, latest_stretches
from gtx.featurestore.forks import fork_sides

log = logging.getLogger(__name__)

_WIDENING = 8
_MOST_SCANNED_BLOCKS = 20_000  # enough for a model of one day


class OnlineFeatures(NamedTuple):
    # address, sender, calls. An account answers for itself; for a contract, its callers, busiest first.
    senders: pl.DataFrame
    features: pl.DataFrame  # address, the features, first_block, last_block: the senders that have a history


def online_features(
    store: Store, provenance: Provenance, addresses: list[str], source: Sources | None
) -> OnlineFeatures:
    """With no `source` at all, it uses what is stored and says nothing of what is not."""
    stretches = _find_stretches(store, provenance, addresses, source)
    senders = pl.DataFrame({"address": addresses, "sender": addresses, "calls": 1}).cast({"calls": pl.Int64})
    # A model of senders has never seen a contract's history, in which every transaction is received.
    if provenance.population == "senders" and stretches:
        callers = latest_callers(store, list(stretches.values())).rename({"caller": "sender"})
        senders = pl.concat([senders.join(callers, on="address", how="anti"), callers])
        if further := sorted(set(callers["sender"]) - set(addresses)):
            stretches |= _find_stretches(store, provenance, further, source)
    chosen = [stretches[sender] for sender in senders["sender"].unique().sort() if sender in stretches]
    features = compute_stretches(store, provenance.definition, chosen).with_columns(
        first_block=pl.Series([stretch.blocks.first for stretch in chosen], dtype=pl.Int64),
        last_block=pl.Series([stretch.blocks.last for stretch in chosen], dtype=pl.Int64),
    )
    if source and provenance.fork_sides:
        seen = BlockSet(bounds for stretch in chosen for bounds in stretch.blocks.ranges)
        provenance.warn_of_forks(fork_sides(store, seen))
    return OnlineFeatures(senders, features)


def _find_stretches(
    store: Store, provenance: Provenance, addresses: list[str], source: Sources | None
) -> dict[str, Stretch]:
    def stored(wanted: list[str]) -> dict[str, Stretch]:
        found = latest_stretches(store, wanted, provenance.span)
        return {each.address: each for each in found if provenance.accepts_span(len(each.blocks))}

    stretches = stored(addresses)
    if source is None:
        return stretches
    lacking = [address for address in addresses if address not in stretches]
    if source.is_set and not store.manifest().simulated:
        _fetch_latest(store, lacking, provenance, source, earliest=0)
        if stretches:
            earliest = min(each.blocks.first for each in stretches.values())
            try:
                with unless_read_only(
                    store, "newer transactions, and accounts are judged by the stored ones"
                ):
                    _fetch_latest(store, list(stretches), provenance, source, earliest)
            except SourceError as error:
                log.warning(f"Accounts are judged by their stored histories, which may be behind. {error}")
        stretches = stored(addresses)
    if unknown := [address for address in addresses if address not in stretches]:
        remedy = "" if source.is_set else " To fetch histories, set ETHERSCAN_API_KEY or give --rpc."
        active = {stretch.address for stretch in latest_stretches(store, unknown, 1)}
        if absent := [address for address in unknown if address not in active]:
            those = count(len(absent), "account has", "accounts have")
            log.warning(f"Not scored: {those} no history in the store: {name_some(absent, 3)}.{remedy}")
        if active:
            log.warning(
                f"Not scored: the model looks at {count(provenance.span, 'block')}, and the store covers "
                f"under half as many for {name_some(sorted(active), 3)}. Fetch more blocks.{remedy}"
            )
    return stretches


def _fetch_latest(
    store: Store, addresses: list[str], provenance: Provenance, source: Sources, earliest: int
) -> None:
    """Look back ever further, up to `earliest`: a busy bot's whole history would eat a day's quota."""
    from gtx.api.fetching.histories import fetch_addresses
    from gtx.api.fetching.request import FetchPlan, Request
    from gtx.etl.sources.history_fetch import FetchedHistories

    chain, span = store.manifest().chain_id or provenance.chain_id, provenance.span

    def ask(blocks: str, *, dry_run: bool = False) -> FetchedHistories | FetchPlan:
        request = Request(store, blocks, source.rpc, chain, source.rate, dry_run, LOOKED_UP)
        return fetch_addresses(request, addresses, source.etherscan_url)

    lookback = 2 * span
    while addresses:
        plan = cast(FetchPlan, ask(blocks := f"-{lookback}:", dry_run=True))
        if plan.blocks.last < earliest:
            return
        if plan.blocks.first < earliest:
            plan = cast(FetchPlan, ask(blocks := f"{earliest}:", dry_run=True))
        if plan.estimated_requests > len(addresses) + _MOST_SCANNED_BLOCKS:
            log.warning(
                f"{plan.source} keeps no index of addresses, and blocks {plan.blocks} are too many to scan "
                "unasked. Use Etherscan, or scan some with `gtx fetch --addresses LIST --blocks RANGES`."
            )
            return
        fetched = ask(blocks).blocks
        if fetched.first <= earliest:
            return
        last_active = {each.address: each.blocks.last for each in latest_stretches(store, addresses, 1)}
        addresses = [each for each in addresses if last_active.get(each, 0) - span + 1 < fetched.first]
        lookback *= _WIDENING
