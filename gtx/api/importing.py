"""`gtx import`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from gtx.etl.chains import parse_chain
from gtx.etl.errors import InputError
from gtx.etl.ranges import BlocksLike, parse_blocks
from gtx.etl.sources.files.exports.importer import Imported, import_exports
from gtx.etl.sources.files.tables.addresses import AddressesLike, read_addresses
from gtx.etl.sources.files.tables.text import FileLike
from gtx.etl.store import Store, StoreLike


def import_files(
    paths: FileLike | Iterable[FileLike],
    *,
    addresses: AddressesLike | None = None,
    blocks: BlocksLike | None = None,
    chain: str | int | None = None,
    store: StoreLike = None,
) -> Imported:
    """Import the exports of cryo, ethereum-etl, BigQuery or Dune, the archive's files, or `txlist` rows.

    `paths` are files or folders. `addresses` says whose histories the rows are. `blocks` keeps only those
    blocks, and is taken as the range that the histories were saved for.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return import_exports(
        Store(store),
        [Path(path).expanduser() for path in listed],
        None if addresses is None else read_addresses(addresses),
        None if blocks is None else parse_blocks(blocks, _no_head),
        None if chain is None else parse_chain(chain),
    )


def _no_head() -> NoReturn:
    raise InputError("Files have no newest block. Give --blocks a numeric end, such as 17M:18M.")
