"""A real Dask scheduler and two worker processes give the rows of a local run."""

import os
import re
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from distributed import Client, WorkerPlugin

import gtx
from gtx.etl.errors import SourceError
from gtx.etl.runtime import cluster as connection
from gtx.etl.runtime.tasks import open_runner
from gtx.etl.store import Store
from tests.etl.sources.node.proxy import is_call, proxy
from tests.support import replay, replay_node, run_gtx
from tests.support.processes import PATIENCE_SECONDS, running, running_gtx, wait_until
from tests.support.servers import closed_port, silent_port

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
BLOCKS = 160

pytestmark = pytest.mark.slow


def saboteur(order):
    """When a task starts, one worker takes the `order` file and sends the signal that it names."""

    class Saboteur(WorkerPlugin):  # local, so that it is sent to the workers whole
        def transition(self, key, start, finish, **_):
            if finish == "executing":
                with suppress(FileNotFoundError):
                    pid, how = map(int, order.rename(order.with_suffix(".taken")).read_text().split())
                    os.kill(pid or os.getpid(), how)

    return Saboteur()


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers, self.order = folder, stack, [], folder / "order"
        self.scheduler = self.start("scheduler", "--port", 0)
        announced = re.compile(r"Scheduler at: +(\S+)\n")
        self.address = self.scheduler.wait_until(lambda: announced.search(self.scheduler.messages()))[1]

    def start(self, *arguments):
        return self.stack.enter_context(running(DASK, *arguments, *LOOPBACK, cwd=self.folder))

    def fill_up(self, size):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < size:
            options = ("--nthreads", 1, "--no-nanny", "--memory-limit", 0)
            self.workers.append(self.start("worker", self.address, *options))
        with Client(self.address, timeout=PATIENCE_SECONDS, set_as_default=False) as client:
            pids = {worker.pid for worker in self.workers}
            wait_until(lambda: set(client.run(os.getpid, on_error="ignore").values()) == pids)
            client.register_plugin(saboteur(self.order), name="saboteur")

    def at_the_next_task(self, how, process=None):
        """Signal a process, or else the worker that has the task."""
        self.order.write_text(f"{process.pid if process else 0} {how:d}")

    def run_and_kill_a_busy_worker(self, store, *arguments):
        self.fill_up(2)
        self.at_the_next_task(signal.SIGKILL)
        run_gtx(store.root, *arguments, "--scheduler", self.address)
        assert not self.order.exists(), "no task reached the cluster"
        wait_until(lambda: -signal.SIGKILL in [worker.poll() for worker in self.workers])


@pytest.fixture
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


def test_the_archive_gives_the_rows_of_a_local_run(cluster, tmp_path):
    local, shared = Store(tmp_path / "local"), Store(tmp_path / "shared")
    with replay("replay_archive.py", "archive") as url:
        step = ("fetch", "--blocks", "12914944,17686110,22431083:+2", "--archive-url", url)
        run_gtx(local.root, *step)
        cluster.run_and_kill_a_busy_worker(shared, *step)
        for store, scheduler in ((local, None), (shared, cluster.address)):
            gtx.fetch(blocks=12914944, traces=True, archive_url=url, scheduler=scheduler, store=store)
    for view in ("blocks", "transactions", "logs", "ether_transfers"):
        expected, found = (gtx.query(f"FROM {view} ORDER BY ALL", store=each) for each in (local, shared))
        assert expected.height and found.equals(expected), view


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "shut down"])
def test_a_scheduler_that_dies_mid_run_is_named(cluster, store, node_url, recorded_blocks, how):
    block, released = recorded_blocks[-1], threading.Event()

    def stall(calls):
        if is_call(calls[0], "eth_getBlockByNumber", block):
            released.wait(PATIENCE_SECONDS)

    cluster.fill_up(1)
    cluster.at_the_next_task(how, cluster.scheduler)
    with proxy(node_url, refuse=stall) as node:
        arguments = ("fetch", "--blocks", block, "--rpc", node.url, "--scheduler", cluster.address)
        with running_gtx(store.root, *arguments) as fetch:
            assert fetch.finish() == 1
            assert "\nerror: The Dask scheduler went away" in fetch.messages()
        released.set()


def test_a_frozen_scheduler_is_not_waited_for(cluster, store, monkeypatch):
    cluster.fill_up(1)
    cluster.at_the_next_task(signal.SIGSTOP, cluster.scheduler)
    with open_runner(store.root, cluster.address) as runner, pytest.raises(SourceError, match="went away"):
        monkeypatch.setattr(connection, "_LONGEST_SILENCE_SECONDS", 2)
        list(runner.map(abs, range(1000)))


def test_a_frozen_worker_is_replaced(cluster, store, monkeypatch, caplog):
    cluster.fill_up(2)
    with open_runner(store.root, cluster.address) as runner:
        monkeypatch.setattr(connection, "_LONGEST_SILENCE_SECONDS", 5)
        cluster.at_the_next_task(signal.SIGSTOP)
        assert sorted(runner.map(abs, range(-3, 0))) == [1, 2, 3]
    assert "are frozen" in caplog.text


def test_a_task_fails_with_its_own_error_or_with_the_last_worker(cluster, store, tmp_path, monkeypatch):
    cluster.fill_up(1)
    monkeypatch.setattr(connection, "_LONGEST_WITHOUT_WORKERS_SECONDS", 1)
    with open_runner(store.root, cluster.address) as runner:
        with pytest.raises(FileNotFoundError):
            list(runner.map(os.stat, [tmp_path / "absent"]))
        cluster.at_the_next_task(signal.SIGKILL)
        with pytest.raises(SourceError, match="lost all its workers"):
            list(runner.map(abs, [1]))


def test_a_port_without_a_scheduler_is_named(store):
    def fetch(address):
        options = ("--rpc", f"http://{address}", "--scheduler", f"tcp://{address}")
        return running_gtx(store.root, "fetch", "--blocks", 1, *options)

    with closed_port() as closed, silent_port() as silent, fetch(closed) as refused, fetch(silent) as ignored:
        for each in (refused, ignored):
            assert each.finish() == 1
            (line,) = each.messages().splitlines()
            assert line.startswith("error: No Dask scheduler answers")
