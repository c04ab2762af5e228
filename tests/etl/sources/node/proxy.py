"""A node in front of a node, for the misbehaviour that the replay server lacks."""

import json
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import requests

from tests.support.servers import QuietHandler, serve_http


class Http(NamedTuple):
    """A whole response, in place of the node's."""

    status: int
    body: object
    headers: tuple = ()


class Proxy:
    """`refuse(calls)` may return an `Http`, and `alter(call, reply)` may change a reply in place."""

    def __init__(self, upstream, refuse, alter):
        self.upstream, self.refuse, self.alter = upstream, refuse, alter
        self.url, self.calls, self.times = None, [], []

    def blocks_asked_for(self):
        return {
            int(call["params"][0], 16)
            for call in self.calls
            if call["method"] == "eth_getBlockByNumber" and call["params"][1]
        }

    def respond(self, request):
        calls = request if isinstance(request, list) else [request]
        self.calls += calls
        self.times += [time.monotonic()] * len(calls)
        if self.refuse and (refusal := self.refuse(calls)):
            return refusal
        replies = {reply["id"]: reply for reply in requests.post(self.upstream, json=calls).json()}
        for call in calls if self.alter else []:
            self.alter(call, replies[call["id"]])
        return Http(200, list(replies.values()) if calls is request else replies[request["id"]])


def error(code, message, id=None):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def fail(reply, code, message):
    del reply["result"]
    reply["error"] = {"code": code, "message": message}


def is_call(call, method, block):
    return call["method"] == method and call["params"][0] == hex(block)


@contextmanager
def proxy(upstream, *, refuse=None, alter=None):
    front = Proxy(upstream, refuse, alter)

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            status, body, headers = front.respond(
                json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            )
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for header in (("Content-Length", len(content)), *headers):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

    with serve_http(Handler) as front.url:
        yield front
