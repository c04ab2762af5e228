import shutil

import pytest
from playwright.sync_api import sync_playwright

import gtx
from gtx.etl.store import Store
from gtx.simulation import Scenario, simulate
from tests.support import require

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A simulated chain with labels and a model, but no scores. Copy the folder before changing it."""
    store = Store(tmp_path_factory.mktemp("trained"))
    simulate(store, 150, Scenario(accounts=1500, bots=40, transactions_per_block=60, attacks_per_block=3))
    gtx.label(store=store)
    gtx.build_features(store=store)
    gtx.train(store=store)
    return store


@pytest.fixture(scope="session")
def finished(trained, tmp_path_factory):
    """The same, scored and evaluated."""
    store = Store(shutil.copytree(trained.root, tmp_path_factory.mktemp("finished") / "store"))
    gtx.score(store=store)
    gtx.evaluate(repeats=2, store=store)
    return store


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(path, "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a store's report and open it. The page must ask for nothing but itself, and raise no error."""
    requests, errors = [], []
    context = browser.new_context(offline=True)
    context.set_default_timeout(180_000)  # milliseconds, with room for a loaded machine
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(error.error.message))
    path = tmp_path / "report.html"

    def open_page(store, width=1280):
        gtx.write_report(path, store=store)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert set(requests) == {path.as_uri()}
    assert errors == []
