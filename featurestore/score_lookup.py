"""One account's row of the stored scores."""

from typing import Any

import polars as pl

from gtx.etl.store import Store

from .scores import require_intact_scores
from .views import connect


class ScoreLookup:
    """The `scores` view held in memory, for programs that ask for many accounts one at a time."""

    def __init__(self, store: Store) -> None:
        require_intact_scores(store)
        with store.read() as reader, connect(reader, ["scores"]) as connection:
            self._rows = pl.DataFrame(
                connection.sql("SELECT * EXCLUDE (behind) FROM scores").to_arrow_table()
            )
        self._position = {address: at for at, address in enumerate(self._rows["address"].to_list())}

    def row(self, address: str) -> dict[str, Any] | None:
        position = self._position.get(address.lower())
        return None if position is None else self._rows.row(position, named=True)
