"""An Excel workbook's sheet as CSV text, so that it is read like any other table."""

import re
import zipfile
from pathlib import Path

import polars as pl

from ....errors import InputError, name_some
from .patterns import HEX_ADDRESS
from .text import LARGEST_TEXT

MOST_CELLS = 50_000_000


def sheet_as_csv(path: Path) -> str:
    """The one sheet that holds addresses, with a line for each of its rows."""
    import fastexcel

    try:
        _refuse_huge(path)
        workbook = fastexcel.read_excel(path.read_bytes())
        texts = {}
        for name in workbook.sheet_names:
            words, numbers = (
                workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
                for dtype in ("string", "float")
            )
            texts[name] = pl.DataFrame(map(_exact, words, numbers, strict=False)).write_csv(
                include_header=False
            )
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path} is not an .xlsx workbook that can be read ({cause}). Save it as CSV."
        ) from None
    holding = [name for name, text in texts.items() if re.search(rf"{HEX_ADDRESS}|\.eth\b", text)]
    if len(holding) > 1:
        raise InputError(
            f"{path} has addresses on several sheets: {name_some(holding)}. Save one of them as CSV."
        )
    return texts[holding[0]] if holding else ""


def _exact(words: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine places when it writes it as text."""
    is_rounded = words.str.contains(r"^-?\d{1,15}(\.\d+)?$") & (
        words.cast(pl.Float64, strict=False) != numbers
    )
    return numbers.cast(pl.String).zip_with(is_rounded.fill_null(False), words)


def _refuse_huge(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far from the others can fill the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_TEXT:
            raise InputError(f"{path} holds over 1 GB of text. Split it, or save it as Parquet.")
        for member in filter(re.compile("xl/worksheets/").match, archive.namelist()):
            places = re.findall(rb' r="([A-Z]+)(\d+)"', archive.read(member))
            columns = max((_column_number(letters) for letters in {each for each, _ in places}), default=0)
            if columns * max((int(row) for _, row in places), default=0) > MOST_CELLS:
                raise InputError(
                    f"A sheet of {path} spans over {MOST_CELLS:,} cells. Delete its stray cells."
                )


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
