"""The labelled accounts that `train` and `evaluate` learn from."""

import logging
from dataclasses import dataclass

import msgspec
import polars as pl

from gtx.api.cascade.provenance import describe_snapshot
from gtx.cascade.accounts import Accounts, TooFewBotsError
from gtx.cascade.limits import FEWEST_BOTS
from gtx.cascade.model import has_history
from gtx.cascade.provenance import Provenance
from gtx.etl.errors import InputError, name_some
from gtx.etl.sources.files.tables.labels import read_labels
from gtx.etl.sources.files.tables.table import FileLike
from gtx.etl.store import Store
from gtx.etl.wording import count
from gtx.featurestore.forks import fork_sides
from gtx.featurestore.snapshots.records import find_snapshot

log = logging.getLogger(__name__)

TableLike = FileLike | pl.DataFrame

_BLOCKS_IN_A_DAY = 7200
_LARGEST_SEED = 2**30


class NoLabelsError(InputError):
    """None were given, and the store has none."""


@dataclass(frozen=True)
class Labelled:
    table: pl.DataFrame  # address, label, bot_id, is_other_bot and the features, sorted by address
    features: list[str]
    provenance: Provenance | None
    are_derived: bool
    simulated: bool
    without_history: pl.DataFrame  # address, label: labelled by the user, and left out

    def unseen(self) -> pl.DataFrame:
        """Those left out, as rows of `Model.accounts`, so that their labels still count in a verdict."""
        return self.without_history.select("address", known_label="label", used_in_training=False)

    def accounts(self) -> Accounts:
        """Refuses labels that are too few to learn from."""
        accounts = Accounts.from_table(self.table, self.features, self.are_derived)
        try:
            accounts.require_trainable()
        except TooFewBotsError as error:
            if not (self.are_derived and self.provenance):
                raise
            # New bots turn up ever more slowly: their number grows about as the root of the blocks.
            growth = (FEWEST_BOTS / error.bots) ** 2 if error.bots else 10
            blocks = max(_BLOCKS_IN_A_DAY, round(int(self.provenance.span * growth), -2))
            raise TooFewBotsError(
                error.bots,
                error.attackers,
                f"These labels come from {count(self.provenance.span, 'block')}; about {blocks:,} should do. "
                f"Run `gtx fetch --blocks -{blocks}:`, then `gtx label` and `gtx features build`.",
            ) from None
        return accounts


def load_labelled(
    store: Store, labels: TableLike | None, snapshot: str | None, features: TableLike | None
) -> Labelled:
    given = None if labels is None else read_labels(labels)
    if features is None:
        found = find_snapshot(store, snapshot)
        if snapshot is None and found.data_version != store.manifest().data_version:
            log.warning(
                f"The store has changed since {found.name} was built. `gtx features build` catches up."
            )
        rows, blocks, provenance = found.read(), found.blocks, describe_snapshot(store, found)
        provenance = msgspec.structs.replace(provenance, fork_sides=fork_sides(store, blocks))
    else:
        rows, labels_in_table = read_own_features(features, snapshot)
        given, blocks, provenance = labels_in_table if given is None else given, None, None
    if given is None:
        from gtx.featurestore.labels.accounts import labels_as_of

        known = labels_as_of(store, blocks)
        if known.is_empty():
            raise NoLabelsError(
                "There are no labels. Give --labels FILE with address,label, or fetch whole blocks and run "
                "`gtx label`."
            )
    else:
        known = given.with_columns(source=pl.lit("user"))

    # A normal account is a bot if the chain shows its strategy, or if the user gave it a bot_id.
    is_bot = pl.any_horizontal(pl.col("^(bot_id|strategy)$").is_not_null())
    known = known.select("address", "label", "bot_id", "source", is_other_bot=is_bot & (pl.col("label") == 0))
    table = known.join(rows.filter(has_history(rows)), on="address").sort("address")
    left_out = known.filter(source="user").join(table, on="address", how="anti").sort("address")
    if table.is_empty():
        raise InputError(
            f"None of the {count(known.height, 'labelled account')} has a history in these features. "
            "With the labels' file, run `gtx fetch --addresses FILE`, then "
            "`gtx features build --addresses FILE`."
        )
    if left_out.height:
        those = count(len(left_out), "labelled account has", "labelled accounts have")
        named = name_some(left_out["address"].to_list())
        which = f" of {provenance.snapshot}" if provenance else ""
        log.warning(f"Left out{which}: {those} no history in these features: {named}.")
    are_derived = bool((table["source"] != "user").any())
    simulated = provenance.simulated if provenance else given is None and store.manifest().simulated
    return Labelled(table, rows.drop("address").columns, provenance, are_derived, simulated, left_out)


def read_own_features(features: TableLike, snapshot: str | None) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    from gtx.etl.sources.files.tables.feature_table import read_feature_table

    if snapshot is not None:
        raise InputError("--features takes the place of a snapshot. Leave it out, or --snapshot.")
    return read_feature_table(features)


def check_seed(seed: int) -> None:
    if not 0 <= seed <= _LARGEST_SEED:
        raise InputError(f"--seed takes a whole number from 0 to {_LARGEST_SEED:,}, not {seed}.")
