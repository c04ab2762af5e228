import sys
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

import click

from gtx.cli import options
from gtx.cli.arguments import Command

if TYPE_CHECKING:
    from gtx.api.labelling import LabelSummary


@click.command(epilog="Example: gtx label", cls=Command)
@options.file("--add", help="Your own labels, as address,label. They win over derived ones.")
@click.option("--forget-added", is_flag=True, help="Remove the labels that you added before.")
@options.file("--exchanges", help="Swap events of your own, as TOML, in place of any given before.")
@options.rpc
@options.scheduler
@options.as_json
@click.pass_obj
def label(store: str | None, /, as_json: bool, **given: Any) -> None:
    """Find the sandwich attacks in the stored blocks, with their money and victims, and label accounts."""
    from gtx.api import labelling
    from gtx.cli.output.printing import print_json

    summary = labelling.label(**given, store=store)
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
