"""Add the traces of stored transactions to a store, from any source."""

from collections.abc import Mapping, Sequence

from ..blockset import BlockSet
from ..datasets import COLUMNS, Tables, schema
from ..datasets.inner_transfers import Call, transfers
from ..errors import StoreError
from ..runtime.interrupts import ctrl_c_deferred
from ..store import Store
from ..store.folder import StoreFolder
from ..store.manifest import Manifest, blocks_of
from ..store.merge import merge_small_parts

type Place = tuple[int, int]  # a transaction's block number and index
type Traces = Mapping[Place, Sequence[Call]]

_KIND, _TRACED = "traces", "traced_transactions"
_ALL, _SOME = "all", "some"  # the tags of parts, which say how many of their blocks' transactions are traced
_LARGEST_WEI = 10**38 - 1


def untraced_blocks(manifest: Manifest, blocks: BlockSet) -> BlockSet:
    """Those of `blocks` that are stored, and not yet traced in full."""
    traced = blocks_of(part for part in manifest.parts_with(_TRACED) if part.tag == _ALL)
    return (blocks & manifest.covered()) - traced


def traced_places(store: StoreFolder, manifest: Manifest, blocks: BlockSet) -> set[Place]:
    columns = ["block_number", "transaction_index"]
    files = (store.load(part, _TRACED, columns) for part in manifest.parts_with(_TRACED, blocks))
    return {place for rows in files for place in zip(*rows.to_pydict().values(), strict=True)}


@ctrl_c_deferred()
def add_traces(store: Store, traces: Traces, seen: Manifest, complete: BlockSet | None = None) -> None:
    """`seen` listed the blocks when tracing began. `complete` names them if they are traced in full."""
    blocks = BlockSet.of(block for block, _ in traces) if complete is None else complete
    if not blocks:
        return
    with store.edit() as edit:
        current = edit.manifest
        # A fetch may have replaced blocks meanwhile. Unless it dropped some, new parts are only merges.
        rewritten = any(part.born > seen.version for part in current.parts_with("blocks", blocks))
        if current.blocks_dropped_at > seen.version and (rewritten or blocks - current.covered()):
            raise StoreError(f"Blocks {blocks} changed while they were traced. Run the command again.")
        if complete is None:
            known = traced_places(store, current, blocks)
            traces = {place: calls for place, calls in traces.items() if place not in known}
        else:
            for part in current.parts_with(_TRACED, blocks):
                edit.rewrite([part], part.blocks - blocks)
        edit.add(store.stage(_KIND, _SOME if complete is None else _ALL, blocks, _tables(traces)))
    merge_small_parts(store)


def _tables(traces: Traces) -> Tables:
    import pyarrow as pa

    rows: dict[str, list[tuple[object, ...]]] = {_TRACED: [], "inner_transfers": []}
    for place, calls in sorted(traces.items()):
        rows[_TRACED].append((*place, not min(calls).failed))
        rows["inner_transfers"] += [
            (*place, index, call.sender, call.recipient, call.value if call.value <= _LARGEST_WEI else None)
            for index, call in enumerate(transfers(calls))
        ]
    return {
        name: pa.Table.from_pylist(
            [dict(zip(COLUMNS[name], row, strict=True)) for row in listed], schema(name)
        )
        for name, listed in rows.items()
    }
