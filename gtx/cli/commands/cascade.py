import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtx.cli.options import (
    AddressesOption,
    EtherscanUrlOption,
    Format,
    FormatOption,
    JsonOption,
    OutputOption,
    RateOption,
    RpcOption,
    SchedulerOption,
    new_app,
)

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

app = new_app("Train, test and use the model that tells attackers by their transactions.")


class Method(StrEnum):
    STACKED = "stacked"
    PAPER = "paper"


class Protocol(StrEnum):
    GROUPED = "grouped"
    PAPER = "paper"
    TIME = "time"


LabelsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", show_default="the store's", help="A table of address,label and perhaps bot_id."
    ),
]
SnapshotOption = Annotated[
    str | None, typer.Option(metavar="NAME", show_default="the newest", help="The snapshot of features.")
]
FeaturesOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own table of addresses and numbers, for a snapshot.")
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="NAME_OR_FILE", show_default="the one in use", help="A trained model.")
]
PrecisionOption = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="Set the threshold to assure this precision, such as 0.95."),
]
SeedOption = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]


@app.command(epilog="Example: gtx cascade train --labels accounts.csv")
def train(
    context: typer.Context,
    labels: LabelsOption = None,
    snapshot: SnapshotOption = None,
    features: FeaturesOption = None,
    method: Annotated[
        Method,
        typer.Option(
            case_sensitive=False,
            help="stacked: an SVM and trees, then a network. paper: GasTrace as published.",
        ),
    ] = Method.STACKED,
    precision: PrecisionOption = None,
    seed: SeedOption = 0,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Keep the model under this name, beside the one in use."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--model", "-o", metavar="FILE", help="Save the model here, and keep the one in use."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model, and print how it does on bots that it never saw."""
    from gtx.api.cascade import training
    from gtx.cli.commands.cascade_text import describe_training
    from gtx.cli.output.printing import print_json

    trained = training.train(
        labels=labels,
        snapshot=snapshot,
        features=features,
        method=method.value,
        precision=precision,
        seed=seed,
        name=name,
        output=output,
        store=context.obj,
    )
    print_json(trained) if as_json else print(describe_training(trained))


@app.command(epilog="Example: gtx cascade score --output scores.csv")
def score(
    context: typer.Context,
    addresses: AddressesOption = None,
    snapshot: SnapshotOption = None,
    features: FeaturesOption = None,
    model: ModelOption = None,
    precision: PrecisionOption = None,
    rpc: RpcOption = None,
    etherscan_url: EtherscanUrlOption = None,
    rate: RateOption = None,
    scheduler: SchedulerOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Score every account of a snapshot, or some addresses, whose histories are fetched if need be."""
    from gtx.api.cascade import scoring
    from gtx.cli.commands.cascade_text import count_verdicts
    from gtx.cli.output.printing import print_rows

    scores = scoring.score(
        addresses=addresses,
        snapshot=snapshot,
        features=features,
        model=model,
        precision=precision,
        rpc=rpc,
        etherscan_url=etherscan_url,
        rate=rate,
        scheduler=scheduler,
        store=context.obj,
    )
    print_rows(scores, format, output)
    if scores.height > 1:
        log.info(count_verdicts(scores))


@app.command(epilog="Example: gtx cascade evaluate --labels accounts.csv --protocol paper")
def evaluate(
    context: typer.Context,
    labels: LabelsOption = None,
    snapshot: SnapshotOption = None,
    features: FeaturesOption = None,
    protocol: Annotated[
        Protocol,
        typer.Option(
            case_sensitive=False,
            help="grouped: held-out bots. paper: its recipe and splits. time: a later snapshot's newcomers.",
        ),
    ] = Protocol.GROUPED,
    earlier: Annotated[
        str | None,
        typer.Option(metavar="NAME", show_default="the one before", help="What --protocol time trains on."),
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="How often to train and test.")] = 10,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Print the paper's Table I over repeated splits, beside an SVM, a random forest and boosted trees."""
    import msgspec

    from gtx.api.cascade import evaluating
    from gtx.cli.commands.cascade_text import describe_evaluation
    from gtx.cli.output.printing import print_json

    evaluation = evaluating.evaluate(
        labels=labels,
        snapshot=snapshot,
        features=features,
        protocol=protocol.value,
        earlier=earlier,
        repeats=repeats,
        seed=seed,
        store=context.obj,
    )
    if as_json:
        print_json(msgspec.structs.asdict(evaluation) | {"summary": evaluation.summary()})
    else:
        print(describe_evaluation(evaluation))


@app.command(epilog="Example: gtx cascade explain 0xae2Fc483527B8EF99EB5D9B44875F005ba1FaE13")
def explain(
    context: typer.Context,
    address: Annotated[str, typer.Argument(help="An account, or a bot's contract.")],
    model: ModelOption = None,
    rpc: RpcOption = None,
    etherscan_url: EtherscanUrlOption = None,
    rate: RateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the reasons for an account's score, its neighbours, and its sandwiches."""
    from gtx.api.cascade import explaining
    from gtx.cli.commands.cascade_text import describe_explanation
    from gtx.cli.output.printing import print_json

    explanation = explaining.explain(
        address, model=model, rpc=rpc, etherscan_url=etherscan_url, rate=rate, store=context.obj
    )
    print_json(explanation) if as_json else print(describe_explanation(explanation))


@app.command("list", epilog="Example: gtx cascade list")
def list_(context: typer.Context, format: FormatOption = None, output: OutputOption = None) -> None:
    """List the store's models, with their figures on held-out bots."""
    from gtx.api.cascade import models

    _print_figures(models.list_models(store=context.obj), format, output)


@app.command(epilog="Example: gtx cascade compare default weekly")
def compare(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", show_default="all", help="Names or files.")
    ] = None,
    labels: LabelsOption = None,
    snapshot: SnapshotOption = None,
    features: FeaturesOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Test several models on the accounts of one snapshot that are new to them all."""
    from gtx.api.cascade import models

    rows = models.compare_models(
        names or (), labels=labels, snapshot=snapshot, features=features, store=context.obj
    )
    _print_figures(rows, format, output)


@app.command(epilog="Example: gtx cascade use weekly")
def use(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A name from `gtx cascade list`.")],
    as_json: JsonOption = False,
) -> None:
    """Choose the model that scores by default."""
    from gtx.api.cascade import models
    from gtx.cli.output.printing import print_json

    path = models.use_model(name, store=context.obj)
    print_json({"name": name, "model": path}) if as_json else print(
        f"{name} is in use. Run `gtx cascade score`."
    )


def _print_figures(rows: pl.DataFrame, format: Format | None, output: Path | None) -> None:
    """A table is rounded, as training rounds it. The other formats keep every digit."""
    import polars as pl

    from gtx.cli.output.printing import print_rows

    if format is Format.TABLE or not (format or output):
        rows = rows.with_columns(pl.selectors.float().round(3))
    print_rows(rows, format, output)
