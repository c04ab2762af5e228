"""Find the header row and the separator of a CSV, which may have a title or comments on top."""

import csv
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from .patterns import HEX_ADDRESS

MOST_TITLE_LINES = 50
# An address or an ENS name, though perhaps a mistyped one.
LIKE_AN_ADDRESS = re.compile(r"\b0x|[0-9a-f]{16}|\.eth\b", re.IGNORECASE)
# A cell that is an address, or a link to an explorer's page of one.
ADDRESS_CELL = rf"^\W*(0?[xX])?{HEX_ADDRESS}\W*$|/address/0x{HEX_ADDRESS}"

_SEPARATORS = (",", ";", "\t", "|")
_LONGEST_HEADER = 100_000


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]

    def below(self, text: str) -> str:
        return "".join(text.split("\n", self.line)[self.line :])


@lru_cache(1024)
def plain_name(name: str) -> str:
    """`Wallet Address` and `wallet-address` are both `wallet_address`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def find_header(text: str, names: Collection[str]) -> Header | None:
    """Find the line that has one of these column names. A title may have one too, so take the last."""
    lines, header = _first_lines(text), None
    for number, line in enumerate(lines, start=1):
        if re.match(r"\s*#(?![,;\t|])", line) and (header or "," not in line):  # `#` also names a column
            continue
        if address := re.search(HEX_ADDRESS, line):
            if header or address.start() < 5:
                break
            continue
        separator, cells = _split(line)
        below = next((other for other in lines[number:] if other.strip()), "")
        if len(cells) == 1 and len(line.split()) == len(below.split()) > 1 and "0x" in below:
            separator, cells = " ", line.split()
        if any(plain_name(cell) in names for cell in cells):
            header = Header(number, separator, cells)
    return header


def header_above_addresses(text: str) -> Header | None:
    """Find the nearest line above the first row with an address that has a word over that address."""
    above: list[Header] = []
    for number, line in enumerate(_first_lines(text), start=1):
        separator, cells = _split(line)
        position = next((at for at, cell in enumerate(cells) if re.search(ADDRESS_CELL, cell)), None)
        if position is not None:
            # Etherscan's rows can end with an empty cell more than their header.
            alike = [
                each
                for each in above
                if len(cells) - len(each.cells) in (0, 1) and position < len(each.cells)
            ]
            return next(
                (each for each in reversed(alike) if re.search(r"[^\W\d]", each.cells[position])), None
            )
        if len(cells) > 1 and not LIKE_AN_ADDRESS.search(line) and not line.startswith("# "):
            above.append(Header(number, separator, cells))
    return None


def _first_lines(text: str) -> list[str]:
    return [match[0][:_LONGEST_HEADER] for match in islice(re.finditer(r"(?m)^.*", text), MOST_TITLE_LINES)]


def _split(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most cells, and those cells."""
    splits = {each: next(csv.reader([line], delimiter=each), []) for each in _SEPARATORS}
    return max(splits.items(), key=lambda split: len(split[1]))
