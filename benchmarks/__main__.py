"""Run the benchmarks, and print one Markdown table for each."""

import argparse
import os
import platform
from importlib import import_module

BENCHMARKS = (
    "fetch",
    "archive",
    "label",
    "queries",
    "features",
    "cascade",
    "report",
    "run",
    "check",
    "commands",
    "aged_store",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--large", action="store_true", help="add the cases at ten times the size")
options = parser.parse_args()

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in options.names or BENCHMARKS:
    print(f"\n## {name}\n\n| Case | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    for row in import_module(f"benchmarks.{name}").run(options.large):
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        print(f"| {row.case} | {row.measured} | {row.target} | {met} |", flush=True)
