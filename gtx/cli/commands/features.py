import logging
from pathlib import Path
from typing import Any

import click

from gtx.cli import options
from gtx.cli.arguments import Group
from gtx.cli.options import Format
from gtx.etl.errors import InputError

log = logging.getLogger(__name__)

features = Group("features", help="Build snapshots of accounts' features, and read from them.")

_definition = options.together(
    click.option(
        "--set", metavar="paper|full", show_default="full", help="The paper's 13, or those and more."
    ),
    click.option(
        "--lookback",
        metavar="LENGTH",
        help="See only this much before the as-of moment: 7d, 12h, 7200blocks.",
    ),
    click.option(
        "--window", metavar="LENGTH", show_default="10m", help="What the short-term features look back over."
    ),
    options.file(
        "--sql", multiple=True, help="Your own features: a SELECT of address and numbers. Repeatable."
    ),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        envvar="GTX_MEMORY_LIMIT",
        help="Such as 4GB. What does not fit goes to TMPDIR.",
    ),
)
_snapshot = click.option(
    "--snapshot", metavar="NAME", show_default="the newest", help="A snapshot, or its name's start."
)

_POPULATIONS = {
    "senders": ("sender", "senders"),
    "histories": ("account with a fetched history", "accounts with a fetched history"),
    "addresses": ("listed account", "listed accounts"),
}


@features.command(epilog="Example: gtx features build --set paper --lookback 7d")
@click.option(
    "--as-of",
    metavar="BLOCK_OR_DATE",
    show_default="the last finalized block",
    help="See nothing after this. UTC.",
)
@options.addresses
@_definition
@options.scheduler
@options.as_json
@click.pass_obj
def build(store: str | None, /, as_json: bool, **given: Any) -> None:
    """Write a snapshot: a row of features for each account, all seen over the same blocks."""
    from gtx.api.features import build_features
    from gtx.cli.output.printing import print_json
    from gtx.etl.wording import count

    built = build_features(**{name: value for name, value in given.items() if value is not None}, store=store)
    snapshot = built.snapshot
    if as_json:
        print_json(built)
    else:
        print(
            f"{'Built' if built.is_new else 'Already built:'} {snapshot.name}, with "
            f"{count(len(snapshot.definition.columns), 'feature')} of "
            f"{count(snapshot.accounts, *_POPULATIONS[snapshot.population])} over blocks {snapshot.blocks}."
        )


@features.command("list", epilog="Example: gtx features list")
@click.option(
    "--definitions", is_flag=True, help="Only the features. Other formats than table need this for them."
)
@_snapshot
@options.rows_output
@options.as_json
@click.pass_obj
def list_(
    store: str | None,
    definitions: bool,
    snapshot: str | None,
    format: Format | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """List the snapshots, newest first, and what a snapshot's features mean."""
    from gtx.api.features import list_features
    from gtx.cli.output.printing import print_json, print_rows

    listed = list_features(snapshot=snapshot, store=store)
    if as_json:
        print_json(listed)
    elif definitions or output or format not in (None, Format.TABLE):
        print_rows(listed.features if definitions else listed.snapshots, format, output)
    else:
        if listed.snapshots.height:
            print_rows(listed.snapshots)
            print(f"\nFeatures of {snapshot or listed.snapshots['snapshot'][0]}:\n")
        else:
            print("There is no snapshot yet. `gtx features build` writes one with these features:\n")
        print_rows(listed.features)


@features.command(epilog="Example: gtx features show 0xae2Fc483527B8EF99EB5D9B44875F005ba1FaE13")
@click.argument("address", help="The account, in any letter case.")
@_snapshot
@options.rows_output
@click.pass_obj
def show(
    store: str | None, address: str, snapshot: str | None, format: Format | None, output: Path | None
) -> None:
    """Show one account's features, with their units and meaning."""
    from gtx.api.features import show_features
    from gtx.cli.output.printing import print_rows

    print_rows(show_features(address, snapshot=snapshot, store=store), format, output)


@features.command(epilog="Example: gtx features export --output features.parquet")
@click.argument(
    "rows",
    type=options.PATH,
    required=False,
    metavar="[FILE]",
    help="Rows of address,as_of. Other columns are kept.",
)
@_snapshot
@_definition
@options.rows_output
@click.pass_obj
def export(
    store: str | None, /, rows: Path | None, format: Format | None, output: Path | None, **given: Any
) -> None:
    """Print a snapshot's table or, given a file, a training set whose rows see nothing after their as_of."""
    from gtx.api.features import export_features
    from gtx.cli.output.printing import print_rows

    if rows and not rows.exists() and not output:
        raise InputError(f"There is no file {rows} of address,as_of rows. To write it, give --output {rows}.")
    print_rows(export_features(rows, **given, store=store), format, output)


@features.command(epilog="Example: gtx features correlate --labels accounts.csv")
@options.file("--labels", show_default="the store's", help="A table of address,label.")
@click.option("--threshold", default=0.9, help="The correlation that makes a feature redundant.")
@click.option("--matrix", is_flag=True, help="Print every pair's correlation instead.")
@_snapshot
@options.rows_output
@click.pass_obj
def correlate(
    store: str | None, /, matrix: bool, format: Format | None, output: Path | None, **given: Any
) -> None:
    """Show which features are redundant, and which carry the label."""
    from gtx.api.features import correlate_features
    from gtx.cli.output.printing import print_rows
    from gtx.etl.store import Store
    from gtx.etl.wording import count

    found = correlate_features(**given, store=store)
    noun = "simulated account" if Store(store).manifest().simulated else "account"
    against = (
        f"{found.labelled:,} are labelled, {found.attackers:,} as attackers"
        if found.labelled
        else "to see which features carry the label, give --labels, or on whole blocks run `gtx label`"
    )
    log.info(f"Rank correlations over {count(found.accounts, noun)}; {against}.")
    print_rows(found.matrix if matrix else found.features, format, output)


@features.command(epilog="Example: gtx features remove paper_0_to_17686132")
@click.argument(
    "snapshots", nargs=-1, required=True, metavar="NAME...", help="Snapshots, or their names' starts."
)
@options.as_json
@click.pass_obj
def remove(store: str | None, snapshots: tuple[str, ...], as_json: bool) -> None:
    """Delete snapshots. Models that were trained on them still score."""
    from gtx.api.features import remove_features
    from gtx.cli.output.printing import print_json

    removed = remove_features(*snapshots, store=store)
    if as_json:
        print_json({"removed": removed})
    else:
        print("\n".join(f"Removed {name}." for name in removed))
