import click

from gtx.cli.arguments import Command


@click.command(epilog="Example: gtx serve --port 8000", cls=Command)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Listen here. Beyond this machine it needs $GTX_SERVE_TOKEN.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="0 picks a free one.")
@click.pass_obj
def serve(store: str | None, host: str, port: int) -> None:
    """Serve the report over the whole store, and checks, features and scores as JSON."""
    from gtx.server.running import serve

    serve(host=host, port=port, store=store)
