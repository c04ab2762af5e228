import typer

from gtx.cli.options import JsonOption, new_app

app = new_app()

_NEXT_STEPS = (
    'gtx sql "from scores limit 10"',
    'gtx sql "select pool, count(*) from sandwiches group by all order by 2 desc limit 5"',
    "gtx report",
)


@app.command(epilog="Example: gtx demo")
def demo(context: typer.Context, as_json: JsonOption = False) -> None:
    """Run the whole pipeline on a simulated chain, with no key or network, into ./gtx-demo."""
    from gtx.api import demo as api
    from gtx.cli.cascade_text import describe_training
    from gtx.cli.label import print_summary
    from gtx.cli.output import print_json
    from gtx.cli.status import print_next_steps

    store = context.obj or api.DEMO_STORE
    shown = api.demo(store=store)
    if as_json:
        print_json(shown)
        return
    print("\nThis chain is simulated. Its figures show how gtx works, not how it does on Ethereum.\n")
    print_summary(shown.labels)
    print(f"\n{describe_training(shown.trained)}\n")
    print(
        f"One simulated exchange is hidden from `gtx label`. The model suspects "
        f"{shown.hidden_attackers_suspected:,} of the {shown.hidden_attackers:,} attackers\n"
        f"that work only there, and {shown.honest_accounts_suspected:,} "
        f"of {shown.honest_accounts:,} honest accounts."
    )
    print_next_steps(_NEXT_STEPS, store)
