"""A scriptable Etherscan on loopback, for the behaviours that the replay server lacks."""

import json
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from tests.support.servers import QuietHandler, serve_http

ALICE, BOB, OTHER = ("0x" + digit * 40 for digit in "abc")


def rows_in_blocks(blocks, sender=ALICE):
    return [
        {
            "blockNumber": str(block),
            "timeStamp": str(1_600_000_000 + 12 * block),
            "hash": f"{sender[:4]}{index:062x}",
            "nonce": str(index),
            "transactionIndex": str(index),
            "from": sender,
            "to": OTHER,
            "contractAddress": "",
            "value": "1",
            "gas": "21000",
            "gasUsed": "21000",
            "gasPrice": "1",
            "isError": "0",
            "input": "0x",
        }
        for index, block in enumerate(sorted(blocks))
    ]


def refusal(text):
    return {"status": "0", "message": "NOTOK", "result": text}


class Explorer:
    """`interfere(query)` may return a reply, or (status, reply, *headers), in place of the true one."""

    def __init__(self):
        self.rows, self.head, self.cap, self.queries = [], 1000, 1000, []
        self.interfere = lambda query: None

    @property
    def txlist_queries(self):
        return [query for query in self.queries if query["action"] == "txlist"]

    def answer(self, query):
        self.queries.append(query)
        if reply := self.interfere(query):
            return reply
        if query["action"] != "txlist":
            return {"jsonrpc": "2.0", "result": {"number": hex(self.head)}}
        first, last, page, offset = (int(query[key]) for key in ("startblock", "endblock", "page", "offset"))
        if page * offset > 10_000:
            return {"status": "0", "message": "Result window is too large", "result": None}
        rows = [
            row
            for row in self.rows
            if query["address"] in (row["from"], row["to"]) and first <= int(row["blockNumber"]) <= last
        ]
        rows = rows[::-1] if query["sort"] == "desc" else rows
        size = min(offset, self.cap)
        rows = rows[(page - 1) * size : page * size]
        return {
            "status": "1" if rows else "0",
            "message": "OK" if rows else "No transactions found",
            "result": rows,
        }


@contextmanager
def serving():
    explorer = Explorer()

    class Handler(QuietHandler):
        def do_GET(self):
            reply = explorer.answer(dict(parse_qsl(urlsplit(self.path).query)))
            status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    with serve_http(Handler) as url:
        explorer.url = f"{url}/api"
        yield explorer
