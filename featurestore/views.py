"""All of a store's views: every one for gtx's own queries, and the documented ones for users' SQL."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from gtx.etl.store import Store, StoreReader
from gtx.sql import catalog
from gtx.sql.text import identifier, literal

from . import scores
from .db import connection
from .events import saved as event_views
from .features import views as feature_views
from .labels import views as label_views
from .snapshots import views as snapshot_views

INTERNAL_SCHEMA = "gtx_internal"
SUPPLIED = (
    label_views.SUPPLIED
    | feature_views.SUPPLIED
    | snapshot_views.PUBLIC
    | {"stored_scores": scores.stored_scores}
)

connect = partial(connection.connect, supplied=SUPPLIED)


def public_names() -> list[str]:
    return sorted([*catalog.public_names(), *feature_views.PUBLIC, *snapshot_views.PUBLIC])


def names_in(store: Store) -> list[str]:
    """The public names, and those of the store's decoded events."""
    return sorted({*public_names(), *event_views.saved_names(store)})


def public_definitions(reader: StoreReader, words: Iterable[str]) -> list[catalog.Definition]:
    """The public views and macros that are among these words, and all that they use."""
    words, public = {*words}, {*public_names()}
    # Decoded views stay out of the catalog, so that none can stand in for one of gtx's own.
    names = [name for name in event_views.saved_names(reader.store) if name in words - public]
    decoded = [event_views.load(reader.store, name).definition() for name in names]
    wanted = (words & public).union(*(view.uses for view in decoded))
    return [*connection.definitions(reader, sorted(wanted), supplied=SUPPLIED), *decoded]


def statements_for_users(definitions: Sequence[catalog.Definition], *, described: bool) -> Iterator[str]:
    """Create the public definitions in the current schema, and all others in the internal one.

    Each use of an internal name is spelt with its schema, so a user's table of that name changes nothing.
    """
    internal = {found.name for found in definitions if not found.is_public}
    yield f"CREATE SCHEMA IF NOT EXISTS {INTERNAL_SCHEMA}"
    last = []
    for found in definitions:
        body = found.qualified(INTERNAL_SCHEMA, internal)
        if found.is_macro:
            yield body
        elif described and (empty := label_views.NO_FINDINGS.get(found.name)):
            # Describing a view binds it, and the live rule is slow to bind. So the findings come last.
            yield f"CREATE VIEW {INTERNAL_SCHEMA}.{found.name} AS {empty}"
            last += [f"CREATE OR REPLACE VIEW {INTERNAL_SCHEMA}.{found.name} WITH (defer_binding) AS\n{body}"]
        elif not found.is_public:
            yield f"CREATE VIEW {INTERNAL_SCHEMA}.{found.name} WITH (defer_binding) AS\n{body}"
        elif not described:
            yield f"CREATE VIEW {identifier(found.name)} WITH (defer_binding) AS\n{body}"
        else:
            yield f"CREATE VIEW {identifier(found.name)} AS\n{body}"
            yield ";\n".join(_comments(found))
    yield from last


def _comments(view: catalog.Definition) -> Iterator[str]:
    yield f"COMMENT ON VIEW {identifier(view.name)} IS {literal(view.description)}"
    for column, text in view.column_descriptions.items():
        yield f"COMMENT ON COLUMN {identifier(view.name)}.{identifier(column)} IS {literal(text)}"
