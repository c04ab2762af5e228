from typing import Annotated

import typer

from gtx.cli.options import AddressesOption, EtherscanUrlOption, JsonOption, RateOption, RpcOption, new_app

app = new_app()


@app.command(epilog="Example: gtx fetch --addresses accounts.csv")
def fetch(
    context: typer.Context,
    addresses: AddressesOption = None,
    blocks: Annotated[
        str | None,
        typer.Option("--blocks", "-b", metavar="RANGES", help="As in cryo: 17M:17.1M, 17M:+100, -7200:"),
    ] = None,
    rpc: RpcOption = None,
    etherscan_url: EtherscanUrlOption = None,
    chain: Annotated[
        str | None, typer.Option(metavar="NAME_OR_ID", help="Default: the store's, the node's, or ethereum.")
    ] = None,
    rate: RateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch accounts' histories, or whole blocks, into the store."""
    from gtx.api import fetching
    from gtx.cli.output import print_json
    from gtx.etl.progress import count

    fetched = fetching.fetch(
        addresses=addresses,
        blocks=blocks,
        rpc=rpc,
        etherscan_url=etherscan_url,
        chain=chain,
        rate=rate,
        store=context.obj,
    )
    if as_json:
        print_json(fetched)
    else:
        print(
            f"{count(fetched.addresses, 'history is', 'histories are')} whole over blocks {fetched.blocks}, "
            f"with {count(fetched.new_transactions, 'new transaction')}."
        )
