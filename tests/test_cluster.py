"""A real Dask scheduler and two worker processes give the rows of a local run."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

import gtx
from gtx.etl.store import Store
from tests.support import GTX, replay_node, run_gtx

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
BLOCKS = 160


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, {}
        self.start("scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json")
        self.client = stack.enter_context(
            Client(scheduler_file=folder / "scheduler.json", set_as_default=False)
        )
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]

    def start(self, *arguments):
        process = subprocess.Popen([DASK, *arguments, *LOOPBACK], cwd=self.folder, stderr=subprocess.DEVNULL)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def fill_up(self):
        while len(self.workers) < 2:
            worker = self.start("worker", self.address, "--nthreads", "1", "--no-nanny")
            self.workers[worker.pid] = worker
        self.client.wait_for_workers(2, timeout=60)

    def run_and_kill_a_busy_worker(self, store, *arguments):
        self.fill_up()
        pids = self.client.run(os.getpid)
        command = [GTX, "--store", store.root, *map(str, arguments), "--scheduler", self.address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
            while not (busy := [worker for worker, tasks in self.client.processing().items() if tasks]):
                assert run.poll() is None, f"no task reached the cluster: {run.stderr.read()}"
                time.sleep(0.01)
            self.workers.pop(pids[busy[0]]).kill()
            errors = run.stderr.read()
        assert run.returncode == 0, errors


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_every_step_survives_a_killed_worker(cluster, trained_store, tmp_path):
    local, shared = Store(tmp_path / "local"), Store(tmp_path / "shared")
    with replay_node("--repeat", BLOCKS) as url:
        for step in (
            ("fetch", "--blocks", f"1:+{BLOCKS}", "--rpc", url),
            ("label",),
            ("features", "build"),
            ("cascade", "score", "--model", trained_store.root / "models/cascade.safetensors"),
        ):
            run_gtx(local.root, *step)
            cluster.run_and_kill_a_busy_worker(shared, *step)
    for view in ("blocks", "transactions", "logs", "sandwiches", "labels", "features", "scores"):
        expected, found = (gtx.query(f"FROM {view} ORDER BY ALL", store=each) for each in (local, shared))
        assert expected.height, view
        assert found.equals(expected), view
    run_gtx(shared.root, "verify")


def test_an_absent_scheduler_is_named(trained_store):
    done = run_gtx(trained_store.root, "cascade", "score", "--scheduler", "tcp://127.0.0.1:1", ok=False)
    assert "No Dask scheduler answers" in done.stderr
