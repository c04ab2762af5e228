"""Choose the accounts of a snapshot, and the blocks that all of them are seen over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, StoreError, name_some
from gtx.etl.store import StoreReader
from gtx.etl.store.coverage import LOOKED_UP, Coverage
from gtx.etl.wording import count

from ..snapshots.records import Population
from .clock import Clock, Lookback, Moment
from .definitions import digest_of
from .engine import Stretch


@dataclass(frozen=True)
class Cohort:
    """Accounts, and the blocks that all of them are seen over."""

    population: Population
    addresses: Sequence[str] | None  # None stands for the senders in `blocks`
    blocks: BlockSet
    as_of_block: int = -1
    gaps: BlockSet = field(default_factory=BlockSet)  # within the time asked for, and not covered
    cut_off: Sequence[str] = ()  # left out, because a fetch of their history did not finish
    narrowed_by: Sequence[str] = ()  # covered for fewer blocks than other accounts are
    skips_histories: bool = False  # the store has some, and its whole blocks come first

    @property
    def digest(self) -> str:
        return "senders" if self.addresses is None else digest_of(*sorted(self.addresses))

    def stretches(self) -> list[Stretch]:
        """The listed accounts, in order."""
        return [Stretch(address, self.blocks) for address in sorted(set(self.addresses or ()))]


def covered_cohort(reader: StoreReader, addresses: Sequence[str] | None = None) -> Cohort:
    """The accounts and all the blocks that they share, finalized or not. Either may be empty."""
    coverage = Coverage(reader)
    if addresses is None and coverage.blocks:
        tags = {part.tag for part in reader.manifest.parts_with("coverage")}
        return Cohort("senders", None, coverage.blocks, skips_histories=bool(tags - {LOOKED_UP}))
    listed = coverage.requested if addresses is None else addresses
    blocks_of = {
        address: coverage.blocks_of(address) for address in listed if not coverage.is_cut_off(address)
    }
    if unknown := [address for address, blocks in blocks_of.items() if not blocks]:
        raise StoreError(
            f"The store has no history of {count(len(unknown), 'address', 'addresses')}: "
            f"{name_some(unknown, 3)}. Run `gtx fetch --addresses` with them first."
        )
    distinct = set(blocks_of.values())
    widest = max(map(len, distinct), default=0)
    return Cohort(
        "histories" if addresses is None else "addresses",
        list(blocks_of),
        reduce(and_, distinct) if distinct else BlockSet(),
        cut_off=[address for address in listed if address not in blocks_of],
        narrowed_by=[address for address, blocks in blocks_of.items() if len(blocks) < widest],
    )


def snapshot_cohort(
    reader: StoreReader,
    addresses: Sequence[str] | None = None,
    as_of: Moment | None = None,
    lookback: Lookback | None = None,
) -> Cohort:
    """The finalized part of the covered cohort, up to `as_of` and back to `lookback` before it."""
    cohort = covered_cohort(reader, addresses)
    _check_not_empty(reader, cohort)
    final = cohort.blocks & BlockSet.between(0, reader.manifest.finalized)
    if not final:
        raise StoreError(
            f"None of the blocks {cohort.blocks} is finalized yet, and a snapshot holds only those that are. "
            "Run `gtx fetch` again in a quarter of an hour, or query the live view `paper_features`."
        )
    asked = Clock(reader).stretch(final.last if as_of is None else as_of, lookback)
    if asked and asked.last > final.last:
        raise InputError(
            f"--as-of {as_of} lies after block {final.last}, the last finalized one that the store covers "
            "for these accounts. Give an earlier one, or run `gtx fetch` for the later blocks."
        )
    if not (blocks := asked & final):
        raise InputError(
            f"The store covers none of the blocks that --as-of and --lookback choose, only {final}. "
            + (
                _narrowing_notice(cohort)
                if cohort.narrowed_by
                else "Choose among those, or run `gtx fetch` for others."
            )
        )
    expected = asked if lookback else BlockSet.between(blocks.first, asked.last)
    return replace(cohort, blocks=blocks, as_of_block=asked.last, gaps=expected - blocks)


def cut_off_notice(cut_off: Sequence[str]) -> str:
    return (
        f"{count(len(cut_off), 'history is', 'histories are')} cut off: {name_some(cut_off, 3)}. "
        "Run the same `gtx fetch --addresses` again to finish, or bound it with --blocks."
    )


def notices(cohort: Cohort) -> list[str]:
    """What a user should know about the accounts and blocks that were left out."""
    said = [f"Left out: {cut_off_notice(cohort.cut_off)}"] if cohort.cut_off else []
    if cohort.narrowed_by:
        said.append(_narrowing_notice(cohort))
    if cohort.skips_histories:
        said.append(
            "The store has whole blocks, so the accounts are their senders. For the accounts whose histories "
            "it has, add --addresses FILE_OR_LIST."
        )
    if gaps := cohort.gaps:
        fetch = "gtx fetch" if cohort.addresses is None else "gtx fetch --addresses FILE_OR_LIST"
        ranges = gaps.as_option() if len(gaps.ranges) <= 3 else f"{gaps.first}:{gaps.last + 1}"
        said.append(
            f"Gaps: {count(len(gaps), 'block is', 'blocks are')} not covered ({gaps}), so the features say "
            f"nothing of them. Choose a covered stretch with --as-of and --lookback, or fill them: "
            f"{fetch} --blocks {ranges}"
        )
    return said


def _narrowing_notice(cohort: Cohort) -> str:
    return (
        f"All accounts are seen over fewer blocks because of {name_some(cohort.narrowed_by, 3)}. "
        "Fetch those histories again, whole, or leave them out with --addresses."
    )


def _check_not_empty(reader: StoreReader, cohort: Cohort) -> None:
    if cohort.blocks:
        return
    if cohort.addresses:
        raise StoreError(
            "The addresses were fetched over blocks that they do not all share. Fetch them again in one "
            "`gtx fetch --addresses`, or choose some of them with --addresses."
        )
    if cohort.cut_off:
        raise StoreError(f"No account can have features: {cut_off_notice(cohort.cut_off)}")
    raise StoreError(
        f"{reader.store.root} holds no transactions. "
        "Run `gtx fetch --addresses FILE` or `gtx fetch --blocks RANGES` first."
    )
