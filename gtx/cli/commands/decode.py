import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.etl.errors import InputError


@click.command(
    epilog='Example: gtx decode "Sync(uint112 reserve0, uint112 reserve1)"\n\n'
    "Example: gtx decode pool.json --name pool --address 0x88e6a0c2ddd26feeb64f039a2c41296fcb3f5640",
    cls=Command,
)
@click.argument(
    "signature_or_abi",
    type=options.TEXT_OR_PATH,
    required=False,
    help="An event's signature, or an ABI file.",
)
@click.option("--name", metavar="NAME", help="The view's name, or the views' prefix. Default: the event's.")
@click.option(
    "--address",
    multiple=True,
    type=options.TEXT_OR_PATH,
    metavar="FILE_OR_LIST",
    help="Only the logs of these contracts.",
)
@click.option("--remove", metavar="NAME", help="Remove a decoded view instead.")
@options.as_json
@click.pass_obj
def decode(
    store: str | None,
    signature_or_abi: str | None,
    name: str | None,
    address: tuple[str, ...],
    remove: str | None,
    as_json: bool,
) -> None:
    """Add a view with typed columns for an event, or for each event of an ABI."""
    from gtx.api import decoding
    from gtx.cli.output.printing import print_json
    from gtx.etl.sources.files.tables.addresses import read_addresses

    if remove is not None and signature_or_abi is None:
        decoding.remove_decoded(remove, store=store)
        if as_json:
            print_json({"removed": remove})
        else:
            print(f"Removed the view {remove}.")
        return
    if remove is not None or signature_or_abi is None:
        raise InputError("Give a signature or an ABI file, or else --remove NAME. See `gtx decode --help`.")
    contracts = [each for given in address for each in read_addresses(given)] if address else None
    decoded = decoding.decode(signature_or_abi, name=name, address=contracts, store=store)
    if as_json:
        print_json(decoded)
    else:
        print(*decoded, sep="\n")
