import typer

from gtx.cli.options import JsonOption, new_app

app = new_app()

_NEXT_STEPS = (
    'gtx sql "select attack_id, bot_id, revenue_ether, victim_loss_usd from attacks limit 10"',
    'gtx sql "from scores limit 10"',
    "gtx serve",
)


@app.command(epilog="Example: gtx demo")
def demo(context: typer.Context, as_json: JsonOption = False) -> None:
    """Run the whole pipeline on a simulated chain, with no key or network, into ./gtx-demo."""
    from gtx.api import demo as api
    from gtx.cli.commands.run import print_run
    from gtx.cli.commands.status import print_next_steps
    from gtx.cli.output.printing import print_json

    store = context.obj or api.DEMO_STORE
    shown = api.demo(store=store)
    if as_json:
        print_json(shown)
        return
    print("\nThis chain is simulated. Its figures show how gtx works, not how it does on Ethereum.\n")
    print(f"The rule found {shown.found_attacks:,} of the {shown.staged_attacks:,} staged attacks.")
    print_run(shown)
    print_next_steps(_NEXT_STEPS, store)
