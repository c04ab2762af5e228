import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtx.cli.options import JsonOption, RpcOption, SchedulerOption, new_app

if TYPE_CHECKING:
    from gtx.api.labelling import LabelSummary

app = new_app()


@app.command(epilog="Example: gtx label")
def label(
    context: typer.Context,
    add: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own labels, as address,label. They win over derived ones."),
    ] = None,
    forget_added: Annotated[
        bool, typer.Option("--forget-added", help="Remove the labels that you added before.")
    ] = False,
    exchanges: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Swap events of your own, as TOML, in place of any given before."),
    ] = None,
    rpc: RpcOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the sandwich attacks in the stored blocks, with their money and victims, and label accounts."""
    from gtx.api import labelling
    from gtx.cli.output.printing import print_json

    summary = labelling.label(
        add=add,
        forget_added=forget_added,
        exchanges=exchanges,
        rpc=rpc,
        scheduler=scheduler,
        store=context.obj,
    )
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)


def print_summary(summary: LabelSummary) -> None:
    from gtx.cli.output.text_table import render, width_of
    from gtx.etl.wording import count

    if summary.blocks:
        blocks = count(len(summary.blocks), "simulated block" if summary.simulated else "block")
        print(
            f"{count(summary.attacks, 'attack')} ({count(summary.sandwiches, 'sandwich', 'sandwiches')}) on "
            f"{count(summary.victims, 'victim')} in {blocks}, {len(summary.new_blocks):,} newly labelled."
        )
        print(
            f"{count(summary.attackers, 'attacking sender')} of {count(summary.bots, 'bot')}; "
            f"{count(summary.doubtful, 'doubtful sender')} left unlabelled."
        )
        print(
            f"Also {count(summary.arbitrages, 'arbitrage')}, {count(summary.liquidations, 'liquidation')} "
            f"and {count(summary.jit_liquidity, 'position')} of just-in-time liquidity."
        )
    if summary.user_labels or not summary.blocks:
        print(f"The store holds {count(summary.user_labels, 'label')} of your own.")
    if bots := summary.leading_bots:
        columns = [field.name for field in fields(bots[0])]
        print(
            "\n"
            + render(columns, [*map(astuple, bots)], width=width_of(sys.stdout), option_for_all="--json"),
            end="",
        )
