"""`gtx fetch --blocks` against cryo and ethereum-etl, each writing blocks, transactions and logs.

The replay node cycles 65 real blocks, so repeated calldata flatters every size on disk measured with it.
Sizes are therefore also compared on real blocks that occur once.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from tenacity import retry, stop_after_attempt

from benchmarks.harness import GTX, Row, Timing, in_turn, peer_environment, serve, speedup, timed
from gtx.etl.disk import bytes_under
from gtx.etl.store import Store

BLOCKS = range(1, 1001)
TRANSACTIONS = 163_636
REAL_RUN = range(17_686_110, 17_686_133)
CRYO_DEFAULTS: dict[str, int] = {}
CRYO_SETTINGS = [
    {"chunk_size": 100},
    {"chunk_size": 50, "max_concurrent_chunks": 2, "max_concurrent_requests": 16},
    {"chunk_size": 100, "max_concurrent_chunks": 8, "max_concurrent_requests": 400},
]
UNITS_A_SECOND, UNITS_A_BLOCK, LIMITED_BLOCKS = 1000, 520, range(1, 101)

_FREEZE = "import cryo, json, sys; cryo.freeze(['blocks', 'transactions', 'logs'], **json.loads(sys.argv[1]))"


def run(large: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(Path(scratch))
        with _node("--repeat", len(BLOCKS)) as url:
            yield from _without_latency(tools, url)
        with _node("--repeat", len(BLOCKS), "--latency-ms", 50) as url:
            yield from _with_latency(tools, url)
        with _node() as url:
            tools.gtx(url, REAL_RUN)
            tools.cryo(url, REAL_RUN, CRYO_DEFAULTS)
            yield tools.sizes(f"size on disk, {len(REAL_RUN)} real blocks")
        with _node("--repeat", len(LIMITED_BLOCKS), "--units", UNITS_A_SECOND) as url:
            yield from _under_a_limit(tools, url)
        if large:
            with _node("--repeat", 10 * len(BLOCKS)) as url:  # the server holds about 14 GB
                yield _memory("10,000", tools.gtx(url, range(1, 10 * len(BLOCKS) + 1)))


_node = partial(serve, "replay_node.py", "blocks/ethereum")


class Tools:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.cryo_python = peer_environment("cryo") / "python"

    def empty_folder(self, name: str) -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        (self.scratch / name).mkdir()
        return self.scratch / name

    def gtx(self, url: str, blocks: range) -> Timing:
        store = self.empty_folder("gtx")
        timing = timed(
            GTX, "--store", store, "fetch", "--blocks", f"{blocks.start}:{blocks.stop}", "--rpc", url
        )
        _check_count("gtx", blocks, Store(store).manifest().rows("transactions"))
        return timing

    @retry(stop=stop_after_attempt(3), reraise=True)  # its Python binding now and then segfaults
    def cryo(self, url: str, blocks: range, settings: dict[str, int]) -> Timing:
        folder = self.empty_folder("cryo")
        options = {"blocks": [f"{blocks.start}:{blocks.stop}"], "rpc": url, "output_dir": str(folder)}
        timing = timed(self.cryo_python, "-c", _FREEZE, json.dumps(options | settings | {"verbose": False}))
        _check_count("cryo", blocks, sum(pq.read_metadata(f).num_rows for f in folder.glob("*transactions*")))
        return timing

    def best_cryo(self, url: str) -> Callable[[], Timing]:
        tried = [partial(self.cryo, url, BLOCKS, settings) for settings in CRYO_SETTINGS]
        return min(tried, key=lambda attempt: attempt().seconds)

    def ethereum_etl(self, url: str, blocks: range) -> float:
        """Its two exports: transactions lack gas used and status until receipts are fetched by hash."""
        tools = peer_environment("ethereum-etl")
        folder = self.empty_folder("ethereum-etl")
        transactions, hashes = folder / "transactions.csv", folder / "hashes.txt"
        export = partial(timed, tools / "ethereumetl")
        first = export(
            *("export_blocks_and_transactions", "-p", url, "-s", blocks[0], "-e", blocks[-1]),
            *("--blocks-output", folder / "blocks.csv", "--transactions-output", transactions),
        )
        with transactions.open() as rows:
            listed = [row.partition(",")[0] for row in rows][1:]
        hashes.write_text("\n".join(listed))
        second = export(
            *("export_receipts_and_logs", "-p", url, "--transaction-hashes", hashes),
            *("--receipts-output", folder / "receipts.csv", "--logs-output", folder / "logs.csv"),
        )
        _check_count("ethereum-etl", blocks, len(listed))
        return first.seconds + second.seconds

    def sizes(self, case: str) -> Row:
        ours = bytes_under(self.scratch / "gtx")
        theirs = sum(file.stat().st_size for file in (self.scratch / "cryo").glob("*.parquet"))
        measured = f"{ours / theirs:.2f} of cryo's ({ours / 1e6:.1f} MB against {theirs / 1e6:.1f} MB)"
        return Row(case, measured, "at most 1", ours <= theirs)


def _check_count(tool: str, blocks: range, transactions: int) -> None:
    if blocks == BLOCKS and transactions != TRANSACTIONS:
        raise RuntimeError(f"{tool} wrote {transactions:,} transactions, not {TRANSACTIONS:,}")


def _without_latency(tools: Tools, url: str) -> Iterator[Row]:
    times = in_turn({"gtx": partial(tools.gtx, url, BLOCKS), "cryo": tools.best_cryo(url)}, rounds=5)
    ours = times["gtx"]
    yield speedup("fetch 1,000 blocks, against cryo tuned", ours.seconds, times["cryo"].seconds, 2.5)
    yield tools.sizes("size on disk, 1,000 replayed blocks")
    yield _memory("1,000", ours)
    yield speedup(
        "fetch 1,000 blocks, against ethereum-etl", ours.seconds, tools.ethereum_etl(url, BLOCKS), 20
    )


def _with_latency(tools: Tools, url: str) -> Iterator[Row]:
    contenders = {"gtx": partial(tools.gtx, url, BLOCKS), "tuned": tools.best_cryo(url)}
    times = in_turn(contenders | {"defaults": partial(tools.cryo, url, BLOCKS, CRYO_DEFAULTS)}, rounds=5)
    ours = times["gtx"].seconds
    yield speedup("fetch at 50 ms latency, against cryo's defaults", ours, times["defaults"].seconds, 2)
    yield speedup("fetch at 50 ms latency, against cryo tuned", ours, times["tuned"].seconds, 1)


def _under_a_limit(tools: Tools, url: str) -> Iterator[Row]:
    timing = tools.gtx(url, LIMITED_BLOCKS)
    # The server's bucket starts full, so the budget is a second's more than the run's length.
    used = len(LIMITED_BLOCKS) * UNITS_A_BLOCK / (UNITS_A_SECOND * (timing.seconds + 1))
    yield Row(
        "share of a free tier's budget used", f"{used:.0%} ({timing.seconds:.1f} s)", "85%", used >= 0.85
    )
    first = re.search(r"(\d+) of \d+ blocks, about \d+:(\d+):(\d+) left", timing.stderr)
    assert first, timing.stderr
    estimate = 60 * int(first[2]) + int(first[3])
    really = (len(LIMITED_BLOCKS) - int(first[1])) * UNITS_A_BLOCK / UNITS_A_SECOND
    measured = f"{estimate} s, when the budget allowed {really:.0f} s"
    yield Row("first estimate of the time left", measured, "within 25%", abs(estimate / really - 1) <= 0.25)


def _memory(blocks: str, timing: Timing) -> Row:
    return Row(
        f"peak memory, {blocks} blocks", f"{timing.peak_mb:.0f} MB", "1,000 MB", timing.peak_mb <= 1000
    )
