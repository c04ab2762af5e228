"""Where results are saved: a file that the user names, or a store that may be read-only."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gtx.etl.errors import InputError
from gtx.etl.store import Store

log = logging.getLogger(__name__)


def output_file(output: str | os.PathLike[str], example: str) -> Path:
    path = Path(output).expanduser().resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Give --output a file's name, such as {example}.")
    return path


@contextmanager
def unless_read_only(store: Store, what: str) -> Iterator[None]:
    """Around saving the store's copy of a result that the user gets anyway."""
    try:
        yield
    except OSError as error:
        if not (isinstance(error, PermissionError) or error.errno == errno.EROFS):
            raise
        log.warning(f"{store.root} is read-only, so it does not keep {what}.")
