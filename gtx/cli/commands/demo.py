import click

from gtx.cli import options
from gtx.cli.arguments import Command

_NEXT_STEPS = (
    'gtx sql "select attack_id, bot_id, revenue_ether, victim_loss_usd from attacks limit 10"',
    'gtx sql "from scores limit 10"',
    "gtx serve",
)


@click.command(epilog="Example: gtx demo", cls=Command)
@options.as_json
@click.pass_obj
def demo(store: str | None, as_json: bool) -> None:
    """Run the whole pipeline on a simulated chain, with no key or network, into ./gtx-demo."""
    from gtx.api import demo as api
    from gtx.cli.commands.run import print_run
    from gtx.cli.commands.status import print_next_steps
    from gtx.cli.output.printing import print_json

    store = store or str(api.DEMO_STORE)
    shown = api.demo(store=store)
    if as_json:
        print_json(shown)
        return
    print("\nThis chain is simulated. Its figures show how gtx works, not how it does on Ethereum.\n")
    print(f"The rule found {shown.found_attacks:,} of the {shown.staged_attacks:,} staged attacks.")
    print_run(shown)
    print_next_steps(_NEXT_STEPS, store)
