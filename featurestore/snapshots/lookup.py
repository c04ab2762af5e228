"""One account's row of a snapshot."""

import polars as pl

from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.addresses import read_address

from .records import Snapshot


class FeatureLookup:
    """A snapshot held in memory, for programs that ask for many accounts one at a time."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        rows = snapshot.read()
        self._position = {address: position for position, address in enumerate(rows["address"].to_list())}
        self._values = rows.drop("address").rechunk()

    def __contains__(self, address: str) -> bool:
        return address.lower() in self._position

    def __len__(self) -> int:
        return len(self._position)

    def row(self, address: str) -> dict[str, float]:
        """The account's features by name. The address may be in any letter case."""
        position = self._position.get(address.lower())
        if position is None and (position := self._position.get(read_address(address))) is None:
            raise _absent(self.snapshot, address)
        return self._values.row(position, named=True)


def describe_account(snapshot: Snapshot, address: str) -> pl.DataFrame:
    """A row for each feature: its value, unit and meaning."""
    found = snapshot.read(pl.col("address") == read_address(address))
    if not found.height:
        raise _absent(snapshot, address)
    return pl.DataFrame(
        [
            (column.name, float(found[column.name][0]), column.unit, column.description)
            for column in snapshot.definition.columns
        ],
        ["feature", "value", "unit", "description"],
        orient="row",
    )


def _absent(snapshot: Snapshot, address: str) -> InputError:
    if snapshot.population == "senders":
        why = f"sent nothing in its blocks. For what it received: gtx features build --addresses {address}"
    else:
        why = f"is not one of its accounts. Run `gtx fetch --addresses {address}`, then `gtx features build`."
    return InputError(f"The snapshot {snapshot.name} has no row for {address}, which {why}")
