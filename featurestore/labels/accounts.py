"""Accounts' labels: those that the rule derives, under the user's own."""

import polars as pl

from gtx.etl.blockset import BlockSet
from gtx.etl.errors import StoreError
from gtx.etl.store import Store, StoreLike

from .views import USER_LABELS, connect, unlabelled


def labels_as_of(store: StoreLike, blocks: BlockSet | None = None) -> pl.DataFrame:
    """`address, label, source, bot_id, strategy`, from `blocks` alone. The doubtful have no row."""
    with Store(store).read() as reader:
        if missing := unlabelled(reader.manifest, blocks):
            raise StoreError(f"Blocks {missing} are not labelled yet. Run `gtx label`.")
        with connect(reader, ["labels"], blocks=blocks) as connection:
            return pl.DataFrame(connection.sql("FROM labels").to_arrow_table()).sort("address")


def add_user_labels(store: Store, labels: pl.DataFrame) -> None:
    """Store rows of `address, label, bot_id`, in place of any that those accounts were given before."""
    with store.edit() as edit:
        earlier = edit.manifest.parts_with(USER_LABELS)
        frames = [pl.DataFrame(store.load(part, USER_LABELS)) for part in earlier]
        rows = pl.concat([*frames, labels.select("address", "label", "bot_id")])
        table = rows.unique("address", keep="last").sort("address").to_arrow()
        edit.remove(earlier)
        edit.add(store.stage(USER_LABELS, "", BlockSet(), {USER_LABELS: table}))


def forget_user_labels(store: Store) -> None:
    if store.manifest().parts_with(USER_LABELS):
        with store.edit() as edit:
            edit.remove(edit.manifest.parts_with(USER_LABELS))
