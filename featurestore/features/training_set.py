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

from .clock import Clock
from .compute import Stretch, compute_stretches
from .definitions import FeatureDefinition
from .moments import Lookback, Moment, digits_as_time, parse_moment

log = logging.getLogger(__name__)

_BLOCK_COLUMNS = ("as_of_block", "block_number", "block")
_TIME_COLUMNS = ("event_timestamp", "timestamp", "block_time", "datetime", "time", "date")
# A spreadsheet that has lost a column's format saves the dates of 2015 to 2050 as these numbers.
_SERIAL_DATES = range(42_000, 55_000)


def training_set(
    store: Store,
    source: FileLike | pl.DataFrame,
    definition: FeatureDefinition,
    lookback: Lookback | None,
    memory_limit: int | None,
) -> pl.DataFrame:
    """The source's rows, in order and with all their columns, and then `as_of_block` and the features."""
    table = read_table(source, ADDRESS_SPELLINGS | {"as_of": ("asof", "as_of_date")})
    if not table.rows.height:
        raise InputError(f"{table.source} has no rows under its header. Add lines of address,as_of.")
    if taken := [name for name in table.columns if name in definition.names]:
        raise InputError(f"{table.source} already has the features {name_some(taken)}. Remove those columns.")
    addresses = address_column(table)
    column = next(
        (name for name in ("as_of", *_TIME_COLUMNS, *_BLOCK_COLUMNS) if name in table.columns), "as_of"
    )
    rows = list(zip(addresses, _moments(table, column), strict=True))
    with store.read() as reader:
        coverage, final = Coverage(reader), BlockSet.between(0, reader.manifest.finalized)
        covered = {
            address: BlockSet() if coverage.is_cut_off(address) else coverage.blocks_of(address) & final
            for address in addresses.unique()
        }
        clock = Clock(reader, list(covered))
        asked = [Stretch(address, clock.stretch(moment, lookback)) for address, moment in rows]
        _refuse_uncovered(table, column, asked, covered)
        seen = [
            Stretch(each, clock.stretch_of(each, moment, lookback) & covered[each]) for each, moment in rows
        ]
    _report_gaps(table, asked, covered, from_first_covered=lookback is None)
    as_of_block = pl.Series("as_of_block", [stretch.blocks.last for stretch in asked])
    given = table.rows.drop(LINE).rename({column: "as_of"} if column in _TIME_COLUMNS else {})
    features = compute_stretches(store, definition, seen, memory_limit).drop("address")
    return given.with_columns(addresses, as_of_block).hstack(features)


def _moments(table: Table, column: str) -> list[Moment]:
    """The column's name says whether a bare number is a time or a block."""
    table.refuse(table.text(column).is_null(), column, "is no as_of. Give a block number or a date")
    typed = table.rows.select(table.text(column)).to_series()
    moments: dict[str, Moment] = {}
    for text in typed.unique(maintain_order=True):
        try:
            moments[text] = _parse_time(text) if column in _TIME_COLUMNS else parse_moment(text)
        except InputError as error:
            line = table.rows.filter(typed == text)[LINE][0]
            raise InputError(f"{table.source}, {table.unit} {line}: {error}") from None
    numbers = [text for text in moments if text.isdecimal()]
    if column == "as_of" and all(digits_as_time(text) or int(text) in _SERIAL_DATES for text in numbers):
        table.refuse(
            table.text(column).is_in(numbers),
            column,
            "could be a block, or a date. Write dates as 2023-07-13, or name the column date or block_number",
        )
    return [moments[text] for text in typed]


def _parse_time(text: str) -> Moment:
    if isinstance(moment := digits_as_time(text) or parse_moment(text), int):
        raise InputError(f"{text} is not a date. Write it as 2023-07-13, or name the column block_number.")
    return moment


def _refuse_uncovered(table: Table, as_of: str, asked: list[Stretch], covered: dict[str, BlockSet]) -> None:
    def refuse(is_bad: Callable[[BlockSet, BlockSet], bool], column: str, problem: str) -> None:
        flags = pl.Series([is_bad(blocks, covered[address]) for address, blocks in asked])
        table.refuse(pl.lit(flags), column, problem)

    refuse(
        lambda _, held: not held,
        "address",
        "has no complete, finalized history in the store. Run `gtx fetch --addresses` with this file first",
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
    table: Table, asked: list[Stretch], covered: dict[str, BlockSet], *, from_first_covered: bool
) -> None:
    gaps = {}
    for line, (address, blocks) in zip(table.rows[LINE], asked, strict=True):
        first = covered[address].first if from_first_covered else blocks.first
        if missing := BlockSet.between(first, blocks.last) - covered[address]:
            gaps[line] = missing
    if gaps:
        missing = BlockSet(bounds for blocks in set(gaps.values()) for bounds in blocks.ranges)
        log.warning(
            f"Gaps: {count(len(gaps), 'row reaches', 'rows reach')} into blocks that are not covered "
            f"({missing}), and the features say nothing of those: {table.unit}s {name_some(list(gaps))}. "
            "Fetch the blocks, or shorten --lookback."
        )
