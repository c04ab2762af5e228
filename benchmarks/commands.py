"""Every command as a whole process, and its Python function with the libraries already imported."""

import io
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from pathlib import Path
from statistics import median
from typing import NamedTuple

import gtx
from benchmarks.harness import GTX, SHARED, Row, in_turn, serve, timed
from gtx.api.cascade.models import open_model
from gtx.api.watching.watch import Watcher
from gtx.etl.store import Store
from gtx.simulation import Scenario, simulate

LABELS = SHARED / "data/accounts/labels.csv"
BUSIEST = "SELECT from_address, count(*) AS sent FROM transactions GROUP BY 1 ORDER BY 2 DESC LIMIT 10"


class Size(NamedTuple):
    node_blocks: int
    histories: int
    export: tuple[object, ...]
    simulated_blocks: int
    simulated_accounts: int


SIZES = {
    "small": Size(100, 100, (SHARED / "data/exports/ethereum-etl/stream", None), 720, 60_000),
    "large": Size(1000, 2049, (SHARED / "data/accounts/txlist.csv.gz", LABELS), 7200, 400_000),
}


class Step(NamedTuple):
    name: str
    store: str
    arguments: tuple[object, ...]
    function: Callable[..., object]
    options: dict[str, object]


def run(large: bool) -> Iterator[Row]:
    quick = in_turn(
        {
            "gtx": lambda: timed(GTX, "sql", "select 1"),
            "duckdb": lambda: timed(sys.executable, "-c", "import duckdb"),
        },
        rounds=21,
    )
    ratio = quick["gtx"].seconds / quick["duckdb"].seconds
    measured = f"{ratio:.2f}× ({quick['gtx'].seconds:.3f} s against {quick['duckdb'].seconds:.3f} s)"
    yield Row('`gtx sql "select 1"` over `import duckdb`', measured, "at most 2×", ratio <= 2)

    os.environ["ETHERSCAN_API_KEY"] = "any"
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
        demo = timed(GTX, "--store", f"{scratch}/demo", "demo").seconds
        yield Row("`gtx demo`", f"{demo:.1f} s", "under 60 s", demo < 60)
        gtx.demo(store=f"{scratch}/warm")
        results = {name: dict(_time_steps(Path(scratch, name), size)) for name, size in SIZES.items()}
        for step in results["small"]:
            yield Row(f"`gtx {step}`", "; ".join(f"{name}: {results[name][step]}" for name in SIZES))
        seconds = _seconds_to_judge_a_block(Store(f"{scratch}/large/python/chain"))
        yield Row("Watching: one new block, simulated", f"{seconds:.2f} s", "well within 12 s", seconds < 4)


def _time_steps(folder: Path, size: Size) -> Iterator[tuple[str, str]]:
    truth = simulate(folder / "cli/chain", size.simulated_blocks, Scenario(accounts=size.simulated_accounts))
    shutil.copytree(folder / "cli/chain", folder / "python/chain")
    bot = truth.filter("is_attacker").sort("legs")["address"][-1]
    (listed := folder / "listed.csv").write_text("\n".join(LABELS.read_text().split()[: size.histories + 1]))
    with (
        serve("replay_node.py", "blocks/ethereum", "--repeat", size.node_blocks) as node,
        serve("replay_etherscan.py", "accounts/txlist.csv.gz") as explorer,
    ):
        for step in (*_filling_steps(size, node, explorer, listed), *_using_steps(folder, bot)):
            process = timed(GTX, "--store", folder / "cli" / step.store, *step.arguments)
            started = time.perf_counter()
            step.function(**step.options, store=folder / "python" / step.store)
            in_python = time.perf_counter() - started
            yield (
                step.name,
                f"{process.seconds:.2f} s ({process.cpu_seconds:.1f} core-s), Python {in_python:.2f} s",
            )


def _step(name: str, store: str, function: Callable[..., object], *given: str, **options: object) -> Step:
    """One set of options serves both. Those named in `given` are the command's arguments."""
    arguments: list[object] = [word for word in name.split() if not word.startswith("-")]
    for option, value in options.items():
        if value is not None:
            arguments += [value] if option in given else [f"--{option.replace('_', '-')}", value]
    return Step(name, store, tuple(arguments), function, options)


def _filling_steps(size: Size, node: str, explorer: str, listed: Path) -> list[Step]:
    export, owners = size.export
    return [
        _step("fetch --blocks", "blocks", gtx.fetch, blocks=f"1:+{size.node_blocks}", rpc=node),
        _step(
            "fetch --addresses", "histories", gtx.fetch, addresses=listed, etherscan_url=explorer, rate=5000
        ),
        _step("import", "imported", gtx.import_files, "paths", paths=export, addresses=owners),
    ]


def _using_steps(folder: Path, bot: str) -> list[Step]:
    export = _step("features export", "chain", gtx.export_features)
    return [
        _step("label", "chain", gtx.label),
        _step("features build", "chain", gtx.build_features),
        _step("features list", "chain", gtx.list_features),
        _step("features show", "chain", gtx.show_features, "address", address=bot),
        export._replace(arguments=(*export.arguments, "--output", folder / "features.parquet")),
        _step("features correlate", "chain", gtx.correlate_features),
        _step("cascade train", "chain", gtx.train),
        _step("cascade score", "chain", gtx.score),
        _step("cascade score --addresses", "chain", gtx.score, addresses=bot),
        _step("cascade explain", "chain", gtx.explain, "address", address=bot),
        _step("cascade evaluate --repeats=2", "chain", gtx.evaluate, repeats=2),
        _step("report", "chain", gtx.write_report, output=folder / "report.html"),
        _step("sql", "chain", gtx.query, "sql", sql=BUSIEST),
        _step("status", "chain", gtx.status),
        _step("verify", "chain", gtx.verify),
        Step("features remove", "chain", ("features", "remove", "full"), _remove_snapshot, {}),
    ]


def _remove_snapshot(store: Path) -> object:
    return gtx.remove_features("full", store=store)


def _seconds_to_judge_a_block(store: Store) -> float:
    watcher, seconds = Watcher(store, open_model(store)), []
    for _ in range(5):
        simulate(store, 1)
        started = time.perf_counter()
        list(watcher.catch_up())
        seconds.append(time.perf_counter() - started)
    return median(seconds)
