import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gtx.cli import options
from gtx.cli.arguments import Group
from gtx.cli.options import Format

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)


cascade = Group("cascade", help="Train, test and use the model that tells attackers by their transactions.")

_labels = options.file(
    "--labels", show_default="the store's", help="A table of address,label and perhaps bot_id."
)
_accounts = options.together(
    click.option("--snapshot", metavar="NAME", show_default="the newest", help="The snapshot of features."),
    options.file("--features", help="Your own table of addresses and numbers, for a snapshot."),
)
_model = click.option(
    "--model",
    type=options.PATH,
    metavar="NAME_OR_FILE",
    show_default="the one in use",
    help="A trained model.",
)
_precision = click.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Set the threshold to assure this precision, such as 0.95.",
)
_seed = click.option("--seed", default=0, metavar="N", help="The same seed gives the same result.")


@cascade.command(epilog="Example: gtx cascade train --labels accounts.csv")
@_labels
@_accounts
@click.option(
    "--method",
    type=click.Choice(["stacked", "paper"], case_sensitive=False),
    default="stacked",
    help="stacked: an SVM and trees, then a network. paper: GasTrace as published.",
)
@_precision
@_seed
@click.option("--name", metavar="NAME", help="Keep the model under this name, beside the one in use.")
@options.file("--output", "--model", "-o", help="Save the model here, and keep the one in use.")
@options.as_json
@click.pass_obj
def train(store: str | None, /, as_json: bool, **given: Any) -> None:
    """Train a model, and print how it does on bots that it never saw."""
    from gtx.api.cascade import training
    from gtx.cli.commands.cascade_text import describe_training
    from gtx.cli.output.printing import print_json

    trained = training.train(**given, store=store)
    print_json(trained) if as_json else print(describe_training(trained))


@cascade.command(epilog="Example: gtx cascade score --output scores.csv")
@options.addresses
@_accounts
@_model
@_precision
@options.history_sources
@options.scheduler
@options.rows_output
@click.pass_obj
def score(store: str | None, /, format: Format | None, output: Path | None, **given: Any) -> None:
    """Score every account of a snapshot, or some addresses, whose histories are fetched if need be."""
    from gtx.api.cascade import scoring
    from gtx.cli.commands.cascade_text import count_verdicts
    from gtx.cli.output.printing import print_rows

    scores = scoring.score(**given, store=store)
    print_rows(scores, format, output)
    if scores.height > 1:
        log.info(count_verdicts(scores))


@cascade.command(epilog="Example: gtx cascade evaluate --labels accounts.csv --protocol paper")
@_labels
@_accounts
@click.option(
    "--protocol",
    type=click.Choice(["grouped", "paper", "time"], case_sensitive=False),
    default="grouped",
    help="grouped: held-out bots. paper: its recipe and splits. time: a later snapshot's newcomers.",
)
@click.option(
    "--earlier", metavar="NAME", show_default="the one before", help="What --protocol time trains on."
)
@click.option("--repeats", default=10, metavar="N", help="How often to train and test.")
@_seed
@options.as_json
@click.pass_obj
def evaluate(store: str | None, /, as_json: bool, **given: Any) -> None:
    """Print the paper's Table I over repeated splits, beside an SVM, a random forest and boosted trees."""
    import msgspec

    from gtx.api.cascade import evaluating
    from gtx.cli.commands.cascade_text import describe_evaluation
    from gtx.cli.output.printing import print_json

    evaluation = evaluating.evaluate(**given, store=store)
    if as_json:
        print_json(msgspec.structs.asdict(evaluation) | {"summary": evaluation.summary()})
    else:
        print(describe_evaluation(evaluation))


@cascade.command(epilog="Example: gtx cascade explain 0xae2Fc483527B8EF99EB5D9B44875F005ba1FaE13")
@click.argument("address", help="An account, or a bot's contract.")
@_model
@options.history_sources
@options.as_json
@click.pass_obj
def explain(store: str | None, /, address: str, as_json: bool, **given: Any) -> None:
    """Show the reasons for an account's score, its neighbours, and its sandwiches."""
    from gtx.api.cascade import explaining
    from gtx.cli.commands.cascade_text import describe_explanation
    from gtx.cli.output.printing import print_json

    explanation = explaining.explain(address, **given, store=store)
    print_json(explanation) if as_json else print(describe_explanation(explanation))


@cascade.command("list", epilog="Example: gtx cascade list")
@options.rows_output
@click.pass_obj
def list_(store: str | None, format: Format | None, output: Path | None) -> None:
    """List the store's models, with their figures on held-out bots."""
    from gtx.api.cascade import models

    _print_figures(models.list_models(store=store), format, output)


@cascade.command(epilog="Example: gtx cascade compare default weekly")
@click.argument(
    "names", type=options.TEXT_OR_PATH, nargs=-1, metavar="[MODEL]...", help="Names or files. Default: all."
)
@_labels
@_accounts
@options.rows_output
@click.pass_obj
def compare(
    store: str | None, /, names: tuple[str, ...], format: Format | None, output: Path | None, **given: Any
) -> None:
    """Test several models on the accounts of one snapshot that are new to them all."""
    from gtx.api.cascade import models

    rows = models.compare_models(names, **given, store=store)
    _print_figures(rows, format, output)


@cascade.command(epilog="Example: gtx cascade use weekly")
@click.argument("name", help="A name from `gtx cascade list`.")
@options.as_json
@click.pass_obj
def use(store: str | None, name: str, as_json: bool) -> None:
    """Choose the model that scores by default."""
    from gtx.api.cascade import models
    from gtx.cli.output.printing import print_json

    path = models.use_model(name, store=store)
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
