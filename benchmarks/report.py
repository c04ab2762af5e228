"""The report and the server, on a simulated day of mainnet's size."""

import asyncio
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import sync_playwright

import gtx
from benchmarks.harness import CACHE, GTX, Row, timed
from gtx.etl.store import Store
from gtx.featurestore.scores import scores_path
from gtx.simulation import Scenario, simulate

_BLOCKS, _ACCOUNTS = 7200, 1_000_000
_CLIENTS, _REQUESTS_PER_CLIENT = 8, 1000


def run(large: bool) -> Iterator[Row]:
    store = a_day()
    addresses = gtx.query("SELECT address FROM scores ORDER BY hash(address)", store=store)[
        "address"
    ].to_list()
    attacks = gtx.query("SELECT count(*) FROM attacks", store=store).item()
    written = timed(GTX, "--store", store.root, "report", "--output", path := CACHE / "day.html")
    yield Row(
        f"`gtx report`: {attacks:,} attacks, {len(addresses):,} scored accounts",
        f"{written.seconds:.1f} s, {written.peak_mb:.0f} MB of memory; "
        f"a file of {path.stat().st_size / 1e6:.0f} MB",
    )
    opening, searching = _time_the_page(path, addresses[0])
    yield Row(
        "Opening it in Chromium", f"{opening:.2f} s; the first search {searching:.2f} s", "2 s", opening < 2
    )

    command = [GTX, "--store", store.root, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            for kind in ("features", "scores"):
                paths = [f"/api/{kind}/{address}" for address in addresses[: _CLIENTS * _REQUESTS_PER_CLIENT]]
                [first] = asyncio.run(_ask(port, paths[:1]))
                seconds = asyncio.run(_ask_together(port, paths))
                middle, high = 1000 * median(seconds), 1000 * quantiles(seconds, n=100)[-1]
                measured = f"{high:.1f} ms; median {middle:.1f} ms; the first request {first:.2f} s"
                yield Row(
                    f"`/api/{kind}`, 99th percentile with {_CLIENTS} clients", measured, "10 ms", high < 10
                )
        finally:
            server.kill()


def a_day() -> Store:
    store = Store(CACHE / "day")
    if not scores_path(store).exists():
        simulate(store, _BLOCKS - len(store.manifest().covered()), Scenario(accounts=_ACCOUNTS))
        for step in (gtx.label, gtx.build_features, gtx.train, gtx.score):
            step(store=store)
    return store


def _time_the_page(path: Path, address: str) -> tuple[float, float]:
    """The medians of three rounds, until the tables are drawn and until an account is shown."""
    opening, searching = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_context(offline=True).new_page()
            started = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("body:not([aria-busy])")
            opened = time.perf_counter()
            page.evaluate(f"location.hash = '#account/{address}'")
            page.wait_for_selector("#detail h1")
            opening.append(opened - started)
            searching.append(time.perf_counter() - opened)
            page.close()
    return median(opening), median(searching)


async def _ask_together(port: int, paths: list[str]) -> list[float]:
    by_client = await asyncio.gather(*(_ask(port, paths[client::_CLIENTS]) for client in range(_CLIENTS)))
    return [each for seconds in by_client for each in seconds]


async def _ask(port: int, paths: list[str]) -> list[float]:
    """One request after another, with no pause. An HTTP library would take more time than the server."""
    replies, requests = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for path in paths:
        started = time.perf_counter()
        requests.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        header = await replies.readuntil(b"\r\n\r\n")
        assert header.startswith(b"HTTP/1.1 200"), header
        await replies.readexactly(int(re.search(rb"content-length: (\d+)", header)[1]))
        seconds.append(time.perf_counter() - started)
    requests.close()
    return seconds
