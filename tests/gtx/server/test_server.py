"""`gtx serve`, on loopback."""

import re
import shutil
import signal
import socket
import subprocess

import polars as pl
import pytest
import requests
from fastapi.testclient import TestClient

import gtx
from gtx.etl.store import Store
from gtx.server.app import create_app
from gtx.simulation import simulate
from tests.support import GTX
from tests.support.browser import open_browser

TOKEN = "sixteen-or-more-characters"
STRANGER = "0x" + "12" * 20


def client_of(store, token=None):
    return TestClient(create_app(store, token), base_url="http://localhost:8765")


def files_of(store):
    return {path: path.stat().st_mtime_ns for path in store.root.rglob("*.parquet")}, store.manifest()


@pytest.mark.slow
def test_it_answers_as_the_library_does_and_changes_nothing(trained_store):
    score = gtx.query("FROM scores ORDER BY probability DESC LIMIT 1", store=trained_store).row(0, named=True)
    address, before = score["address"], files_of(trained_store)
    victim = gtx.query("SELECT min(transaction_hash) FROM victims", store=trained_store).item()
    with client_of(trained_store) as client:
        assert client.get(f"/api/scores/0x{address[2:].upper()}").json() == score | {"simulated": True}

        features = gtx.query("FROM features WHERE address = ?", [address], store=trained_store).drop(
            "address"
        )
        reply = client.get(f"/api/features/{address}").json()
        assert (reply["features"], reply["as_of_block"]) == (features.row(0, named=True), 300)

        assert client.get(f"/api/check/{address}").json()["verdict"] == "proven"
        assert client.get(f"/api/check/{victim}").json()["times_sandwiched"] == 1
        [attack] = client.get("/api/search", params={"q": victim}).json()["attacks"]
        assert victim in [trade["transaction_hash"] for trade in attack["victims"]]
        assert client.get("/api/search", params={"q": "' OR 1=1 --"}).json()["attacks"] == []

        for kind in ("scores", "features"):
            assert client.get(f"/api/{kind}/{STRANGER}").status_code == 404
        assert "`gtx cascade score` stores" in client.get(f"/api/scores/{STRANGER}").json()["error"]
        for kind in ("scores", "features", "check"):
            reply = client.get(f"/api/{kind}/0x12")
            assert reply.status_code == 400 and "0x12" in reply.json()["error"]
        assert client.post("/api/search").status_code == 405
    assert files_of(trained_store) == before


@pytest.mark.slow
def test_a_subject_is_never_read_as_a_file(trained_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.csv").write_text(STRANGER)
    with client_of(trained_store) as client:
        reply = client.get("/api/check/private.csv")
    assert STRANGER not in reply.text


@pytest.mark.slow
def test_it_follows_the_store(trained_store, tmp_path):
    store = Store(shutil.copytree(trained_store.root, tmp_path / "store"))
    address = gtx.query("SELECT min(address) FROM scores", store=store).item()
    with client_of(store) as client:

        def seen():
            return (
                len(client.get("/api/search").json()["attacks"]),
                client.get(f"/api/features/{address}").json()["as_of_block"],
                client.get(f"/api/scores/{address}").json()["behind"],
            )

        attacks, *rest = seen()
        assert rest == [300, None]
        simulate(store, 10)
        more, as_of, behind = seen()
        assert more > attacks and as_of == 300 and "blocks have changed" in behind
        for step in (gtx.label, gtx.build_features, gtx.score):
            step(store=store)
        assert seen() == (more, 310, None)


@pytest.mark.slow
def test_an_empty_store_gets_a_page_and_the_next_step(store):
    with client_of(store) as client:
        assert "gtx fetch" in client.get("/").text
        reply = client.get(f"/api/features/{STRANGER}")
    assert reply.status_code == 409 and "gtx features build" in reply.json()["error"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 404) for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8765", "[::1]:8765")],
        *[(host, 403) for host in ("gtx.test", "localhost.gtx.test", "127.0.0.1.gtx.test:8765", "[", "")],
    ],
)
def test_without_a_token_only_this_machines_names_are_answered(host, status, store):
    assert client_of(store).get("/nothing", headers={"Host": host}).status_code == status


def test_with_a_token_every_request_needs_it(store):
    client = client_of(store, TOKEN)
    for wrong in ("", "Bearer", f"Bearer {TOKEN}x", "Basic !", "Basic é".encode()):
        assert client.get("/", headers={"Authorization": wrong}).status_code == 401
    assert (
        client.get("/nothing", headers={"Authorization": f"Bearer {TOKEN}", "Host": "gtx.test"}).status_code
        == 404
    )
    assert client.get("/nothing", auth=("anybody", TOKEN)).status_code == 404


def test_it_refuses_to_start_unguarded_or_on_a_port_in_use(store, monkeypatch):
    monkeypatch.delenv("GTX_SERVE_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(gtx.GtxError, match="another --port"):
        gtx.serve(port=taken.getsockname()[1], store=store)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It went on to listen."))
    for options in ({"host": "0.0.0.0"}, {"host": ""}, {"token": "short"}):
        with pytest.raises(gtx.GtxError, match="GTX_SERVE_TOKEN"):
            gtx.serve(store=store, **options)


@pytest.mark.slow
def test_the_command_serves_a_page_that_finds_what_it_does_not_hold(trained_store):
    scores = gtx.query("FROM scores ANTI JOIN victims USING (address)", store=trained_store)
    ordinary = scores.filter(pl.col("verdict") == "normal")["address"][0]
    command = [GTX, "--store", trained_store.root, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            assert requests.get(url).headers["X-Frame-Options"] == "DENY"
            with open_browser() as browser:
                page = browser.new_page()
                page.goto(f"{url}/#account/{ordinary}")
                assert page.inner_text("#detail .verdict") == "normal"
                page.goto(url)
                page.locator("#attacks tbody a").first.click()
                assert "Front buys" in page.inner_text(".price")
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate()[1] and server.returncode == 130
        finally:
            server.kill()
