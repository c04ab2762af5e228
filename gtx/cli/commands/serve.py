from typing import Annotated

import typer

from gtx.cli.options import new_app

app = new_app()


@app.command(epilog="Example: gtx serve --port 8000")
def serve(
    context: typer.Context,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Listen here. Beyond this machine it needs $GTX_SERVE_TOKEN."),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8765,
) -> None:
    """Serve the report over the whole store, and checks, features and scores as JSON."""
    from gtx.server.running import serve

    serve(host=host, port=port, store=context.obj)
