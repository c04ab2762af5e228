import subprocess
import sys

import pytest

from tests.cascade.toy import as_table, toy_accounts

# The command, in which one function of the worker threads presses Ctrl-C and never returns.
STALLING_GTX = """
import signal, sys, threading, time
from unittest.mock import patch
from gtx.cli import main

def stall(*arguments, first=threading.Lock()):
    with first:
        while True:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)
with patch(sys.argv.pop(1), stall):
    main()
"""


@pytest.mark.parametrize(
    ("command", "stalled"),
    [
        ("train", "stage1.svm_fitting.fit_svm"),
        ("evaluate", "stage1.svm_fitting.fit_svm"),
        ("score", "stage1.svm.place"),
    ],
)
def test_a_command_ends_without_waiting_and_saves_nothing(command, stalled, toy_model, store, tmp_path):
    normal = 5000 if command == "score" else 100
    as_table(toy_accounts(50, normal)).write_parquet(table := tmp_path / "table.parquet")
    toy_model.save(model := store.root / "models/cascade.safetensors")
    before = model.read_bytes()

    arguments = [f"gtx.cascade.{stalled}", "--store", store.root, "cascade", command, "--features", table]
    done = subprocess.run(
        [sys.executable, "-c", STALLING_GTX, *arguments], capture_output=True, text=True, timeout=300
    )

    assert (done.returncode, done.stdout, done.stderr.strip()) == (130, "", "")
    assert [path for path in store.root.rglob("*") if path.is_file()] == [model]
    assert model.read_bytes() == before
