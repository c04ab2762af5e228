"""The recorded archive, changed at will, behind a server that notes what it sends."""

import re
import shutil
from contextlib import contextmanager

import pyarrow.parquet as pq

from tests.support import SHARED
from tests.support.servers import QuietHandler, serve_http


class StandIn:
    """`interfere(path)` may return (status, headers) in place of the true reply."""

    def __init__(self, folder):
        self.folder = shutil.copytree(SHARED / "data/archive", folder, copy_function=shutil.copyfile)
        self.sent, self.ignores_ranges, self.interfere = [], False, lambda path: None

    def path(self, table, chunk):
        return self.folder / f"mainnet/databases/default/canonical_execution_{table}/1000/{chunk}.parquet"

    def change(self, table, chunk, how, **options):
        pq.write_table(how(pq.read_table(self.path(table, chunk))), self.path(table, chunk), **options)

    def bytes_sent(self, table=""):
        return sum(size for path, size in self.sent if f"execution_{table}" in path)


@contextmanager
def serving(folder):
    archive = StandIn(folder)

    class Handler(QuietHandler):
        def do_GET(self):
            path = archive.folder / self.path.lstrip("/")
            status, headers = archive.interfere(self.path) or (200 if path.is_file() else 404, {})
            content = path.read_bytes() if status == 200 else b""
            if content and not archive.ignores_ranges:
                first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers["Range"]).groups()
                span = range(len(content))[
                    slice(int(first), int(last) + 1) if first else slice(-int(last), None)
                ]
                status, headers = 206, {"Content-Range": f"bytes {span[0]}-{span[-1]}/{len(content)}"}
                content = content[span.start : span.stop]
            archive.sent.append((self.path, len(content)))
            self.send_response(status)
            for header in (headers | {"Content-Length": len(content)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    with serve_http(Handler) as archive.url:
        yield archive
