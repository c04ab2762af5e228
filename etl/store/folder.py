"""Read and write single files of a store. Nothing here takes a lock."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from ..blockset import BlockSet
from ..checksums import require_all_intact
from ..datasets import DATASETS, conform, to_parquet
from ..disk import unique_suffix, write_atomically
from ..errors import StoreError
from .manifest import File, Manifest, Part, Run, decode_manifest

if TYPE_CHECKING:
    import pyarrow as pa


_MEND = "Restore it from a backup, or run `gtx verify --mend` and fetch again."


class StoreFolder:
    is_lookup = False  # see `Store.for_lookups`

    def __init__(self, root: Path) -> None:
        self.root, self.manifest_path = root, root / "manifest.json"

    def manifest(self) -> Manifest:
        """What the store holds now. To open the files that it lists, use `Store.read`."""
        try:
            return decode_manifest(self.manifest_path)
        except NotADirectoryError:
            raise StoreError(f"{self.root} is not a folder. Give --store a folder.") from None
        except FileNotFoundError:
            # Tell a new store from one that lost its manifest. A write makes the file leases/N just before
            # it saves version N of the manifest. So leases/1 may be left by a first write that was killed,
            # but any other number shows that a manifest was once saved.
            is_lost = any(lease.name != "1" for lease in self.root.glob("leases/[0-9]*"))
            if is_lost and not self.manifest_path.exists():
                raise StoreError(
                    f"{self.manifest_path} is missing, and nothing else tells which files are current. "
                    "Restore it from a backup, or fetch into another folder with --store."
                ) from None
            return Manifest()

    def stage(self, kind: str, tag: str, blocks: BlockSet, tables: Mapping[str, pa.Table]) -> Part:
        """Write a part's files, in any process. Readers see them once an `Edit` has added the part."""
        name = f"{blocks.first:09}_to_{blocks.last:09}_{unique_suffix()}" if blocks else unique_suffix()
        part = Part(kind, tag, name, _runs(blocks, tables.get("blocks")), files={})
        for table, rows in tables.items():
            content = memoryview(to_parquet(table, rows))
            write_atomically(self.staged_path(part, table), content)
            part.files[table] = File(rows.num_rows, len(content), xxh3_64_hexdigest(content))
        return part

    def staged_path(self, part: Part, table: str) -> Path:
        return self.root / "staging" / f"{part.name}.{table}"

    def checksums(self, parts: Iterable[Part], table: str) -> dict[str, str]:
        root = str(self.root)
        return {f"{root}/{part.path(table)}": part.files[table].checksum for part in parts}

    def intact_paths(self, parts: Iterable[Part], table: str) -> list[str]:
        """Where these parts keep `table`. Every reader asks here, so that none opens a damaged file."""
        require_all_intact(self.root, checksums := self.checksums(parts, table), _MEND)
        return list(checksums)

    def load(self, part: Part, table: str, columns: list[str] | None = None) -> pa.Table:
        """Read one file of a current part: these columns, or else all that its table has today."""
        import pyarrow.parquet as pq

        rows = pq.ParquetFile(*self.intact_paths([part], table)).read(columns)
        return conform(table, rows) if columns is None and table in DATASETS else rows


def _runs(blocks: BlockSet, headers: pa.Table | None) -> list[Run]:
    if headers is None:
        return [Run(first, last) for first, last in blocks.ranges]
    row_of = {number: row for row, number in enumerate(headers["block_number"].to_pylist())}

    def hash_at(column: str, number: int) -> str | None:
        value = headers[column][row_of[number]].as_py()
        return value.hex() if value else None

    return [
        Run(first, last, hash_at("parent_hash", first), hash_at("block_hash", last))
        for first, last in blocks.ranges
    ]
