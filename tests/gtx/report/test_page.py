"""The page, in Chromium."""

import csv
import re
import shutil

import polars as pl
import pytest

import gtx
from gtx.etl.store import Store

EVERYTHING = [
    *("attacks", "bots", "suspects", "network", "precision-recall"),
    *("calibration", "repeats", "features", "coverage"),
]


def sections(page):
    return page.eval_on_selector_all("section", "all => all.map(section => section.id)")


def column(page, number):
    cells = page.locator(f"#suspects tbody tr:visible td:nth-child({number})").all_inner_texts()
    return [cell.replace("†", "").strip() for cell in cells]


def totals(page):
    names, values = (page.locator(f".totals {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return {name: int(value.replace(",", "")) for name, value in zip(names, values, strict=True)}


@pytest.mark.parametrize("width", [1280, 360])
def test_every_part_is_drawn_and_fits(width, finished, open_report):
    page = open_report(finished, width)

    assert sections(page) == EVERYTHING
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("h2 .tag").all_inner_texts() == ["simulated"] * len(EVERYTHING)
    assert page.locator("a").count() == 0  # no explorer knows these accounts
    assert "Boosted trees" in page.inner_text("#repeats")
    edges = "all => all.map(path => path.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
    boxes = page.eval_on_selector_all(".plot path", edges)
    assert len(boxes) > 50 and all(-1 <= edge <= 1001 for box in boxes for edge in box)


def test_sorting(finished, open_report):
    page = open_report(finished)
    probabilities = [float(cell) for cell in column(page, 3)]
    assert probabilities == sorted(probabilities, reverse=True) and len(set(probabilities)) > 5

    page.get_by_role("button", name="Probability").click()
    assert [float(cell) for cell in column(page, 3)] == probabilities[::-1]

    page.get_by_role("button", name="Attacks").click()
    attacks = [int(cell) for cell in column(page, 4)]
    assert attacks == sorted(attacks, reverse=True) != sorted(attacks, key=str, reverse=True)

    page.get_by_role("button", name="Account").press("Enter")
    assert column(page, 1) == sorted(column(page, 1))
    assert page.locator("[aria-sort]").all_inner_texts() == ["Account"]


def test_the_table_has_the_flagged_accounts_and_filters_them(finished, open_report):
    page = open_report(finished)
    flagged = (
        gtx.connect(finished).sql("SELECT address, verdict FROM scores WHERE verdict != 'normal'").fetchall()
    )
    assert sorted(zip(column(page, 1), column(page, 2), strict=True)) == sorted(flagged)

    page.get_by_role("button", name="Suspected").click()
    assert set(column(page, 2)) == {"suspected"}
    page.get_by_role("button", name="All").click()
    assert len(column(page, 2)) == len(flagged)


def test_before_scoring_and_evaluating_the_models_own_test_stands_in(trained, open_report):
    page = open_report(trained)
    assert sections(page) == EVERYTHING
    assert "gtx cascade score" in page.inner_text("#suspects")
    assert "5 folds" in page.inner_text("#repeats")


def test_real_blocks_with_no_model(shared, mainnet_store, open_report):
    with (shared / "data/sandwiches.csv").open() as file:
        pairs = {(row["block_number"], row["front_index"], row["back_index"]) for row in csv.DictReader(file)}
    page = open_report(mainnet_store)

    assert sections(page) == ["attacks", "bots", "suspects", "coverage"]
    assert totals(page).items() >= {"Blocks": 89, "Transactions": 12_100, "Attacks": len(pairs)}.items()
    bars = page.locator("#attacks path.attacker title").all_text_contents()
    assert sum(int(re.search(r"(\d+) attack", bar)[1]) for bar in bars) == len(pairs)
    assert "simulated" not in page.inner_text("body").lower() and "1970" not in page.inner_text("body")
    busiest = "0xae2fc483527b8ef99eb5d9b44875f005ba1fae13"
    assert page.get_attribute("#suspects a", "href") == f"https://etherscan.io/address/{busiest}"


def test_histories_alone(accounts_store, open_report, tmp_path):
    store = shutil.copytree(accounts_store.root, tmp_path / "store", ignore=shutil.ignore_patterns("models"))
    page = open_report(store)
    assert sections(page) == ["coverage"]
    assert totals(page) == {"Histories": 2049, "Transactions": 94_497}


def test_users_text_stays_text(mainnet_store, open_report, tmp_path):
    store = Store(shutil.copytree(mainnet_store.root, tmp_path / "store"))
    name = '"><img src=x onerror=alert(1)></script>'
    busiest, cleared = (
        "0xae2fc483527b8ef99eb5d9b44875f005ba1fae13",
        "0x77ad3a15b78101883af36ad4a875e17c86ac65d1",
    )
    labels = pl.DataFrame({"address": [busiest, cleared], "label": [1, 0], "bot_id": [name, None]})
    gtx.label(add=labels, store=store)

    page = open_report(store)

    assert page.text_content("#bots .address") == page.get_attribute("#bots .address", "title") == name
    assert page.locator("img").count() == 0
    assert busiest in column(page, 1) and cleared not in column(page, 1)
