"""Features of named accounts over the span that a model was trained on, fetched if the store lacks them."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass
from typing import NamedTuple, cast

import polars as pl

from gtx.cascade.provenance import Provenance
from gtx.etl.errors import name_some
from gtx.etl.store import Store
from gtx.etl.store.coverage import LOOKED_UP
from gtx.etl.wording import count
from gtx.featurestore.features.compute import Stretch, compute_stretches, recent_stretches
from gtx.featurestore.labels.evidence import latest_callers

log = logging.getLogger(__name__)

_WIDENING = 8
_MOST_SCANNED_BLOCKS = 20_000  # enough for a model of one day


@dataclass(frozen=True)
class Source:
    rpc: str | None = None
    etherscan_url: str | None = None
    rate: float | None = None

    @property
    def is_configured(self) -> bool:
        variables = ("ETHERSCAN_API_KEY", "GTX_ETHERSCAN_URL", "ETH_RPC_URL")
        is_given = self.rpc is not None or self.etherscan_url is not None
        return is_given or any(map(os.environ.get, variables))


class OnlineFeatures(NamedTuple):
    # address, sender, calls. An account answers for itself; for a contract, its callers, busiest first.
    senders: pl.DataFrame
    features: pl.DataFrame  # address, the features, first_block, last_block: the senders that have a history


def online_features(
    store: Store, provenance: Provenance, addresses: list[str], source: Source
) -> OnlineFeatures:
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
    return OnlineFeatures(senders, features)


def _find_stretches(
    store: Store, provenance: Provenance, addresses: list[str], source: Source
) -> dict[str, Stretch]:
    def stored(wanted: list[str]) -> dict[str, Stretch]:
        found = recent_stretches(store, wanted, provenance.span)
        return {each.address: each for each in found if provenance.accepts_span(len(each.blocks))}

    stretches = stored(addresses)
    lacking = [address for address in addresses if address not in stretches]
    can_fetch = source.is_configured and not store.manifest().simulated
    if lacking and can_fetch:
        _fetch_recent(store, lacking, provenance, source)
        stretches |= stored(lacking)
    if unknown := [address for address in lacking if address not in stretches]:
        remedy = "" if source.is_configured else " To fetch histories, set ETHERSCAN_API_KEY or give --rpc."
        active = {stretch.address for stretch in recent_stretches(store, unknown, 1)}
        if absent := [address for address in unknown if address not in active]:
            those = count(len(absent), "account has", "accounts have")
            log.warning(f"Not scored: {those} no history in the store: {name_some(absent, 3)}.{remedy}")
        if active:
            log.warning(
                f"Not scored: the model looks at {count(provenance.span, 'block')}, and the store covers "
                f"under half as many for {name_some(sorted(active), 3)}. Fetch more blocks.{remedy}"
            )
    return stretches


def _fetch_recent(store: Store, addresses: list[str], provenance: Provenance, source: Source) -> None:
    """Look back ever further, since a busy bot's whole history would eat a day's quota."""
    from gtx.api.fetching import FetchPlan, Request
    from gtx.etl.sources.history_fetch import FetchedHistories

    chain, span = store.manifest().chain_id or provenance.chain_id, provenance.span

    def ask(*, dry_run: bool = False) -> FetchedHistories | FetchPlan:
        request = Request(store, f"-{lookback}:", source.rpc, chain, source.rate, dry_run, LOOKED_UP)
        return request.histories(addresses, source.etherscan_url)

    lookback = 2 * span
    while addresses:
        plan = cast(FetchPlan, ask(dry_run=True))
        if plan.estimated_requests > len(addresses) + _MOST_SCANNED_BLOCKS:
            log.warning(
                f"{plan.source} keeps no index of addresses, and blocks {plan.blocks} are too many to scan "
                "unasked. Use Etherscan, or scan some with `gtx fetch --addresses LIST --blocks RANGES`."
            )
            return
        fetched = ask().blocks
        if fetched.first == 0:
            return
        last_active = {each.address: each.blocks.last for each in recent_stretches(store, addresses, 1)}
        addresses = [each for each in addresses if last_active.get(each, 0) - span + 1 < fetched.first]
        lookback *= _WIDENING
