"""Point-in-time training sets: each row sees nothing after its own moment."""

import logging
from collections.abc import Callable

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import InputError, name_some
from gtx.etl.sources.files.tables.addresses import ADDRESS_SPELLINGS, address_column
from gtx.etl.sources.files.tables.table import LINE, FileLike, Table, read_table
from gtx.etl.store import Store
from gtx.etl.store.coverage import Coverage
from gtx.etl.wording import count

from .clock import Clock, Lookback, Moment, parse_moment
from .compute import Stretch, compute_stretches
from .definitions import FeatureDefinition

log = logging.getLogger(__name__)

_SPELLINGS = ADDRESS_SPELLINGS | {"as_of": ("asof", "event_timestamp", "timestamp", "time", "date")}
_BLOCK_COLUMNS = ("as_of_block", "block_number", "block")
# A spreadsheet that has lost a column's format saves the dates of 2015 to 2050 as these numbers.
_SERIAL_DATES = range(42_000, 55_000)


def training_set(
    store: Store, source: FileLike | pl.DataFrame, definition: FeatureDefinition, lookback: Lookback | None
) -> pl.DataFrame:
    """The source's rows, in order and with all their columns, and then `as_of_block` and the features."""
    table = read_table(source, _SPELLINGS)
    if not table.rows.height:
        raise InputError(f"{table.source} has no rows under its header. Add lines of address,as_of.")
    if taken := [name for name in table.columns if name in definition.names]:
        raise InputError(f"{table.source} already has the features {name_some(taken)}. Remove those columns.")
    addresses = address_column(table)
    column = next((name for name in ("as_of", *_BLOCK_COLUMNS) if name in table.columns), "as_of")
    moments, typed = _moments(table, column)
    with store.read() as reader:
        clock, coverage = Clock(reader), Coverage(reader)
        asked_by = {text: clock.stretch(moment, lookback) for text, moment in moments.items()}
        final = BlockSet.between(0, reader.manifest.finalized)
        covered = {
            address: BlockSet() if coverage.is_cut_off(address) else coverage.blocks_of(address) & final
            for address in addresses.unique()
        }
    asked = [Stretch(address, asked_by[text]) for address, text in zip(addresses, typed, strict=True)]
    _refuse_uncovered(table, column, asked, covered)
    seen = [Stretch(address, blocks & covered[address]) for address, blocks in asked]
    _report_gaps(table, asked, seen, from_first_covered=lookback is None)
    as_of_block = pl.Series("as_of_block", [stretch.blocks.last for stretch in asked])
    given = table.rows.drop(LINE).with_columns(addresses, as_of_block)
    return given.hstack(compute_stretches(store, definition, seen).drop("address"))


def _moments(table: Table, column: str) -> tuple[dict[str, Moment], pl.Series]:
    """Each different `as_of`, and the column as text."""
    table.refuse(table.text(column).is_null(), column, "is no as_of. Give a block number or a date")
    typed = table.rows.select(table.text(column)).to_series()
    moments = {}
    for text in typed.unique(maintain_order=True):
        try:
            moments[text] = parse_moment(text)
        except InputError as error:
            line = table.rows.filter(typed == text)[LINE][0]
            raise InputError(f"{table.source}, {table.unit} {line}: {error}") from None
    if column == "as_of" and all(text.isdecimal() and int(text) in _SERIAL_DATES for text in moments):
        table.refuse(
            pl.lit(True),
            column,
            "could be a block, or a date as a spreadsheet counts it. Format the column as dates, or name it "
            "block_number",
        )
    return moments, typed


def _refuse_uncovered(table: Table, as_of: str, asked: list[Stretch], covered: dict[str, BlockSet]) -> None:
    def refuse(is_bad: Callable[[BlockSet, BlockSet], bool], column: str, problem: str) -> None:
        flags = pl.Series([is_bad(blocks, covered[address]) for address, blocks in asked])
        table.refuse(pl.lit(flags), column, problem)

    refuse(
        lambda _, held: not held,
        "address",
        "has no whole, finalized history in the store. Run `gtx fetch --addresses` with this file first",
    )
    refuse(
        lambda blocks, held: bool(blocks) and blocks.last > held.last,
        as_of,
        "lies after the last finalized block that the store covers for the account. Give an earlier block or "
        "date (a bare number is a block), or run `gtx fetch` for the later blocks",
    )
    refuse(
        lambda blocks, held: not blocks & held,
        as_of,
        "chooses no block that the store covers for the account. Run `gtx fetch` for those blocks",
    )


def _report_gaps(
    table: Table, asked: list[Stretch], seen: list[Stretch], *, from_first_covered: bool
) -> None:
    gaps = {}
    for line, wanted, got in zip(table.rows[LINE], asked, seen, strict=True):
        expected = (
            BlockSet.between(got.blocks.first, wanted.blocks.last) if from_first_covered else wanted.blocks
        )
        if missing := expected - got.blocks:
            gaps[line] = missing
    if gaps:
        missing = BlockSet(bounds for blocks in set(gaps.values()) for bounds in blocks.ranges)
        log.warning(
            f"Gaps: {count(len(gaps), 'row reaches', 'rows reach')} into blocks that are not covered "
            f"({missing}), and the features say nothing of those: {table.unit}s {name_some(list(gaps))}. "
            "Fetch the blocks, or shorten --lookback."
        )
