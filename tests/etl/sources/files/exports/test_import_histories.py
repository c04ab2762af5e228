import gzip
import json
import random

import polars as pl
import pytest

import gtx
from gtx.etl.blockset import BlockSet
from gtx.etl.store.coverage import address_coverage
from tests.etl.sources.files.exports.exported import rows_of, write_csv
from tests.support import run_gtx

ALICE, BOB = "0x" + "a1" * 20, "0x" + "b0" * 20
HEAD = 50_000


def history(owner, length):
    """A transaction in each block from 1 on, to ever new recipients."""
    return [
        {
            "blockNumber": str(n + 1),
            "timeStamp": str(1_600_000_000 + 12 * n),
            "hash": f"{owner}{n:024x}",
            "nonce": str(n),
            "transactionIndex": "0",
            "from": owner,
            "to": f"0x{n:040x}",
            "value": str(10**20 + n),
            "gas": "21000",
            "gasPrice": "7",
            "isError": "0",
            "input": "0x",
            "contractAddress": "",
            "gasUsed": "21000",
            "confirmations": str(HEAD - n),
        }
        for n in range(length)
    ]


def reply(rows):
    return json.dumps({"status": "1", "message": "OK", "result": rows})


def save(folder, *pages):
    for number, rows in enumerate(pages):
        (folder / f"page{number}.json").write_text(reply(rows))
    return folder


def coverage(store):
    with store.read() as reader:
        return address_coverage(reader)


@pytest.mark.slow
def test_the_real_accounts_equal_fetched_ones(shared, accounts_store, store):
    accounts = shared / "data/accounts"
    arguments = ("import", accounts / "txlist.csv.gz", "--addresses", accounts / "labels.csv")

    done = run_gtx(store.root, *arguments)
    assert "2,049 complete histories" in done.stdout
    assert "Earlier nonces are missing from 1,343 histories" in done.stderr
    manifest = store.manifest()
    assert "0 new transactions" in run_gtx(store.root, *arguments).stdout

    assert store.manifest().parts == manifest.parts
    everything = BlockSet.between(0, 10**9)
    assert rows_of(store, "transactions", "*", everything) == rows_of(
        accounts_store, "transactions", "*", everything
    )


def test_real_replies_with_a_genesis_row_and_a_wrapper(shared, store):
    wrapped = json.loads((shared / "data/etherscan/v1_txlist_wrapped_2020.json").read_text())

    imported = gtx.import_files(shared / "data/etherscan", store=store)

    assert imported.new_transactions == len(wrapped["res"])
    assert coverage(store)[wrapped["kwargs"]["address"]].complete == BlockSet.between(0, 11_145_141)
    assert rows_of(store, "transactions", "from_address, value_wei", BlockSet.of([0])) == [(None, 10**22)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", lambda rows: json.dumps(rows, indent=2).encode("utf-16")),
        ("a.jsonl", lambda rows: "\r\n".join(map(json.dumps, rows)).encode("utf-8-sig")),
        ("a.json.gz", lambda rows: gzip.compress(reply(rows).encode())),
        ("appended.txt", lambda rows: (reply(rows[:2]) + reply(rows[2:]) + reply([])).encode()),
        ("by_address.json", lambda rows: json.dumps({ALICE: rows}).encode()),
    ],
)
def test_ways_to_save_a_reply(name, content, tmp_path, store):
    (tmp_path / name).write_bytes(content(history(ALICE, 5)))
    gtx.import_files(tmp_path / name, store=store)

    assert coverage(store)[ALICE].complete == BlockSet.between(0, HEAD)
    assert store.manifest().finalized == HEAD
    assert rows_of(store, "transactions", "value_wei", BlockSet.between(0, 9)) == [
        (10**20 + n,) for n in range(5)
    ]


@pytest.mark.parametrize(
    ("pages", "still_complete"),
    [
        (lambda rows: [rows[:1000]], (0, 999)),
        (lambda rows: [rows[:1000], rows[999:1999]], (0, 1998)),
        (lambda rows: [rows[:1000], rows[2000:]], (0, 999)),
        (lambda rows: [rows[:-1001:-1]], (1502, HEAD)),
    ],
    ids=["one page", "two pages", "a page is missing", "newest first"],
)
def test_a_history_that_stops_at_a_cap_is_not_complete(pages, still_complete, tmp_path, store):
    save(tmp_path, *pages(history(ALICE, 2500)), history(BOB, 3))

    with pytest.raises(gtx.GtxError, match=f"row cap.*gtx fetch --addresses {ALICE}`"):
        gtx.import_files(tmp_path, store=store)

    assert not coverage(store)[ALICE].complete
    assert coverage(store)[ALICE].stored == BlockSet.between(*still_complete)
    assert gtx.build_features(store=store).snapshot.read()["address"].to_list() == [BOB]


@pytest.mark.parametrize("order", [1, -1])
def test_pages_that_end_with_a_short_one_are_complete(order, tmp_path, store):
    rows = history(ALICE, 2500)[::order]
    imported = gtx.import_files(save(tmp_path, rows[:1000], rows[1000:2000], rows[2000:]), store=store)
    assert (imported.histories, imported.new_transactions) == (1, 2500)


def received(rows):
    """The same rows as payments to their sender, who then has no nonce to show."""
    return [row | {"from": row["to"], "to": row["from"]} for row in rows]


def funded(rows):
    return [received(rows[:1])[0] | {"hash": "0x" + "ff" * 32, "blockNumber": "0"}, *rows]


@pytest.mark.parametrize(
    ("pages", "complete_from"),
    [
        (lambda rows: [rows[:-38:-1]], 65),
        (lambda rows: [rows[63:]], 65),
        (lambda rows: [rows[:-38:-1] + history(BOB, 3)], 65),
        (lambda rows: [funded(rows[:25])[:0:-1]], 2),
        (lambda rows: [received(rows)[:-51:-1]], 52),
    ],
    ids=["newest first", "a later page", "above another reply", "no funding", "never sends"],
)
def test_a_history_without_its_oldest_rows_is_not_complete(pages, complete_from, tmp_path, store):
    save(tmp_path, *pages(history(ALICE, 100)), history(BOB, 3))

    with pytest.raises(gtx.GtxError, match=f"rows of {ALICE} stop .* lack earlier nonces"):
        gtx.import_files(tmp_path, addresses=[ALICE, BOB], store=store)

    assert not coverage(store)[ALICE].complete and coverage(store)[BOB].complete
    assert coverage(store)[ALICE].stored == BlockSet.between(complete_from, HEAD)


def test_a_late_start_is_complete_for_the_blocks_that_were_asked_for(tmp_path, store):
    gtx.import_files(save(tmp_path, history(ALICE, 100)[63:]), blocks="60:200", store=store)
    assert coverage(store)[ALICE].complete == BlockSet.between(60, 199)


@pytest.mark.parametrize(("case", "last"), [("txlist-page-of-10", 21008999), ("txlist-page-of-50", 21048999)])
def test_a_single_small_page_may_be_cut_off(case, last, shared, store):
    with pytest.raises(gtx.GtxError, match=r"page size.*gtx fetch --addresses 0x"):
        gtx.import_files(shared / "cases" / case, store=store)
    (history,) = coverage(store).values()
    assert (history.stored, bool(history.complete)) == (BlockSet.between(0, last), False)


@pytest.mark.parametrize("size", [10, 20, 25, 30, 50, 75, 200])
def test_any_round_page_size_needs_a_shorter_page_after_it(size, tmp_path, store):
    rows = history(ALICE, size + 3)
    with pytest.raises(gtx.GtxError, match=f"rows of {ALICE} stop"):
        gtx.import_files(save(tmp_path, rows[:size]), store=store)
    assert gtx.import_files(save(tmp_path, rows[:size], rows[size:]), store=store).histories == 1


def test_a_longer_reply_from_another_folder_does_not_vouch_for_a_page(tmp_path, store):
    for owner, length in [(ALICE, 10), (BOB, 37)]:
        (tmp_path / owner).mkdir()
        save(tmp_path / owner, history(owner, length))
    with pytest.raises(gtx.GtxError, match=f"rows of {ALICE} stop"):
        gtx.import_files(tmp_path, store=store)


def test_a_csv_that_breaks_off_in_its_last_cell(shared, store):
    with pytest.raises(gtx.GtxError, match="line 8: '210' in column `gasused`"):
        gtx.import_files(shared / "cases/txlist-cut-cell", store=store)
    assert not store.root.exists()


@pytest.mark.parametrize("last", ["confirmations", "gasUsed", "value", "input", "to", "nonce", "isError"])
def test_no_cut_of_a_csvs_last_line_stores_a_wrong_row(last, tmp_path):
    rows = [
        row | {"gas": "900000", "gasUsed": "210000", "input": "0xa9059cbb00"} for row in history(ALICE, 12)
    ]
    rows = [{key: row[key] for key in sorted(row, key=lambda key: key == last)} for row in rows]
    text = write_csv(tmp_path / "cut.csv", rows).read_text().rstrip()

    for lost in [*range(1, len(rows[-1][last]) + 3), 30, 120]:
        (tmp_path / "cut.csv").write_text(text[:-lost])
        with pytest.raises(gtx.GtxError, match="line 13"):
            gtx.import_files(tmp_path / "cut.csv", store=tmp_path / "store")


@pytest.mark.parametrize("last", ["confirmations", "gasUsed", "contractAddress", "isError"])
def test_a_last_cell_that_cannot_be_cut_needs_no_line_break(last, tmp_path, store):
    rows = [{key: row[key] for key in sorted(row, key=lambda key: key == last)} for row in history(ALICE, 3)]
    path = write_csv(tmp_path / "saved.csv", rows)
    path.write_text(path.read_text().rstrip())
    assert gtx.import_files(path, store=store).new_transactions == 3


def test_a_cut_cell_that_was_saved_again_with_a_line_break(tmp_path, store):
    rows = history(ALICE, 3)
    rows[-1]["gasUsed"] = "2100"
    with pytest.raises(gtx.GtxError, match="line 4: '2100' is less gas"):
        gtx.import_files(write_csv(tmp_path / "saved.csv", rows), store=store)


def test_a_round_length_is_no_page_size_beside_a_longer_reply(tmp_path, store):
    save(tmp_path, funded(history(ALICE, 19))[::-1], history(BOB, 10))
    assert gtx.import_files(tmp_path, store=tmp_path / "other").histories == 2
    with pytest.raises(gtx.GtxError, match=f"rows of {ALICE}, {BOB} stop"):
        gtx.import_files(save(tmp_path, history(ALICE, 10)), store=store)


@pytest.mark.slow
@pytest.mark.parametrize("newest_first", [False, True])
def test_real_replies_are_told_apart_by_their_first_nonce(newest_first, shared, tmp_path, store):
    """By the data's README, the fraud accounts' histories are whole and the others start mid-life."""
    labels = pl.read_csv(shared / "data/accounts/labels.csv").sort("address").head(120)
    rows = pl.read_csv(shared / "data/accounts/txlist.csv.gz", infer_schema=False)
    rows = rows.reverse() if newest_first else rows
    replies = [rows.filter(pl.any_horizontal(pl.col("from", "to") == each)) for each in labels["address"]]
    pl.concat(replies).write_csv(tmp_path / "replies.csv")

    with pytest.raises(gtx.GtxError, match="lack earlier nonces"):
        gtx.import_files(tmp_path / "replies.csv", addresses=labels["address"], store=store)

    whole = {address for address, each in coverage(store).items() if each.complete}
    began = set(rows.filter(nonce="0")["from"])
    assert set(labels.filter(label=1)["address"]) <= whole <= began


def test_an_old_page_saved_later_does_not_extend_a_history(tmp_path, store):
    rows = history(ALICE, 7)
    later = [row | {"confirmations": str(2 * HEAD)} for row in rows[:4]]
    gtx.import_files(save(tmp_path, later, rows[4:]), store=store)
    assert coverage(store)[ALICE].complete == BlockSet.between(0, HEAD)


def test_a_page_of_a_stored_history_changes_nothing(tmp_path, store):
    gtx.import_files(save(tmp_path, history(ALICE, 7)), store=store)
    assert gtx.import_files(save(tmp_path, history(ALICE, 7)[4:]), store=store).new_transactions == 0
    assert coverage(store)[ALICE].complete == BlockSet.between(0, HEAD)


def test_a_cap_is_seen_among_other_histories_in_one_file(tmp_path, store):
    others = history(BOB, 1234)
    others[1100]["to"] = ALICE
    path = write_csv(tmp_path / "all.csv", history(ALICE, 1000) + others)
    with pytest.raises(gtx.GtxError, match=f"rows of {ALICE} stop at a row cap"):
        gtx.import_files(path, addresses=[ALICE, BOB], store=store)
    assert coverage(store)[BOB].complete


def test_a_counterparty_is_not_taken_for_a_saved_history(tmp_path, store):
    rows = history(ALICE, 3)
    rows[1]["to"] = BOB
    with pytest.raises(gtx.GtxError, match=f"no history of {BOB}"):
        gtx.import_files(save(tmp_path, rows), addresses=[ALICE, BOB], store=store)
    assert list(coverage(store)) == [ALICE]


def test_nor_is_it_where_the_saved_account_is_not_listed(tmp_path, store):
    rows = history(ALICE, 3)
    rows[1]["to"] = BOB
    with pytest.raises(gtx.GtxError, match=f"no history of {BOB}"):
        gtx.import_files(save(tmp_path, rows), addresses=[BOB], store=store)
    assert not coverage(store)


def test_an_unclear_owner_is_asked_for(tmp_path, store):
    path = write_csv(tmp_path / "one.csv", history(ALICE, 1))
    with pytest.raises(gtx.GtxError, match=r"whose history .* --addresses"):
        gtx.import_files(path, store=store)

    gtx.import_files(path.rename(tmp_path / f"{ALICE}.csv"), blocks="0:100", store=store)
    assert coverage(store)[ALICE].complete == BlockSet.between(0, 99)


def test_an_open_endblock_vouches_for_no_future_block(tmp_path, store):
    rows = [{key: cell for key, cell in row.items() if key != "confirmations"} for row in history(ALICE, 3)]
    imported = gtx.import_files(save(tmp_path, rows), blocks="0:99999999", store=store)
    assert imported.history_blocks == BlockSet.between(0, 3) and store.manifest().finalized == 3


def test_amounts_that_a_spreadsheet_cut_to_15_digits(tmp_path, store):
    draw = random.Random(0)
    rows = [row | {"value": f"{draw.randrange(10**14, 10**15)}0000"} for row in history(ALICE, 30)]
    with pytest.raises(gtx.GtxError, match="rounded to 15 digits"):
        gtx.import_files(write_csv(tmp_path / "excel.csv", rows), store=store)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '{"status":"0","message":"NOTOK","result":"Invalid API Key"}',
            "an error in place of rows: 'Invalid",
        ),
        (reply(history(ALICE, 3))[:-20], "cut-off JSON"),
        ("[" * 100_000, "over 64 levels deep"),
        (reply([row | {"tokenSymbol": "DAI"} for row in history(ALICE, 3)]), "none of the layouts"),
        (reply(history(ALICE, 3)).replace("gasUsed", "fee"), "lacks `gasused`"),
        (reply(history(ALICE, 3)).replace(f'"{10**20 + 1}"', "1e+20"), "row 2: .* may have been rounded"),
    ],
    ids=range(6),
)
def test_files_that_are_no_history(content, message, tmp_path, store):
    (tmp_path / "saved.json").write_text(content)
    with pytest.raises(gtx.GtxError, match=message):
        gtx.import_files(tmp_path / "saved.json", store=store)


@pytest.mark.parametrize(
    "content",
    [
        '"Txhash","Blockno","UnixTimestamp","DateTime","From","To","ContractAddress","Value_IN(ETH)"\n'
        f'"0x1","5","1505179397","9/12/2017 1:23:17 AM","{BOB}","{ALICE}","","1.5",""\n'
        f'"0x2","6","1505179399","9/12/2017 1:23:19 AM","{ALICE}","","","0",""\n',
        "\ufeffTransaction Hash,Status,Method,Blockno,DateTime (UTC),From,From_Nametag,To,Amount,Txn Fee\n"
        f"0x1,Success,Transfer,5,2024-01-01 00:00:00,0x{'A1' * 20},,Create: Token,1 ETH,0.0005\n",
    ],
    ids=["download", "web page"],
)
@pytest.mark.slow
def test_the_website_csv_is_answered_with_the_fetch_command(content, tmp_path, store):
    (tmp_path / "export.csv").write_text(content)
    message = run_gtx(store.root, "import", tmp_path / "export.csv", ok=False).stderr
    assert "no gas used" in message
    assert message.endswith(
        f"gtx fetch --addresses {ALICE}\nTo each gtx command, add: --store {store.root}\n"
    )
