"""`gtx serve`."""

import logging
import os
import socket

import uvicorn

from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike
from gtx.server.app import create_app
from gtx.server.guard import is_loopback

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16


def serve(
    *, host: str = "127.0.0.1", port: int = 8765, token: str | None = None, store: StoreLike = None
) -> None:
    """Serve the report and a JSON API until interrupted. Port 0 picks a free one.

    Any host but loopback needs a token, which defaults to $GTX_SERVE_TOKEN.
    """
    token = token or os.environ.get("GTX_SERVE_TOKEN")
    if (token or not is_loopback(host)) and len(token or "") < _SHORTEST_TOKEN:
        raise InputError(
            f"Set GTX_SERVE_TOKEN to a secret of at least {_SHORTEST_TOKEN} characters, such as the output "
            "of `openssl rand -hex 16`. Only a server on localhost can do without one."
        )
    store = Store(store)
    store.manifest()  # refuse a folder that is no store now, and not at the first request
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Try another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK
        url = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
        log.info(f"Serving {store.root} at {url}. Ctrl-C stops it.")
        config = uvicorn.Config(create_app(store, token), log_config=None, access_log=False, ws="none")
        uvicorn.Server(config).run([listener])
