"""Choose the accounts of a snapshot, and the blocks that all of them are seen over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, StoreError, name_some
from gtx.etl.store import StoreReader
from gtx.etl.store.coverage import LOOKED_UP, Coverage
from gtx.etl.wording import count

from .clock import Clock
from .definitions import Population, digest_of
from .engine import Stretch
from .moments import Lookback, Moment

# Histories that were fetched on different days end at different blocks, and still belong together.
_LEAST_SHARE_OF_BLOCKS = 0.95


@dataclass(frozen=True)
class Cohort:
    """Accounts, and the blocks that all of them are seen over."""

    population: Population
    addresses: Sequence[str] | None  # None stands for the senders in `blocks`
    blocks: BlockSet
    as_of_block: int = -1
    gaps: BlockSet = field(default_factory=BlockSet)  # within the time asked for, and not covered
    cut_off: Sequence[str] = ()  # left out, because a fetch of their history did not finish
    too_short: Sequence[str] = ()  # left out, because their history lacks many of the others' blocks
    own_blocks: Mapping[str, BlockSet] = field(default_factory=dict)  # see `Clock.stretch_of`

    @property
    def digest(self) -> str:
        """Equal for the same accounts, cut in the same way."""
        if self.addresses is None:
            return "senders"
        return digest_of(*sorted(self.addresses), *sorted(self.own_blocks.items()))

    def stretches(self) -> list[Stretch]:
        """The listed accounts, in order."""
        return [
            Stretch(each, self.own_blocks.get(each, self.blocks)) for each in sorted(self.addresses or ())
        ]


def covered_cohort(reader: StoreReader) -> Cohort:
    """The default accounts and all the blocks that they share, finalized or not. Either may be empty."""
    return _choose(Coverage(reader).without_lookups, None, BlockSet.between())


def snapshot_cohort(
    reader: StoreReader, addresses: Sequence[str] | None, as_of: Moment | None, lookback: Lookback | None
) -> Cohort:
    """The listed or default accounts, over finalized blocks up to `as_of` and back to `lookback` before."""
    coverage = Coverage(reader).without_lookups if addresses is None else Coverage(reader)
    covered = _choose(coverage, addresses, BlockSet.between())
    final = _finalized_blocks(reader, covered)
    moment = final.last if as_of is None else as_of
    clock = Clock(reader, [*(covered.addresses or ()), *covered.too_short])
    asked = clock.stretch(moment, lookback)
    if asked and asked.last > final.last:
        raise InputError(
            f"--as-of {as_of} lies after block {final.last}, the last finalized one that the store covers "
            "for these accounts. Give an earlier one, or run `gtx fetch` for the later blocks."
        )
    cohort = _choose(coverage, addresses, asked)  # a short history may still have all of these blocks
    if not cohort.blocks:
        raise InputError(
            f"The store covers none of the blocks that --as-of and --lookback choose, only {final}. "
            "Choose among those, or run `gtx fetch` for others."
        )
    own = {each: clock.stretch_of(each, moment, lookback) for each in cohort.addresses or ()}
    own = {each: blocks & coverage.blocks_of(each) for each, blocks in own.items() if blocks != asked}
    expected = asked if lookback else BlockSet.between(cohort.blocks.first, asked.last)
    return replace(cohort, as_of_block=asked.last, gaps=expected - cohort.blocks, own_blocks=own)


def notices(reader: StoreReader, cohort: Cohort) -> Iterator[str]:
    """What a user should know about the accounts and blocks that were left out."""
    if cohort.cut_off:
        yield f"Left out: {_cut_off_notice(cohort.cut_off)}"
    if short := cohort.too_short:
        yield (
            f"Left out: {count(len(short), 'history lacks', 'histories lack')} many of blocks "
            f"{cohort.blocks}, over which the others are seen: {name_some(short, 3)}. Fetch what is missing "
            "with `gtx fetch --addresses`, or choose blocks that all cover with --as-of and --lookback."
        )
    if cohort.addresses is None and any(p.tag != LOOKED_UP for p in reader.manifest.parts_with("coverage")):
        yield (
            "The store has whole blocks, so the accounts are their senders. For the accounts whose histories "
            "it has, add --addresses FILE_OR_LIST."
        )
    if gaps := cohort.gaps:
        fetch = "gtx fetch" if cohort.addresses is None else "gtx fetch --addresses FILE_OR_LIST"
        ranges = gaps.as_option() if len(gaps.ranges) <= 3 else f"{gaps.first}:{gaps.last + 1}"
        is_worth_filling = len(gaps) <= 10 * len(cohort.blocks)
        yield (
            f"Gaps: {count(len(gaps), 'block is', 'blocks are')} not covered ({gaps}), so the features say "
            "nothing of them. Choose a covered stretch with --as-of and --lookback"
            + (f", or fill them: {fetch} --blocks {ranges}" if is_worth_filling else ".")
        )


def _choose(coverage: Coverage, addresses: Sequence[str] | None, asked: BlockSet) -> Cohort:
    """Of the blocks asked for, those that a typical account covers, and the accounts that cover them too."""
    if addresses is None and coverage.blocks:
        return Cohort("senders", None, coverage.blocks & asked)
    listed = list(coverage.histories) if addresses is None else addresses
    blocks_of = {each: coverage.blocks_of(each) for each in listed if not coverage.is_cut_off(each)}
    if unknown := [address for address, blocks in blocks_of.items() if not blocks]:
        raise StoreError(
            f"The store has no history of {count(len(unknown), 'address', 'addresses')}: "
            f"{name_some(unknown, 3)}. Run `gtx fetch --addresses` with them first."
        )
    seen = {blocks: blocks & asked for blocks in set(blocks_of.values())}
    by_length = sorted((seen[blocks] for blocks in blocks_of.values()), key=lambda b: (len(b), b.ranges))
    typical = by_length[len(by_length) // 2] if by_length else BlockSet()
    enough = {each for each in seen if len(each & typical) >= _LEAST_SHARE_OF_BLOCKS * len(typical)}
    return Cohort(
        "histories" if addresses is None else "addresses",
        [address for address, blocks in blocks_of.items() if blocks in enough],
        reduce(and_, enough, typical),
        cut_off=[address for address in listed if address not in blocks_of],
        too_short=[address for address, blocks in blocks_of.items() if blocks not in enough],
    )


def _finalized_blocks(reader: StoreReader, cohort: Cohort) -> BlockSet:
    if final := cohort.blocks & BlockSet.between(0, reader.manifest.finalized):
        return final
    if cohort.blocks:
        raise StoreError(
            f"None of the blocks {cohort.blocks} is finalized yet, and a snapshot holds only those that are. "
            "Run `gtx fetch` again in a quarter of an hour, or query the live view `paper_features`."
        )
    if cohort.cut_off:
        raise StoreError(f"No account can have features: {_cut_off_notice(cohort.cut_off)}")
    raise StoreError(
        f"{reader.store.root} holds no transactions that were fetched or imported. "
        "Run `gtx fetch --addresses FILE` or `gtx fetch --blocks RANGES` first."
    )


def _cut_off_notice(cut_off: Sequence[str]) -> str:
    return (
        f"{count(len(cut_off), 'history is', 'histories are')} cut off: {name_some(cut_off, 3)}. "
        "Run the same `gtx fetch --addresses` again to finish, or bound it with --blocks."
    )
