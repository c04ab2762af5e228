import logging
from pathlib import Path
from typing import Annotated

import typer

from gtx.cli.options import (
    AddressesOption,
    Format,
    FormatOption,
    JsonOption,
    OutputOption,
    SchedulerOption,
    new_app,
)
from gtx.etl.errors import InputError

log = logging.getLogger(__name__)

app = new_app("Build snapshots of accounts' features, and read from them.")

_SET = typer.Option(
    "--set", metavar="paper|full", show_default="full", help="The paper's 13, or those and more."
)
_WINDOW = typer.Option(
    metavar="LENGTH", show_default="10m", help="What the short-term features look back over."
)
Lookback = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help="See only this much before the as-of moment: 7d, 12h, 7200blocks."),
]
SqlFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--sql", metavar="FILE", help="Your own features: a SELECT of address and numbers. Repeatable."
    ),
]
MemoryLimit = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE", envvar="GTX_MEMORY_LIMIT", help="Such as 4GB. What does not fit goes to TMPDIR."
    ),
]
SnapshotName = Annotated[
    str | None,
    typer.Option(metavar="NAME", show_default="the newest", help="A snapshot, or its name's start."),
]

_POPULATIONS = {
    "senders": ("sender", "senders"),
    "histories": ("account with a fetched history", "accounts with a fetched history"),
    "addresses": ("listed account", "listed accounts"),
}


@app.command(epilog="Example: gtx features build --set paper --lookback 7d")
def build(
    context: typer.Context,
    feature_set: Annotated[str, _SET] = "full",
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="BLOCK_OR_DATE",
            show_default="the last finalized block",
            help="See nothing after this. UTC.",
        ),
    ] = None,
    lookback: Lookback = None,
    window: Annotated[str, _WINDOW] = "10m",
    addresses: AddressesOption = None,
    sql: SqlFiles = None,
    memory_limit: MemoryLimit = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a snapshot: a row of features for each account, all seen over the same blocks."""
    from gtx.api.features import build_features
    from gtx.cli.output.printing import print_json
    from gtx.etl.wording import count

    built = build_features(
        set=feature_set,
        as_of=as_of,
        lookback=lookback,
        window=window,
        addresses=addresses,
        sql=sql or (),
        memory_limit=memory_limit,
        scheduler=scheduler,
        store=context.obj,
    )
    snapshot = built.snapshot
    if as_json:
        print_json(built)
    else:
        print(
            f"{'Built' if built.is_new else 'Already built:'} {snapshot.name}, with "
            f"{count(len(snapshot.definition.columns), 'feature')} of "
            f"{count(snapshot.accounts, *_POPULATIONS[snapshot.population])} over blocks {snapshot.blocks}."
        )


@app.command("list", epilog="Example: gtx features list")
def list_(
    context: typer.Context,
    definitions: Annotated[
        bool,
        typer.Option("--definitions", help="Only the features. Other formats than table need this for them."),
    ] = False,
    snapshot: SnapshotName = None,
    format: FormatOption = None,
    output: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the snapshots, newest first, and what a snapshot's features mean."""
    from gtx.api.features import list_features
    from gtx.cli.output.printing import print_json, print_rows

    listed = list_features(snapshot=snapshot, store=context.obj)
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


@app.command(epilog="Example: gtx features show 0xae2Fc483527B8EF99EB5D9B44875F005ba1FaE13")
def show(
    context: typer.Context,
    address: Annotated[str, typer.Argument(help="The account, in any letter case.")],
    snapshot: SnapshotName = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Show one account's features, with their units and meaning."""
    from gtx.api.features import show_features
    from gtx.cli.output.printing import print_rows

    print_rows(show_features(address, snapshot=snapshot, store=context.obj), format, output)


@app.command(epilog="Example: gtx features export --output features.parquet")
def export(
    context: typer.Context,
    rows: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Rows of address,as_of. Other columns are kept.")
    ] = None,
    snapshot: SnapshotName = None,
    feature_set: Annotated[str | None, _SET] = None,
    lookback: Lookback = None,
    window: Annotated[str | None, _WINDOW] = None,
    sql: SqlFiles = None,
    memory_limit: MemoryLimit = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Print a snapshot's table or, given a file, a training set whose rows see nothing after their as_of."""
    from gtx.api.features import export_features
    from gtx.cli.output.printing import print_rows

    if rows and not rows.exists() and not output:
        raise InputError(f"There is no file {rows} of address,as_of rows. To write it, give --output {rows}.")
    table = export_features(
        rows,
        snapshot=snapshot,
        set=feature_set,
        lookback=lookback,
        window=window,
        sql=sql or (),
        memory_limit=memory_limit,
        store=context.obj,
    )
    print_rows(table, format, output)


@app.command(epilog="Example: gtx features correlate --labels accounts.csv")
def correlate(
    context: typer.Context,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", show_default="the store's", help="A table of address,label."),
    ] = None,
    threshold: Annotated[float, typer.Option(help="The correlation that makes a feature redundant.")] = 0.9,
    matrix: Annotated[bool, typer.Option("--matrix", help="Print every pair's correlation instead.")] = False,
    snapshot: SnapshotName = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Show which features are redundant, and which carry the label."""
    from gtx.api.features import correlate_features
    from gtx.cli.output.printing import print_rows
    from gtx.etl.store import Store
    from gtx.etl.wording import count

    found = correlate_features(labels=labels, threshold=threshold, snapshot=snapshot, store=context.obj)
    noun = "simulated account" if Store(context.obj).manifest().simulated else "account"
    against = (
        f"{found.labelled:,} are labelled, {found.attackers:,} as attackers"
        if found.labelled
        else "to see which features carry the label, give --labels, or on whole blocks run `gtx label`"
    )
    log.info(f"Rank correlations over {count(found.accounts, noun)}; {against}.")
    print_rows(found.matrix if matrix else found.features, format, output)


@app.command(epilog="Example: gtx features remove paper_0_to_17686132")
def remove(
    context: typer.Context,
    snapshots: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Snapshots, or their names' starts.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Delete snapshots. Models that were trained on them still score."""
    from gtx.api.features import remove_features
    from gtx.cli.output.printing import print_json

    removed = remove_features(*snapshots, store=context.obj)
    if as_json:
        print_json({"removed": removed})
    else:
        print("\n".join(f"Removed {name}." for name in removed))
