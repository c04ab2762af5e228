import io
import sys

from gtx.etl.runtime import progress as module
from gtx.etl.runtime.progress import progress


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


def test_a_notebook_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := NotebookStream())
    monkeypatch.setenv("TERM", "xterm-color")  # as ipykernel sets it
    with progress("Fetching", 4, "blocks") as advance:
        advance(4)
    assert "Fetching" in stream.getvalue() and "4/4" in stream.getvalue()


def test_elsewhere_there_are_only_log_records(monkeypatch, capsys, caplog):
    monkeypatch.setattr(module, "_OPENING_SECONDS", 0)
    monkeypatch.setattr(module, "_FIRST_LINE_SECONDS", 0)
    with progress("Fetching", 4, "blocks") as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")
    assert "Fetching: 1 of 4 blocks" in caplog.text
