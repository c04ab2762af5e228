"""`gtx report`."""

import os
from dataclasses import dataclass
from pathlib import Path

from gtx.api.saving import output_file
from gtx.etl.disk import write_atomically
from gtx.etl.store import Store, StoreLike
from gtx.report.findings import Findings
from gtx.report.page import render_page

DEFAULT_PATH = "gtx-report.html"


@dataclass(frozen=True)
class Report:
    path: Path
    parts: list[str]  # those that the store had data for


def write_report(output: str | os.PathLike[str] | None = None, *, store: StoreLike = None) -> Report:
    """Write one HTML page that works offline, by default ./gtx-report.html."""
    path = output_file(output or DEFAULT_PATH, DEFAULT_PATH)
    html, parts = render_page(store := Store(store), Findings(store))
    write_atomically(path, html.encode())
    return Report(path, parts)
