import shutil

import pytest

import gtx
from gtx.simulation import Scenario, simulate
from tests.support.browser import open_browser


@pytest.fixture(scope="session")
def trained(filled_once):
    """A simulated chain with labels and a model, but no scores. Copy the folder before changing it."""

    def fill(store):
        simulate(store, 150, Scenario(accounts=1500, bots=40, transactions_per_block=60, attacks_per_block=3))
        for step in (gtx.label, gtx.build_features, gtx.train):
            step(store=store)

    return filled_once("report-trained", fill)


@pytest.fixture(scope="session")
def finished(trained, filled_once):
    """The same, scored and evaluated."""

    def fill(store):
        shutil.copytree(trained.root, store.root)
        gtx.score(store=store)
        gtx.evaluate(repeats=2, store=store)

    return filled_once("report-finished", fill)


@pytest.fixture(scope="session")
def labelled_mainnet(mainnet_store, filled_once):
    return filled_once(
        "report-mainnet", lambda store: gtx.label(store=shutil.copytree(mainnet_store.root, store.root))
    )


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a store's report and open it. The page must ask for nothing but itself, and raise no error."""
    requests, errors = [], []
    context = browser.new_context(offline=True)
    context.set_default_timeout(60_000)  # milliseconds, with room for a loaded machine
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(error.error.message))
    path = tmp_path / "report.html"

    def open_page(store, width=1280):
        gtx.write_report(path, store=store)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        return page

    yield open_page
    context.close()
    assert {url.partition("#")[0] for url in requests} == {path.as_uri()}
    assert errors == []
