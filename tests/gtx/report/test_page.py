"""The page, in Chromium."""

import csv
import io
import re
import shutil

import polars as pl
import pytest

import gtx
from gtx.etl.store import Store
from gtx.featurestore.checks.evidence import standings
from gtx.featurestore.scores import save_scores
from gtx.report import page as page_module

pytestmark = pytest.mark.slow

ATTACK_PARTS = ["money", "timeline", "bots", "victims", "builders", "pools", "attacks"]
MODEL_PARTS = ["precision-recall", "calibration", "repeats", "network", "features"]
BUSIEST_SENDER = "0xae2fc483527b8ef99eb5d9b44875f005ba1fae13"
BUSIEST_BOT = "0x6b75d8af000000e20b7a7ddf000ba900b4009a80"

# For each piece of text, the contrast of WCAG 2 against the backgrounds behind it, painted over each other.
LOWEST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = colours => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const linear = [...canvas.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
      .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const behind = node =>
    node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : ["white"];
  const hasText = node => [...node.childNodes].some(child => child.nodeType == 3 && child.data.trim());
  const texts = [...document.querySelectorAll("body *")].filter(node => node.offsetParent && hasText(node));
  return texts.map(node => {
    const ratio = luminance([...behind(node), getComputedStyle(node).color]) / luminance(behind(node));
    return [Math.max(ratio, 1 / ratio), node.outerHTML.slice(0, 80)];
  }).sort((a, b) => a[0] - b[0])[0];
}"""


def sections(page):
    return page.eval_on_selector_all("#overview section", "all => all.map(section => section.id)")


def column(place, number):
    return [cell.strip(" †") for cell in place.locator(f"tbody td:nth-child({number})").all_text_contents()]


def card(page, title):
    return page.locator("#detail section", has=page.get_by_role("heading", name=title))


def figures(place):
    read = "all => all.map(each => [each.firstChild.textContent, each.lastChild.firstChild.textContent])"
    return dict(place.locator("dl > div:has(dd)").evaluate_all(read))


def visit(page, view):
    page.evaluate("view => { detail.replaceChildren(); location.hash = view }", view)
    page.wait_for_selector("#detail h1")


def search(page, text):
    page.evaluate("detail.replaceChildren()")
    page.get_by_role("searchbox", name="Search").fill(text)
    page.keyboard.press("Enter")
    page.wait_for_selector("#detail h1")


def downloaded(page, place):
    with page.expect_download() as download:
        place.get_by_role("button", name="as CSV").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text())))


def recorded(shared, name, blocks):
    with (shared / "data" / name).open() as file:
        return [row for row in csv.DictReader(file) if int(row["block_number"]) in blocks]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_part_and_view_is_drawn_fits_and_is_legible(width, scheme, finished, open_report):
    page = open_report(finished, width)
    page.emulate_media(color_scheme=scheme)

    assert sections(page) == [*ATTACK_PARTS, "suspects", *MODEL_PARTS, "coverage"]
    assert page.locator("h2 .tag").all_inner_texts() == ["simulated"] * len(sections(page))
    assert "Boosted trees" in page.inner_text("#repeats") and "out of date" not in page.inner_text("main")
    edges = "all => all.map(path => path.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
    boxes = page.eval_on_selector_all(".plot path", edges)
    assert len(boxes) > 50 and all(-1 <= edge <= 1001 for box in boxes for edge in box)

    views = [page.get_attribute(f"#{part} tbody a", "href") for part in (*ATTACK_PARTS[2:], "suspects")]
    for view in (None, *views, "#search/0x1"):
        if view:
            visit(page, view)
            assert "simulated" in page.inner_text("#detail .subject")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every(t => t.scrollWidth <= t.clientWidth)"
        )
        assert page.evaluate(LOWEST_CONTRAST)[0] >= 4.5
        assert not re.search(r"NaN|undefined|null|\[object", page.inner_text("main"))
        assert page.locator("a:not([href^='#'])").count() == 0  # no explorer knows these accounts


def test_real_blocks_give_the_recorded_attacks_and_gas(
    shared, recorded_blocks, labelled_mainnet, open_report
):
    attacks = recorded(shared, "attacks.csv", recorded_blocks)
    page = open_report(labelled_mainnet)

    assert sections(page) == [*ATTACK_PARTS, "suspects", "coverage"]
    assert figures(page.locator(".hero"))["Attacks"] == str(len(attacks))
    assert "89 blocks · 12,100 transactions" in page.inner_text(".period")
    bars = page.locator("#timeline path.attacker title").all_text_contents()
    assert sum(int(re.search(r"(\d+) attack", bar)[1]) for bar in bars) == len(attacks)
    assert "simulated" not in page.inner_text("body").lower() and "1970" not in page.inner_text("body")
    gas = sum(float(row["gas_cost_ether"]) for row in downloaded(page, page.locator("#attacks")))
    assert gas == pytest.approx(sum(int(row["gas_fee_wei"]) for row in attacks) / 1e18)
    # These blocks have no traces.
    money = figures(page.locator("#money"))
    assert money["Paid to builders directly"] == "unknown" and money["Left for the bots"].startswith("≤")


def test_from_a_bot_to_an_attack_to_its_victim_and_back(labelled_mainnet, open_report):
    page = open_report(labelled_mainnet)
    assert column(page.locator("#bots"), 1)[0] == BUSIEST_BOT
    page.locator("#bots tbody a").nth(1).click()
    card(page, "Its accounts").wait_for()
    assert "0x77ad3a15b78101883af36ad4a875e17c86ac65d1" in column(card(page, "Its accounts"), 1)

    card(page, "Its victims").locator("tr", has_text="30.8%").locator("a").first.click()
    steps = card(page, "What happened")
    steps.wait_for()
    assert page.inner_text("#detail h1") == "Sandwich in block 17,686,123"
    assert column(steps, 2) == ["front", "victim", "back"] and column(steps, 1)[1] == "3"
    victim, victim_hash = column(steps, 3)[1], column(steps, 4)[1]
    assert steps.locator("a.outside").nth(1).get_attribute("href") == f"https://etherscan.io/tx/{victim_hash}"
    # For 30.8% fewer tokens, the victim paid 1 / 0.692 times the fair price.
    front, paid, _, fair = (
        1 + float(text.strip("%")) / 100
        for text in page.locator(".price .above").all_inner_texts()
        + page.locator(".price .under").all_inner_texts()
    )
    assert front == 1 and paid / fair == pytest.approx(1 / 0.692, rel=0.02)

    link = page.url
    steps.get_by_title(victim).click()
    card(page, "Its sandwiched trades").wait_for()
    assert "30.8%" in column(card(page, "Its sandwiched trades"), 4)
    page.go_back()
    page.reload()
    assert page.url == link and page.inner_text("#detail h1") == "Sandwich in block 17,686,123"

    for text in (victim_hash.upper(), "17,686,123"):
        search(page, text)
        assert link.split("/")[-1] in column(card(page, "Attacks"), 1)
    search(page, "0x" + "12" * 20)
    assert "Nothing here matches" in page.inner_text("#detail")


def test_a_table_sorts_filters_and_grows(finished, open_report):
    page = open_report(finished)
    bots = page.locator("#bots")
    expected = gtx.query("SELECT bot_id, attacks FROM leading_bots", store=finished)
    assert len(column(bots, 1)) == 10 < expected.height

    bots.get_by_role("button", name="Show more").click()
    assert list(zip(column(bots, 1), map(int, column(bots, 2)), strict=True)) == expected.rows()
    bots.get_by_role("button", name="Attacks").click()
    bots.get_by_role("button", name="Attacks").click()
    assert list(map(int, column(bots, 2))) == sorted(expected["attacks"])[:10]

    bots.get_by_role("searchbox").fill(expected["bot_id"][0][5:20].upper())
    assert column(bots, 1) == [expected["bot_id"][0]] == [row["bot_id"] for row in downloaded(page, bots)]


def test_the_keyboard_stops_once_in_a_table_and_arrows_move_inside(finished, open_report):
    page = open_report(finished)
    stops = "[...document.querySelectorAll('a, button, input, summary, [tabindex]')]"
    stops += (
        ".filter(each => each.offsetParent && each.tabIndex >= 0).map(each => each.closest('section')?.id)"
    )
    stops = page.evaluate(stops)
    assert max(stops.count(section) for section in sections(page)) <= 4 and len(stops) < 40

    second = column(page.locator("#bots"), 1)[1]
    page.locator("#bots th button").first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#detail h1:focus") == second


def test_a_print_has_whole_addresses_and_every_column(labelled_mainnet, open_report):
    page = open_report(labelled_mainnet, 700)  # A4, less its margins
    page.emulate_media(media="print")
    for view in (None, page.get_attribute("#attacks tbody a", "href")):
        if view:
            visit(page, view)
        shown = page.locator("#detail" if view else "#overview")
        assert shown.locator("th:visible").count() == shown.locator("th").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") == 700
        middles = shown.locator(".hex span").evaluate_all("all => all.map(each => each.offsetWidth)")
        assert middles and min(middles) > 30


def test_suspects_are_unproven_and_have_reasons_and_any_scored_account_is_found(
    finished, open_report, tmp_path
):
    store = Store(shutil.copytree(finished.root, tmp_path / "store"))
    scores = gtx.query("FROM scores ORDER BY probability DESC, address", store=store)
    # Three attackers' scores are given to accounts that never attacked, so that there are suspects for sure.
    innocent = scores.filter(verdict="normal")["address"]
    raised = pl.col("address").is_in(innocent[:3].to_list())
    scores = scores.with_columns(
        is_attacker=pl.col("is_attacker") | raised,
        verdict=pl.when(raised).then(pl.lit("suspected")).otherwise("verdict"),
    )
    save_scores(store, scores)
    gtx.label(add=pl.DataFrame({"address": [innocent[0]], "label": [0]}), store=store)
    page = open_report(store)

    listed = {row["address"]: row for row in downloaded(page, page.locator("#suspects"))}
    assert set(listed) == set(scores.filter(pl.col("verdict").is_in(["suspected", "linked"]))["address"])
    assert listed[innocent[0]]["user_label"] == "0"
    assert "out of date" in page.inner_text("#suspects")

    search(page, innocent[-1].upper().replace("X", "x"))
    assert page.text_content("#detail h1") == innocent[-1] and page.inner_text("#detail .verdict") == "normal"
    assert figures(page.locator(".subject"))["The model's probability"] == f"{scores['probability'][-1]:.3f}"
    assert "out of date" in page.inner_text("#detail")

    search(page, scores["address"][0])
    assert "typical normal account" in card(page, "Why the model").inner_text()


def test_before_evaluating_the_models_own_folds_stand_in(trained, open_report):
    page = open_report(trained)
    assert sections(page) == [*ATTACK_PARTS, *MODEL_PARTS, "coverage"]
    assert "5 folds" in page.inner_text("#repeats")


def test_one_split_has_no_interval(trained, open_report, tmp_path):
    store = shutil.copytree(trained.root, tmp_path / "store")
    gtx.evaluate(repeats=1, store=store)
    text = open_report(store).inner_text("#repeats")
    assert "Boosted trees" in text and "±" not in text


def test_histories_alone(accounts_store, open_report, tmp_path):
    store = shutil.copytree(accounts_store.root, tmp_path / "store", ignore=shutil.ignore_patterns("models"))
    page = open_report(store)
    assert sections(page) == ["coverage"]
    assert "2,049 histories · 94,497 transactions" in page.inner_text(".period")


def test_a_store_too_large_for_the_page_keeps_its_totals_and_says_so(
    labelled_mainnet, open_report, monkeypatch
):
    everything = figures(open_report(labelled_mainnet).locator(".hero"))
    monkeypatch.setattr(page_module, "MOST_RECORDS", 5)
    page = open_report(labelled_mainnet)

    assert figures(page.locator(".hero")) == everything
    assert f"{int(everything['Attacks']) - 5} attacks" in page.inner_text("#left-out")
    assert f"holds 5 of the store's {everything['Attacks']}" in page.inner_text("#attacks")


@pytest.mark.parametrize("name", ['"><img src=x onerror=alert(1)></script>', "=1+1,%/#"])
def test_strangers_text_stays_text(name, labelled_mainnet, open_report, tmp_path):
    store = Store(shutil.copytree(labelled_mainnet.root, tmp_path / "store"))
    gtx.label(add=pl.DataFrame({"address": [BUSIEST_SENDER], "label": [1], "bot_id": [name]}), store=store)
    page = open_report(store)

    assert downloaded(page, page.locator("#bots"))[0]["bot_id"] == (f"'{name}" if name[0] == "=" else name)
    page.locator("#bots tbody a").first.click()
    assert page.text_content("#detail h1") == name and page.inner_text("#detail .kind").strip() == "Bot"
    assert page.locator("img").count() == 0


def test_sales_tiny_amounts_and_addresses_of_zeros_read_as_traders_say_them(labelled_mainnet, open_report):
    page = open_report(labelled_mainnet)
    amounts = page.evaluate("[2.1e-13, 2.1e-8, 0.00021, -1e-20].map(ether)")
    assert amounts == ["210,000 wei", "21 gwei", "0.00021 ETH", "0 ETH"]
    parts = "address => [...name(address).childNodes].map(part => part.textContent)"
    assert page.evaluate(parts, "0x00000000003b3cc22af3ae1eac0440bcee416b40")[::2] == ["0x00", "ee416b40"]

    visit(page, "#attack/19463337-0-2")
    assert page.locator(".price .step").all_inner_texts() == ["Front sells", "Victim sells", "Back buys"]
    assert " in WETH, pool" in page.inner_text("#detail figcaption")
    assert page.inner_text(".price .actual.under").startswith("-")  # the victim sold for less than the front


def test_linked_accounts_are_shown_without_scores(labelled_mainnet, open_report):
    linked = {address for address, each in standings(labelled_mainnet).items() if each.verdict == "linked"}
    page = open_report(labelled_mainnet)
    assert {row["address"] for row in downloaded(page, page.locator("#suspects"))} == linked != set()
