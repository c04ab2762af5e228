"""Changes to a store, made under its write lock and published by replacing the manifest."""

import time
from collections.abc import Iterable
from contextlib import suppress

from ..blockset import BlockSet
from ..chains import chain_name
from ..checksums import prune_stamps
from ..disk import write_atomically
from ..errors import SourceError, StoreError
from . import leases
from .folder import StoreFolder
from .manifest import (
    BLOCKS,
    COVERAGE,
    FORMAT,
    HISTORIES,
    LOOKED_UP,
    Manifest,
    Part,
    Retired,
    blocks_of,
    encode_manifest,
)

_ABANDONED_AFTER_SECONDS = 3600


class ChainBreak(SourceError):
    """A new block and its stored neighbour are not parent and child."""

    def __init__(self, child: int) -> None:
        super().__init__(
            f"Block {child} does not link to block {child - 1}: the source and the store disagree about "
            "the chain. Check that the node is in sync and serves the chain that this store was filled from."
        )
        self.child = child


class Edit:
    def __init__(self, store: StoreFolder, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        manifest.format, manifest.version = FORMAT, manifest.version + 1
        manifest.retired = [
            retired for retired in manifest.retired if any((store.root / p).exists() for p in retired.paths)
        ]

    def claim_chain(self, chain_id: int, *, simulated: bool = False) -> None:
        """Bind a new store to a chain, or refuse a second one."""
        manifest = self.manifest
        if manifest.chain_id is None:
            manifest.chain_id, manifest.simulated = chain_id, simulated
        elif (manifest.chain_id, manifest.simulated) != (chain_id, simulated):
            held = "a simulated chain" if manifest.simulated else chain_name(manifest.chain_id)
            offered = "a simulated chain" if simulated else chain_name(chain_id)
            raise StoreError(
                f"{self.store.root} holds {held}, not {offered}. A store is for one chain: "
                "choose another folder with --store."
            )

    def finalize(self, block: int) -> None:
        self.manifest.finalized = max(self.manifest.finalized, block)

    def add(self, part: Part) -> None:
        """Make a staged part current."""
        if part.kind == BLOCKS and not self.store.is_lookup:
            self.request(part.blocks)
        elif part.kind == COVERAGE and part.tag != LOOKED_UP:
            self.manifest.data_version = self.manifest.version
        self._move_in(part)

    def request(self, blocks: BlockSet) -> None:
        self.manifest.looked_up = (BlockSet(self.manifest.looked_up) - blocks).ranges
        self.manifest.data_version = self.manifest.version

    def note_dropped_rows(self, *, changes_snapshots: bool = True) -> None:
        """Make results that were built from the rows out of date."""
        self.manifest.blocks_dropped_at = self.manifest.version
        if changes_snapshots:
            self.manifest.data_version = self.manifest.version

    def _move_in(self, part: Part) -> None:
        for table in part.files:
            path = self.store.root / part.path(table)
            path.parent.mkdir(parents=True, exist_ok=True)
            self.store.staged_path(part, table).replace(path)
            self.store.intact_paths([part], table)  # checked now, so that no query has to wait for it
        part.born = self.manifest.version
        self.manifest.parts.append(part)

    def add_blocks(self, part: Part) -> None:
        """Add whole blocks in place of any stored under their numbers. They must link to their neighbours."""
        if self.store.is_lookup:
            unrequested = part.blocks - self.manifest.requested_blocks()
            self.manifest.looked_up = (BlockSet(self.manifest.looked_up) | unrequested).ranges
        self.drop_blocks(part.blocks)
        self._check_links(part)
        self.add(part)

    def drop_blocks(self, blocks: BlockSet) -> None:
        """Remove whole blocks, and all that was derived from them."""
        for part in [p for p in self.manifest.parts if p.overlaps(blocks)]:
            if part.kind not in (HISTORIES, COVERAGE):
                self.rewrite([part], part.blocks - blocks)
                self.note_dropped_rows(changes_snapshots=bool(blocks - BlockSet(self.manifest.looked_up)))

    def rewrite(self, parts: list[Part], keep: BlockSet | None = None) -> None:
        """Replace parts of one kind and tag by a single one, or by one with just the blocks in `keep`."""
        if keep is None or keep:
            import pyarrow as pa
            import pyarrow.compute as pc

            tables = {}
            for table in parts[0].files:
                pieces = [self.store.load(part, table) for part in parts]
                rows = pa.concat_tables(pieces, promote_options="default")
                if keep:
                    rows = rows.filter(pc.is_in(rows["block_number"], pa.array(keep, pa.int64())))
                tables[table] = rows.sort_by("block_number") if "block_number" in rows.column_names else rows
            self._move_in(self.store.stage(parts[0].kind, parts[0].tag, keep or blocks_of(parts), tables))
        self.remove(parts)

    def remove(self, parts: Iterable[Part]) -> None:
        gone = {part.name: part for part in parts}
        self.manifest.parts = [part for part in self.manifest.parts if part.name not in gone]
        self.manifest.retired += [
            Retired([part.path(table) for table in part.files], part.born, self.manifest.version)
            for part in gone.values()
        ]

    def commit(self) -> None:
        self.manifest.parts.sort(key=lambda part: part.runs[0].first if part.runs else 0)
        leases.offer(self.store.root, self.manifest.version)
        write_atomically(self.store.manifest_path, encode_manifest(self.manifest))
        leases.delete_unread(self.store.root, self.manifest)
        self._delete_abandoned()
        parts = self.manifest.parts
        files = (
            each
            for part in parts
            for name in part.files
            for each in self.store.checksums([part], name).items()
        )
        prune_stamps(self.store.root, sum(len(part.files) for part in parts), files)

    def _check_links(self, part: Part) -> None:
        beside = BlockSet((run.first - 1, run.last + 1) for run in part.runs)
        neighbours = [p for p in self.manifest.parts if p.kind == BLOCKS and p.overlaps(beside)]
        runs = [run for each in (part, *neighbours) for run in each.runs]
        hash_of = {run.last: run.last_hash for run in runs}
        for run in runs:
            parent = hash_of.get(run.first - 1)
            if parent and run.parent_hash and parent != run.parent_hash:
                raise ChainBreak(run.first)

    def _delete_abandoned(self) -> None:
        """Clear away files that a killed writer staged and never committed."""
        for path in (self.store.root / "staging").glob("*"):
            with suppress(FileNotFoundError):  # a live writer renamed it meanwhile
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
